#pragma once

#include "lib/diagnosis/traces/names.hpp"
#include "lib/diagnosis/traces/steps.hpp"
#include "lib/fabric/topology.hpp"

namespace ibmedic::traces {

// The one switch that stands for all spines, where their addresses do not tell them apart.
inline constexpr const char* kUnknownSpines = "the spines";

// It has the switches that some link joins both ways. With none, and if `is_final`, it has the
// leaves under kUnknownSpines. The same fabric gives the same order, whatever was traced first.
fabric::Topology make_topology(const diagnosis::Evidence& evidence, const Steps& steps,
                               const Names& names, bool is_final);

}  // namespace ibmedic::traces
