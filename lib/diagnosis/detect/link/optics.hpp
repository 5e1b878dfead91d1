#pragma once

#include "lib/diagnosis/evidence/link_history.hpp"
#include "lib/report/finding.hpp"

namespace ibmedic {

// Holds the modules of both ends to their own alarms, and each lane to the others.
std::optional<Finding> find_failing_optics(const LinkHistory& history, const Subject& link);

}  // namespace ibmedic
