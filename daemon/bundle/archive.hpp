#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

// A .tar.gz. Both throw Error past a limit.
namespace ibmedic::bundle {

inline constexpr std::size_t kMostPacked = 60 << 20;
inline constexpr std::int64_t kMostUnpacked = 1 << 30;

using Files = std::map<std::string, std::string>;  // by path

std::string pack(const Files& files);

// Those whose names, without their folders, are wanted, by those names. Nothing is written to the
// disk. An archive with a link, or with a path that leads outside it, is refused.
Files unpack(std::string_view packed, const std::set<std::string>& wanted);

}  // namespace ibmedic::bundle
