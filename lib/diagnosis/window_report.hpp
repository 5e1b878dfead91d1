#pragma once

#include <span>
#include <vector>

#include "lib/diagnosis/localise/localise.hpp"
#include "lib/report/report.hpp"

namespace ibmedic::localise {

// Judges one complete window of probes, and joins the result with the fabric's own findings. The
// notes say what the probes did not test. The report has no scope yet.
Report report_window(const paths::PathModel& model, paths::Endpoints endpoints,
                     std::span<const PairCount> tallies, const fabric::ErrorGrowth& errors,
                     std::vector<Finding> from_fabric);

}  // namespace ibmedic::localise
