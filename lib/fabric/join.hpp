#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lib/fabric/topology.hpp"

namespace ibmedic::fabric {

// A port as its agent reports it.
struct AgentPort {
  std::string host;
  std::string device;
  PortNumber port = 1;
  Guid guid = 0;

  bool operator==(const AgentPort&) const = default;
};

// Finds each agent port in the topology: by port GUID, else by host and device name or, where a
// GUID is unknown, by host name. The result is parallel to `ports`, and has no value where the
// topology lacks the port or the name fits several.
//
// A topology.conf has one port for a host, which all of that host's rails join. Pass one rail at a
// time, with a copy of the tree for each, to keep the rails' cables apart.
std::vector<std::optional<PortRef>> join_ports(const Topology& topology,
                                               std::span<const AgentPort> ports);

// Gives each adapter that joined by GUID the host and device names that its agent reports, since a
// node description may be stale, or say "localhost".
void adopt_agent_names(Topology& topology, std::span<const AgentPort> ports);

}  // namespace ibmedic::fabric
