#pragma once

#include "lib/diagnosis/detection.hpp"

namespace ibmedic::diagnosis {

// Gives the report its coverage, its scope, and the notes on what is not probed.
void describe_coverage(const Inputs& inputs, Report& report);

}  // namespace ibmedic::diagnosis
