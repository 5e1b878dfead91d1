#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "lib/base/text.hpp"
#include "lib/fabric/rate.hpp"

namespace ibmedic::fabric {

using Guid = std::uint64_t;  // 0 where unknown
using Lid = std::uint16_t;   // 0 where unknown or not yet assigned
using PortNumber = std::uint16_t;

// Dense indices into Topology::nodes and Topology::links. They hold for one Topology only.
using NodeId = std::uint32_t;
using LinkId = std::uint32_t;
inline constexpr NodeId kNoNode = std::numeric_limits<NodeId>::max();
inline constexpr LinkId kNoLink = std::numeric_limits<LinkId>::max();

inline constexpr Lid kMaxUnicastLid = 0xBFFF;

enum class NodeKind : std::uint8_t {
  kSwitch,
  kAdapter,      // a channel adapter in a host
  kAggregation,  // the adapter inside a switch that does reductions: no host, and no cable
  kRouter,
};

struct PortRef {
  NodeId node = kNoNode;
  PortNumber port = 0;

  auto operator<=>(const PortRef&) const = default;
};

struct Port {
  // A switch has these on port 0 only. A port owns the 2^lmc LIDs from `lid` up.
  Guid guid = 0;
  Lid lid = 0;
  std::uint8_t lmc = 0;

  LinkId link = kNoLink;
  // A gap in a sweep: the port, or whatever is behind it, did not answer. It is not known to be
  // down.
  bool silent = false;
  // The cable is up, but no subnet manager has made the port active.
  bool inactive = false;

  bool operator==(const Port&) const = default;
};

// What traces and names tell of a router's port.
struct Interface {
  std::string address;
  std::string label;  // "swp12"

  bool operator==(const Interface&) const = default;
};

struct Node {
  NodeKind kind = NodeKind::kSwitch;
  Guid guid = 0;
  std::string description;  // as the node gives it, or as the node-name-map does
  std::string name;         // for people, never empty: "leaf07", "node011 mlx5_0"
  std::string host;         // adapters only; empty where the description names no host
  std::string device;       // adapters only: "mlx5_0", "HCA-1" or empty
  std::uint32_t vendor_id = 0;
  std::uint16_t device_id = 0;
  Guid system_guid = 0;
  bool enhanced_port0 = false;
  std::vector<Port> ports;  // by port number; ports[0] is a switch's own, and unused otherwise
  // In step with the ports of a node that traces have found, and else empty. Such a switch's ports
  // have no true numbers, and those with no cable stand for its other addresses.
  std::vector<Interface> interfaces;

  [[nodiscard]] bool is_switch() const { return kind == NodeKind::kSwitch; }
  [[nodiscard]] bool is_traced() const { return !interfaces.empty(); }
  bool operator==(const Node&) const = default;
};

// One cable. Where just one end is a switch, that is ends[1]. Both ends may be on the same switch.
struct Link {
  std::array<PortRef, 2> ends;
  Rate active;
  // Only a sweep knows these: the best rate that both ends are set to allow, and are built for.
  Rate possible;
  Rate supported;

  // The index in `ends` of `end`, which is also the direction of traffic that leaves by it.
  [[nodiscard]] PortRef other(PortRef end) const { return ends[0] == end ? ends[1] : ends[0]; }
  bool operator==(const Link&) const = default;
};

// One of a site's fabrics, as a run of the nodes of a topology that joins them.
struct NamedFabric {
  std::string name;
  NodeId first_node = 0;

  bool operator==(const NamedFabric&) const = default;
};

struct Topology {
  std::vector<Node> nodes;
  std::vector<Link> links;
  // False for topology.conf. It gives no GUIDs, LIDs or port numbers, so ports are numbered here in
  // the order of the file, a host is one adapter with one port, and a link may stand for many
  // cables.
  bool cabled = true;

  // None on a site with one fabric that has no name. Each has LIDs of its own.
  std::vector<NamedFabric> fabrics;

  [[nodiscard]] std::string fabric_of(NodeId node) const;

  [[nodiscard]] const Port& port(PortRef ref) const { return nodes[ref.node].ports[ref.port]; }
  [[nodiscard]] Port& port(PortRef ref) { return nodes[ref.node].ports[ref.port]; }

  // The far end of the cable in `ref`; its node is kNoNode where there is no cable.
  [[nodiscard]] PortRef peer(PortRef ref) const {
    const LinkId link = port(ref).link;
    return link == kNoLink ? PortRef{} : links[link].other(ref);
  }

  // The number by which a report names this end; 0 where it is made up.
  [[nodiscard]] PortNumber number_of(PortRef ref) const {
    return cabled && !(nodes[ref.node].is_traced() && nodes[ref.node].is_switch()) ? ref.port : 0;
  }

  // The GUID by which a report names this end: a switch's node GUID, an adapter's port GUID.
  [[nodiscard]] Guid guid_of(PortRef ref) const {
    return nodes[ref.node].is_switch() ? nodes[ref.node].guid : port(ref).guid;
  }

  [[nodiscard]] Lid lid_of(PortRef ref) const {
    return nodes[ref.node].ports[nodes[ref.node].is_switch() ? 0 : ref.port].lid;
  }

  // A cable between two switches.
  [[nodiscard]] bool is_trunk(LinkId link) const {
    return nodes[links[link].ends[0].node].is_switch();
  }

  // Every cabled port of a host's adapter, in the order of the nodes.
  [[nodiscard]] std::vector<PortRef> host_ports() const;

  // Adds a node with ports 1 to `port_count`, and derives its name, host and kind from
  // `description`.
  NodeId add_node(NodeKind kind, Guid guid, std::string description, PortNumber port_count);

  // Cables two free ports, growing either node's port list where needed.
  LinkId connect(PortRef a, PortRef b, Rate active = {});

  // Its nodes and links get the next numbers.
  void append(const Topology& other);

  // Traced nodes come after all others.
  [[nodiscard]] Topology without_traced() const;

  bool operator==(const Topology&) const = default;
};

using ibmedic::format_guid;

}  // namespace ibmedic::fabric
