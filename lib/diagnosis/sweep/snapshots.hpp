#pragma once

#include <vector>

#include "lib/diagnosis/sweep/signals.hpp"
#include "lib/fabric/fabric.hpp"
#include "lib/report/finding.hpp"

namespace ibmedic::fabric {

// What files or a snapshot show of the fabric itself, judged at once with no hold times. An
// `earlier` snapshot adds what changed since: links and switches lost, flaps and growing errors.
// Throws Error where that is newer, or of another fabric. `signals` gets what is known of each
// port.
std::vector<Finding> fabric_findings(const Fabric& fabric, const Fabric* earlier = nullptr,
                                     Signals* signals = nullptr);

}  // namespace ibmedic::fabric
