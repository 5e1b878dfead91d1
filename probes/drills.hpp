#pragma once

#include <vector>

#include "probes/rc_connection.hpp"

namespace ibmedic::probes {

// Provokes status 13 and status 12, sees that each arrives in time, and that a new connection works
// afterwards. It raises error counters at both ends.
Task<std::vector<Outcome>> run_drills(Target target);

}  // namespace ibmedic::probes
