#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace ibmedic {

inline constexpr std::size_t kMaxHostlist = 100'000;

// Expands Slurm's notation, such as "node[01-04,07],rack[1-2]n[1-8]", in order and without repeats.
// Throws Error where it is malformed or names more than kMaxHostlist hosts.
std::vector<std::string> expand_hostlist(std::string_view text);

// The reverse, in natural order. Slurm before 23.11 takes nothing after a bracket, so only a name's
// end is folded.
std::string fold_hostlist(std::vector<std::string> hosts);

// For a sentence: the last number is folded wherever it is, and a long list ends in "and 12 more".
std::string name_hosts(std::vector<std::string> hosts);

// A name without its digits, which hosts of one kind share.
std::string name_family(std::string host);

}  // namespace ibmedic
