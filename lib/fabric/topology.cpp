#include "lib/fabric/topology.hpp"

#include <algorithm>
#include <utility>

#include "lib/fabric/names.hpp"

namespace ibmedic::fabric {

std::vector<PortRef> Topology::host_ports() const {
  std::vector<PortRef> found;
  for (NodeId id = 0; id < nodes.size(); ++id) {
    const Node& node = nodes[id];
    for (PortNumber number = 1; node.kind == NodeKind::kAdapter && number < node.ports.size();
         ++number) {
      if (node.ports[number].link != kNoLink) {
        found.push_back({.node = id, .port = number});
      }
    }
  }
  return found;
}

std::string Topology::fabric_of(NodeId node) const {
  const auto next = std::ranges::upper_bound(fabrics, node, {}, &NamedFabric::first_node);
  return next == fabrics.begin() ? "" : std::prev(next)->name;
}

NodeId Topology::add_node(NodeKind kind, Guid guid, std::string description,
                          PortNumber port_count) {
  Node& node = nodes.emplace_back();
  node.kind = kind;
  node.guid = guid;
  node.ports.resize(port_count + std::size_t{1});
  if (node.is_switch()) {
    node.ports[0].guid = guid;
  }
  describe_node(node, std::move(description));
  return static_cast<NodeId>(nodes.size() - 1);
}

void Topology::append(const Topology& other) {
  const auto first_node = static_cast<NodeId>(nodes.size());
  const auto first_link = static_cast<LinkId>(links.size());
  for (const Node& node : other.nodes) {
    for (Port& port : nodes.emplace_back(node).ports) {
      port.link += port.link == kNoLink ? 0 : first_link;
    }
  }
  for (const Link& link : other.links) {
    for (PortRef& end : links.emplace_back(link).ends) {
      end.node += first_node;
    }
  }
}

Topology Topology::without_traced() const {
  Topology rest = *this;
  std::erase_if(rest.links, [&](const Link& link) { return nodes[link.ends[0].node].is_traced(); });
  std::erase_if(rest.nodes, [](const Node& node) { return node.is_traced(); });
  return rest;
}

LinkId Topology::connect(PortRef a, PortRef b, Rate active) {
  if (nodes[a.node].is_switch() && !nodes[b.node].is_switch()) {
    std::swap(a, b);
  }
  const auto id = static_cast<LinkId>(links.size());
  links.push_back({.ends = {a, b}, .active = active});
  for (const PortRef end : {a, b}) {
    std::vector<Port>& ports = nodes[end.node].ports;
    if (end.port >= ports.size()) {
      ports.resize(end.port + std::size_t{1});
    }
    ports[end.port].link = id;
  }
  return id;
}

}  // namespace ibmedic::fabric
