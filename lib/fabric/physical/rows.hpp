#pragma once

#include <span>

#include "lib/fabric/fabric.hpp"

namespace ibmedic::fabric {

// A port as a file names it. It has a GUID or a name, or both.
struct PortName {
  Guid guid = 0;     // of its node, or its own
  std::string name;  // a node's description
  PortNumber port = 0;

  auto operator<=>(const PortName&) const = default;
};

// What a file says of one port.
struct PortRow {
  PortName own;
  PortName peer;
  Rate rate;
  double time = 0;  // in any unit that grows; 0 where unknown
  ReadingPtr reading;
};

// Leaves one for each port. It has what any of them has, and the last two totals.
std::vector<PortRow> merge_rows(std::vector<PortRow> rows);

// Adds merged rows to the fabric's physical layer, where it has no reading of their ports. Those
// that the topology lacks become listed cables.
void add_rows(std::span<const PortRow> rows, Fabric& fabric);

}  // namespace ibmedic::fabric
