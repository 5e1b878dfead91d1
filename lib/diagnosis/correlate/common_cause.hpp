#pragma once

#include "lib/diagnosis/correlate/part_graph.hpp"
#include "lib/report/symptom.hpp"

namespace ibmedic::diagnosis {

// The second rule of correlation: where one kind begins together on several of a part's children,
// that part is at fault and they are its victims. A remark that is true of many is made once.
std::vector<Fault> fold_common_causes(std::vector<Fault> faults, const PartGraph& graph);

// Makes one fault part of another.
void absorb(Fault& cause, Fault effect);

}  // namespace ibmedic::diagnosis
