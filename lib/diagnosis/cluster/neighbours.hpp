#pragma once

#include "lib/diagnosis/cluster/judges.hpp"

// A trunk or a switch that the topology lacks looks like the cables of all the hosts behind it.
// Hosts that are next by name as a rule share their switch, and tell these apart.
namespace ibmedic::cluster {

// Whether they lose pings to the suspect too. Behind a bad trunk they do not.
bool neighbours_agree(const Scene& scene, const Group& group, const Subject& suspect,
                      const Sum& sum);

// Whether they lose as it does to others, as under a bad switch.
bool neighbours_suffer(const Group& group, const Subject& suspect, std::span<const Sample> samples);

// Makes one sighting of the cables whose neighbours suffer, which are `shared`, or that died
// together.
void fold_shared_cables(std::vector<Sighting>& sightings, const std::set<Subject>& shared);

}  // namespace ibmedic::cluster
