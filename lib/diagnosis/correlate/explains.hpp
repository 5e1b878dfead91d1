#pragma once

#include "lib/diagnosis/correlate/part_graph.hpp"
#include "lib/report/symptom.hpp"

// The first rule of correlation: which symptom explains which.
namespace ibmedic::diagnosis {

// Where both could, the lower explains the higher. It is lower the more it says: exact before
// vague, the fabric before a switch before a host, and down before dead before lossy.
std::array<int, 7> rank_of(const Symptom& symptom);

// 0 for the fabric, 1 for a switch or a trunk, 2 for a host or its port.
int level_of(const Subject& subject);

// Whether it says that its part is down, or waits for a subnet manager.
bool is_inactive(const Symptom& symptom);

// The fabric stands for many things, which are the same only where they have victims in common.
bool is_same_part(const Symptom& one, const Symptom& other);

bool explains(const Symptom& cause, const Symptom& effect, const PartGraph& graph);

}  // namespace ibmedic::diagnosis
