#pragma once

#include "lib/diagnosis/detect/loss/window.hpp"

// Finds out cheaply whether pings have begun to fail somewhere, and since when. The localiser runs
// only then, and on a window that is as long as the trouble.
namespace ibmedic::diagnosis {

struct Onset {
  Instant time;
  double odds = 0;  // their logarithm, against chance
  paths::Part part;
};

// The part, and the time, from which failures most exceed chance.
Onset find_onset(const Scope& scope, std::vector<PingFailure> failures);

// The same for failures of which so many a second are expected.
Onset find_rise(const Scope& scope, std::vector<PingFailure> failures, double expected);

}  // namespace ibmedic::diagnosis
