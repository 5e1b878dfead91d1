#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "lib/fabric/topology.hpp"

namespace ibmedic::fabric {

inline constexpr std::uint8_t kNoRoute = 0xFF;

// The switches' linear forwarding tables, for one Topology.
struct Routes {
  // tables[node][lid] is the port by which that switch sends to that LID. A node's table is empty
  // where it is no switch, or where its table is not known.
  std::vector<std::vector<std::uint8_t>> tables;

  [[nodiscard]] bool empty() const { return tables.empty(); }
  [[nodiscard]] bool has_table(NodeId node) const {
    return node < tables.size() && !tables[node].empty();
  }
  [[nodiscard]] std::uint8_t out_port(NodeId node, Lid lid) const {
    return node < tables.size() && lid < tables[node].size() ? tables[node][lid] : kNoRoute;
  }
  bool operator==(const Routes&) const = default;
};

// Those of one subnet, in a topology that joins several.
struct SubnetRoutes {
  std::shared_ptr<const Routes> routes;
  NodeId first_node = 0;
};

enum class TraceEnd : std::uint8_t {
  kArrived,
  kUnknown,  // a switch with no known table, a gap in the sweep, or a destination with no LID
  kDeadEnd,  // no entry, a port with no cable, or the wrong adapter
  kLoop,
};

}  // namespace ibmedic::fabric
