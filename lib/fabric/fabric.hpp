#pragma once

#include <cstdint>
#include <vector>

#include "lib/fabric/counters.hpp"
#include "lib/fabric/physical/reading.hpp"
#include "lib/fabric/routes.hpp"
#include "lib/fabric/topology.hpp"

namespace ibmedic::fabric {

enum class ManagerState : std::uint8_t { kNotActive, kDiscovering, kStandby, kMaster, kSilent };

struct SubnetManager {
  Guid guid = 0;  // of its port
  ManagerState state = ManagerState::kSilent;
  std::uint8_t priority = 0;

  bool operator==(const SubnetManager&) const = default;
};

// Two nodes that gave one GUID in a sweep. Only the first is in the topology.
struct DuplicateGuid {
  Guid guid = 0;
  PortKey behind;  // the switch port that leads to the second

  bool operator==(const DuplicateGuid&) const = default;
};

// All that is known of a fabric at one time. Files give the topology, and perhaps the routes.
struct Fabric {
  Topology topology;
  Routes routes;
  // Never null. Sweeps share it until something has been read anew.
  std::shared_ptr<const PhysicalLayer> physical = std::make_shared<PhysicalLayer>();

  bool swept = false;  // from a sweep or its snapshot, so that the members below mean something
  double time = 0;     // of the sweep, in seconds since 1970
  PortKey origin;      // the port that swept
  Counters counters;   // ibdiagnet's file has these too, and a time
  std::vector<SubnetManager> managers;
  std::vector<DuplicateGuid> duplicate_guids;
};

// A file's topology alone says nothing of its cables' health.
inline bool has_readings(const Fabric& fabric) {
  return fabric.swept || !fabric.counters.empty() || !fabric.physical->ports.empty();
}

}  // namespace ibmedic::fabric
