#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>

namespace ibmedic::host {

// Those statistics of `ethtool -S` whose names hold one of `words`; none where the driver gives
// none. It needs no privilege, and blocks.
std::map<std::string, std::uint64_t> interface_statistics(
    const std::string& interface, std::initializer_list<std::string_view> words);

// Those of them that tell of pauses and of FEC, and for drivers other than mlx5, fec_statistics().
std::map<std::string, std::uint64_t> ethernet_counters(const std::string& interface);

}  // namespace ibmedic::host
