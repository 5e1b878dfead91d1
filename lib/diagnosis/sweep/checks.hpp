#pragma once

#include <map>
#include <set>
#include <vector>

#include "lib/fabric/fabric.hpp"
#include "lib/report/finding.hpp"

// Findings that one look at the fabric gives. `explained` holds the ports that another finding
// already accounts for.
namespace ibmedic::fabric {

using PortKeys = std::set<PortKey>;
using PortIndex = std::map<PortKey, PortRef>;

// Every port that a sweep reached.
PortIndex index_ports(const Topology& topology);

std::vector<Finding> degraded_links(const Topology& topology, double expected_gbps);
std::vector<Finding> duplicate_addresses(const Fabric& fabric, const PortIndex& ports);
std::vector<Finding> manager_faults(const Fabric& fabric);
std::vector<Finding> sweep_gaps(const Fabric& fabric, const PortKeys& explained);
std::vector<Finding> saturated_counters(const Fabric& fabric, const PortIndex& ports);
std::vector<Finding> route_faults(const Fabric& fabric, const PortKeys& explained);

// The active ports that answer to each LID.
std::map<unsigned, std::vector<PortRef>> lid_owners(const Topology& topology);

// "leaf07 port 23", "node11 mlx5_0 port 1", or "leaf07" for a switch's own port.
std::string port_name(const Topology& topology, PortRef port);

// The first few lines, and a count of the rest.
std::vector<std::string> abridged(std::vector<std::string> lines);

}  // namespace ibmedic::fabric
