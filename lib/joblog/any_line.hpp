#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/joblog/rule.hpp"

// The general reader, for a line that no library's rule has read.
namespace ibmedic::joblog {

// Each line that it can read has one of these.
const std::vector<std::string>& trouble_cues();

// Whether it speaks of the network, so that a mild word such as "failed" counts.
bool is_of_network(std::string_view line);

// Whether read_any_line() is worth the search for the line's host and time.
bool may_tell_of_trouble(std::string_view line);

// Makes an event of what any RDMA program prints, or else one of Kind::kUnread.
bool read_any_line(Reading& reading);

}  // namespace ibmedic::joblog
