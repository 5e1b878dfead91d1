#pragma once

#include "lib/diagnosis/correlate/part_graph.hpp"
#include "lib/report/symptom.hpp"

namespace ibmedic::diagnosis {

// One fault for each cause. The result does not depend on the order of the symptoms.
std::vector<Fault> correlate(std::vector<Symptom> symptoms, const PartGraph& graph);

}  // namespace ibmedic::diagnosis
