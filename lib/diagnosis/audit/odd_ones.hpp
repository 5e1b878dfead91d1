#pragma once

#include "lib/diagnosis/evidence/membership.hpp"

namespace ibmedic::diagnosis {

// Versions, rates and port counts among hosts with the same board; MTUs and GID indexes among ports
// that should reach each other.
std::vector<Finding> find_odd_ones(const Evidence& evidence, const Membership& membership);

}  // namespace ibmedic::diagnosis
