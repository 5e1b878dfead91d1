#pragma once

#include <functional>

#include "lib/recording/recording.hpp"

namespace ibmedic::recording {

// Gives it to a new pipeline, by its own clock. `follow` gets the report of each round, and the
// last is returned. Throws Error where the recording makes no sense.
Report play(const Recording& recording, const std::function<void(Report&, UnixTime)>& follow);

// "critical link_down on ...", for each fault that goes on in one report and not in the other.
std::vector<std::string> faults_lacking(const Report& in, const Report& of);

}  // namespace ibmedic::recording
