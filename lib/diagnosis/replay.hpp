#pragma once

#include <functional>

#include "lib/diagnosis/detection.hpp"
#include "lib/diagnosis/evidence/results_file.hpp"

namespace ibmedic::diagnosis {

// Runs the collector's pipeline over timed results, by their clock. `follow` gets the report of
// each round, and the last is returned.
Report replay(const localise::Results& results, const FabricState& fabric, Settings settings,
              const std::function<void(Report&, UnixTime)>& follow);

}  // namespace ibmedic::diagnosis
