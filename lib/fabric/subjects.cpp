#include "lib/fabric/subjects.hpp"

#include <algorithm>
#include <set>

#include "lib/fabric/port_numbers.hpp"

namespace ibmedic::fabric {
namespace {

// Marks the adapters whose route to `lid` comes by the switch `last`, and tells whether any does.
// Going backwards meets only those routes, where tracing each host's would meet them all.
bool mark_senders(const Topology& topology, const Routes& routes, NodeId last, Lid lid,
                  std::vector<bool>& adapters) {
  bool any = false;
  for (std::vector<NodeId> pending = {last}; !pending.empty();) {
    const NodeId at = pending.back();
    pending.pop_back();
    for (const PortNumber number : port_numbers(topology.nodes[at], 1)) {
      const PortRef from = topology.peer({.node = at, .port = number});
      if (from.node == kNoNode || from.node == last) {
        continue;  // a switch has one exit for the LID, so only `last` can come up twice
      }
      if (topology.nodes[from.node].kind == NodeKind::kAdapter) {
        adapters[from.node] = any = true;
      } else if (routes.out_port(from.node, lid) == from.port) {
        pending.push_back(from.node);
      }
    }
  }
  return any;
}

// Marks the sources and destinations of the routes that leave a switch by `exit`.
void mark_routed_hosts(const Topology& topology, const Routes& routes, PortRef exit,
                       std::vector<bool>& adapters) {
  for (const PortRef destination : topology.host_ports()) {
    const Lid lid = topology.port(destination).lid;
    if (lid != 0 && routes.out_port(exit.node, lid) == exit.port &&
        mark_senders(topology, routes, exit.node, lid, adapters)) {
      adapters[destination.node] = true;
    }
  }
}

}  // namespace

LinkEnd link_end(const Topology& topology, PortRef end) {
  const Node& node = topology.nodes[end.node];
  LinkEnd named{.name = node.host.empty() ? node.name : node.host,
                .guid = topology.guid_of(end),
                .port = topology.number_of(end),
                .host = node.host,
                .device = node.device};
  if (node.is_traced()) {
    const auto& [address, label] = node.interfaces[end.port];
    named.address = address;
    named.labels = label.empty() ? nullptr : std::make_shared<PortLabels>(PortLabels{label});
  }
  return named;
}

Subject link_subject(const Topology& topology, LinkId link) {
  Subject subject{.kind = Subject::Kind::kLink};
  for (const PortRef end : topology.links[link].ends) {
    subject.ends.push_back(link_end(topology, end));
  }
  // A trunk must be the same subject whichever end a file or a sweep met first.
  if (topology.is_trunk(link)) {
    std::ranges::sort(subject.ends);
  }
  return subject;
}

Subject switch_subject(const Topology& topology, NodeId node) {
  return {.kind = Subject::Kind::kSwitch,
          .name = topology.nodes[node].name,
          .guid = topology.nodes[node].guid};
}

std::vector<std::string> crossing_hosts(const Topology& topology, const Routes& routes,
                                        LinkId link) {
  std::vector<bool> adapters(topology.nodes.size());
  for (const PortRef end : topology.links[link].ends) {
    if (!topology.is_trunk(link)) {
      adapters[end.node] = true;
    } else if (routes.has_table(end.node)) {
      mark_routed_hosts(topology, routes, end, adapters);
    } else {
      for (const Port& port : topology.nodes[end.node].ports) {
        if (port.link != kNoLink) {
          adapters[topology.links[port.link].ends[0].node] = true;
        }
      }
    }
  }
  std::set<std::string> names;
  for (NodeId id = 0; id < adapters.size(); ++id) {
    if (adapters[id]) {
      names.insert(topology.nodes[id].host);
    }
  }
  names.erase("");
  return {names.begin(), names.end()};
}

}  // namespace ibmedic::fabric
