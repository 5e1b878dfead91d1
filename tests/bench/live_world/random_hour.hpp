#pragma once

#include "tests/bench/live_world/events.hpp"

namespace ibmedic::live {

// An hour of faults that start, worsen, come in bursts, overlap and are repaired, among jobs,
// congestion, reboots and failovers.
void write_random_hour(const Site& site, Random& random, Script& script);

}  // namespace ibmedic::live
