#pragma once

#include "lib/diagnosis/cluster/roster.hpp"

namespace ibmedic::cluster {

// Versions, rates and port counts among hosts with the same board; MTUs and GID indexes among ports
// that should reach each other.
std::vector<Finding> find_odd_ones(const Evidence& evidence, const Roster& roster);

}  // namespace ibmedic::cluster
