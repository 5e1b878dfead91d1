#pragma once

#include <vector>

#include "lib/diagnosis/evidence/membership.hpp"
#include "lib/report/finding.hpp"

namespace ibmedic::diagnosis {

// The ports whose transfers are slow, beside like ports or beside their own past.
std::vector<Finding> find_slow_ports(const Evidence& evidence, const Membership& membership);

}  // namespace ibmedic::diagnosis
