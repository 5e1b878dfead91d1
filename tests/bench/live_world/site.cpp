#include "tests/bench/live_world/site.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ibmedic::live {

using fabric::LinkId;
using fabric::NodeId;
using fabric::NodeKind;
using fabric::PortNumber;
using fabric::PortRef;

Site::Site(fabric::Fabric fabric) : fabric_(std::move(fabric)), hosts_(topology().host_ports()) {
  std::ranges::sort(hosts_, {}, [&](PortRef port) { return topology().nodes[port.node].host; });
  std::vector<int> pairs(topology().links.size());
  for (int from = 0; from < host_count(); ++from) {
    for (int to = 0; to < from; ++to) {
      for (const LinkId link : round_trip(from, to).links) {
        ++pairs[link];
      }
    }
  }
  for (LinkId link = 0; link < pairs.size(); ++link) {
    if (topology().is_trunk(link) && 2 * pairs[link] >= host_count()) {
      trunks_.push_back(link);
    }
  }
}

Site Site::tree(int leaves, int spines, int hosts_per_leaf) {
  fabric::Fabric made;
  fabric::Topology& topology = made.topology;
  const int hosts = leaves * hosts_per_leaf;
  const auto add = [&](NodeKind kind, const std::string& name, int ports) {
    const fabric::Guid guid = 0x0002c90300000000 + (0x100 * (topology.nodes.size() + 1));
    const NodeId node = topology.add_node(kind, guid, name, ports);
    topology.nodes[node].ports[kind == NodeKind::kSwitch ? 0 : 1] = {
        .guid = guid, .lid = static_cast<fabric::Lid>(node + 1)};
    return node;
  };
  const auto at = [](int node, int port) {
    return PortRef{static_cast<NodeId>(node), static_cast<PortNumber>(port)};
  };
  for (int host = 0; host < hosts; ++host) {
    add(NodeKind::kAdapter, fmt::format("node{:03} mlx5_0", host), 1);
  }
  for (int leaf = 0; leaf < leaves; ++leaf) {
    add(NodeKind::kSwitch, fmt::format("leaf{}", leaf), hosts_per_leaf + spines);
  }
  for (int spine = 0; spine < spines; ++spine) {
    const NodeId node = add(NodeKind::kSwitch, fmt::format("spine{}", spine), leaves);
    for (int leaf = 0; leaf < leaves; ++leaf) {
      topology.connect(at(hosts + leaf, hosts_per_leaf + spine + 1), at(node, leaf + 1));
    }
  }
  made.routes.tables.resize(topology.nodes.size());
  for (int host = 0; host < hosts; ++host) {
    const int own = host / hosts_per_leaf;
    topology.connect(at(host, 1), at(hosts + own, (host % hosts_per_leaf) + 1));
    for (int index = 0; index < leaves + spines; ++index) {
      auto& table = made.routes.tables[hosts + index];
      table.resize(hosts + 1, fabric::kNoRoute);
      table[host + 1] = 1 + (index >= leaves ? own
                             : index == own  ? host % hosts_per_leaf
                                             : hosts_per_leaf + (host % spines));
    }
  }
  return Site(std::move(made));
}

std::vector<int> Site::hosts_on(NodeId leaf) const {
  std::vector<int> hosts;
  for (int host = 0; host < host_count(); ++host) {
    if (this->leaf(host) == leaf) {
      hosts.push_back(host);
    }
  }
  return hosts;
}

fabric::LinkId Site::first_uplink(NodeId leaf) const {
  return *std::ranges::find_if(trunks(), [&](fabric::LinkId id) {
    return std::ranges::count(topology().links[id].ends, leaf, &fabric::PortRef::node) > 0;
  });
}

void Site::walk(int from, int to, Path& path) const {
  for (PortRef exit = hosts_[from];;) {
    path.links.push_back(topology().port(exit).link);
    const NodeId next = topology().peer(exit).node;
    if (!topology().nodes[next].is_switch()) {
      return;
    }
    path.switches.push_back(next);
    exit = {next, fabric_.routes.tables[next][port(to).lid]};
  }
}

Site::Path Site::round_trip(int from, int to) const {
  Path path;
  walk(from, to, path);
  walk(to, from, path);
  path.keep_each_once();
  return path;
}

void Site::Path::keep_each_once() {
  for (auto* parts : {&links, &switches}) {
    std::ranges::sort(*parts);
    parts->erase(std::ranges::unique(*parts).begin(), parts->end());
  }
}

fabric::Topology Site::topology_conf() const {
  fabric::Topology conf{.cabled = false};
  for (const fabric::Node& node : topology().nodes) {
    fabric::Node& copy = conf.nodes[conf.add_node(node.kind, 0, node.name, 0)];
    copy.host = node.host;
    copy.name = node.is_switch() ? node.name : node.host;
    copy.device.clear();
  }
  for (const fabric::Link& link : topology().links) {
    conf.connect(link.ends[0], link.ends[1]);
  }
  return conf;
}

fabric::Fabric Site::without(const std::vector<bool>& down) const {
  const auto& nodes = topology().nodes;
  std::vector<bool> linked(nodes.size());
  for (LinkId link = 0; link < down.size(); ++link) {
    for (const PortRef end : topology().links[link].ends) {
      linked[end.node] = linked[end.node] || !down[link];
    }
  }
  fabric::Fabric seen{.swept = true};
  std::vector<NodeId> ids(nodes.size());
  for (NodeId node = 0; node < nodes.size(); ++node) {
    if (linked[node]) {
      ids[node] = seen.topology.nodes.size();
      for (fabric::Port& port : seen.topology.nodes.emplace_back(nodes[node]).ports) {
        port.link = fabric::kNoLink;
      }
      seen.routes.tables.push_back(fabric_.routes.has_table(node) ? fabric_.routes.tables[node]
                                                                  : std::vector<std::uint8_t>());
    }
  }
  for (LinkId link = 0; link < down.size(); ++link) {
    if (const auto [a, b] = topology().links[link].ends; !down[link]) {
      seen.topology.connect({ids[a.node], a.port}, {ids[b.node], b.port});
    }
  }
  seen.managers = {{.guid = nodes[leaf(0)].guid, .state = fabric::ManagerState::kMaster}};
  return seen;
}

}  // namespace ibmedic::live
