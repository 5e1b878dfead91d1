#pragma once

#include "lib/diagnosis/cluster/judges.hpp"

namespace ibmedic::cluster {

// Completes a sighting with what its ports are. One that only auxiliary ports suffer from is a
// warning at most, and cuts nobody off. One on a switch or trunk of a topology.conf tells its rail.
void add_port_context(const Scene& scene, Sighting& sighting);

// The evidence line for the latter.
std::string tell_rail(const std::string& device);

}  // namespace ibmedic::cluster
