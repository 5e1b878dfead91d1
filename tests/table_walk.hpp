#pragma once

#include "lib/fabric/routes.hpp"

// A plain walk of the forwarding tables, to hold the product's quicker ones against.
namespace ibmedic::fabric {

// A cable crossed from ends[direction] to the other end.
struct Hop {
  LinkId link = kNoLink;
  std::uint8_t direction = 0;

  bool operator==(const Hop&) const = default;
};

inline std::uint8_t direction_from(const Link& link, PortRef end) {
  return link.ends[0] == end ? 0 : 1;
}

// From one adapter port to the base LID of another. `hops` is cleared, then gets the cables
// crossed, both hosts' own included.
inline TraceEnd trace(const Topology& topology, const Routes& routes, PortRef from, PortRef to,
                      std::vector<Hop>& hops) {
  constexpr std::size_t kMaxHops = 64;
  hops.clear();
  const Lid lid = topology.port(to).lid;
  if (lid == 0) {
    return TraceEnd::kUnknown;
  }
  for (PortRef exit = from; hops.size() < kMaxHops;) {
    const Port& port = topology.port(exit);
    if (port.link == kNoLink) {
      return port.silent ? TraceEnd::kUnknown : TraceEnd::kDeadEnd;
    }
    const Link& link = topology.links[port.link];
    hops.push_back({.link = port.link, .direction = direction_from(link, exit)});
    const PortRef entry = link.other(exit);
    const Node& node = topology.nodes[entry.node];
    if (!node.is_switch()) {
      return entry == to ? TraceEnd::kArrived : TraceEnd::kDeadEnd;
    }
    if (!routes.has_table(entry.node)) {
      return TraceEnd::kUnknown;
    }
    const std::uint8_t out = routes.out_port(entry.node, lid);
    if (out == kNoRoute || out >= node.ports.size()) {
      return TraceEnd::kDeadEnd;
    }
    exit = {.node = entry.node, .port = out};
  }
  return TraceEnd::kLoop;
}

}  // namespace ibmedic::fabric
