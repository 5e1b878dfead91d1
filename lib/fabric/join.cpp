#include "lib/fabric/join.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "lib/fabric/names.hpp"

namespace ibmedic::fabric {
namespace {

using Joined = std::vector<std::optional<PortRef>>;

Joined join_by_guid(const Topology& topology, std::span<const AgentPort> ports) {
  std::unordered_multimap<Guid, PortRef> in_topology;
  for (const PortRef ref : topology.host_ports()) {
    in_topology.emplace(topology.port(ref).guid, ref);
  }
  std::unordered_map<Guid, int> reported;
  for (const AgentPort& port : ports) {
    ++reported[port.guid];
  }
  Joined joined(ports.size());
  for (std::size_t index = 0; index < ports.size(); ++index) {
    const Guid guid = ports[index].guid;
    const auto [first, end] = in_topology.equal_range(guid);
    // The planes of one adapter share its GUID, and the first stands for them.
    const auto on_one_node = [&](const auto& one) { return one.second.node == first->second.node; };
    if (guid != 0 && reported[guid] == 1 && first != end && std::all_of(first, end, on_one_node)) {
      joined[index] = std::min_element(first, end)->second;
    }
  }
  return joined;
}

// What is left of one host on both sides.
struct Unjoined {
  std::vector<std::size_t> agent_ports;
  std::vector<PortRef> candidates;
};

void join_host(const Topology& topology, std::span<const AgentPort> ports, Unjoined host,
               Joined& joined) {
  if (!topology.cabled) {
    for (const std::size_t index : host.agent_ports) {
      joined[index] =
          host.candidates.size() == 1 ? std::optional(host.candidates[0]) : std::nullopt;
    }
    return;
  }
  std::vector<std::size_t> rest;
  for (const std::size_t index : host.agent_ports) {
    const auto same_device = [&](PortRef ref) {
      return topology.nodes[ref.node].device == ports[index].device &&
             ref.port == ports[index].port;
    };
    if (std::ranges::count_if(host.candidates, same_device) == 1) {
      joined[index] = *std::ranges::find_if(host.candidates, same_device);
      std::erase_if(host.candidates, same_device);
    } else {
      rest.push_back(index);
    }
  }
  // With another GUID and another name, it is as likely a port of another subnet.
  if (rest.size() == 1 && host.candidates.size() == 1 &&
      (ports[rest[0]].guid == 0 || topology.port(host.candidates[0]).guid == 0 ||
       ports[rest[0]].guid == topology.port(host.candidates[0]).guid)) {
    joined[rest[0]] = host.candidates[0];
  }
}

}  // namespace

Joined join_ports(const Topology& topology, std::span<const AgentPort> ports) {
  Joined joined = join_by_guid(topology, ports);
  std::set<PortRef> taken;
  std::map<std::string, Unjoined> hosts;
  for (std::size_t index = 0; index < ports.size(); ++index) {
    if (const std::optional<PortRef>& ref = joined[index]) {
      taken.insert(*ref);
    } else {
      hosts[host_key(ports[index].host)].agent_ports.push_back(index);
    }
  }
  for (const PortRef ref : topology.host_ports()) {
    const std::string& name = topology.nodes[ref.node].host;
    if (const auto host = hosts.find(host_key(name));
        host != hosts.end() && !name.empty() && !taken.contains(ref)) {
      host->second.candidates.push_back(ref);
    }
  }
  for (auto& [name, host] : hosts) {
    join_host(topology, ports, std::move(host), joined);
  }
  return joined;
}

void adopt_agent_names(Topology& topology, std::span<const AgentPort> ports) {
  const Joined joined = join_by_guid(topology, ports);
  for (std::size_t index = 0; index < ports.size(); ++index) {
    if (const std::optional<PortRef>& ref = joined[index]) {
      Node& node = topology.nodes[ref->node];
      node.host = ports[index].host;
      node.device = ports[index].device;
      node.name = node.host + " " + node.device;
    }
  }
}

}  // namespace ibmedic::fabric
