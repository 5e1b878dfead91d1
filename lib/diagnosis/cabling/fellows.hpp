#pragma once

#include "lib/fabric/topology.hpp"
#include "lib/report/finding.hpp"

// With no plan, a host's or a switch's fellows show how it should be cabled.
namespace ibmedic::fabric {

// Adapters that are on the wrong leaf, or on none.
std::vector<Finding> rail_findings(const Topology& topology);

// Uplinks that are lacking, and cables between leaves.
std::vector<Finding> trunk_findings(const Topology& topology);

}  // namespace ibmedic::fabric
