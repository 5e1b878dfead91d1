#include "lib/diagnosis/paths/path_model.hpp"

#include <algorithm>
#include <utility>

namespace ibmedic::paths {
namespace {

constexpr int kMaxHops = 64;

}  // namespace

PathModel::PathModel(fabric::Topology topology, fabric::Routes routes)
    : PathModel(std::make_shared<fabric::Topology>(std::move(topology)),
                {{std::make_shared<fabric::Routes>(std::move(routes))}}) {}

PathModel::PathModel(std::shared_ptr<const fabric::Topology> topology,
                     std::vector<fabric::SubnetRoutes> routes)
    : topology_(std::move(topology)),
      routes_(std::move(routes)),
      switches_(topology_->nodes.size(), kNoSwitch) {
  for (fabric::NodeId node = 0; node < topology_->nodes.size(); ++node) {
    if (topology_->nodes[node].is_switch()) {
      switches_[node] = nodes_.size();
      nodes_.push_back(node);
    }
  }
  exits_.resize(switch_count());
  for (ArcId arc = 0; arc < arc_count(); ++arc) {
    if (topology_->is_trunk(link_of(arc))) {
      exits_[tail_of(arc)].push_back({.arc = arc, .to = head_of(arc)});
    }
  }
  towards_.resize(switch_count());
  tiers_.assign(switch_count(), kUnreachable);
  for (const fabric::PortRef port : topology_->host_ports()) {
    const SwitchId leaf = leaf_of(port);
    if (leaf == kNoSwitch || !towards_[leaf].order.empty()) {
      continue;
    }
    leaves_.push_back(leaf);
    towards_[leaf] = search_from(leaf);
    for (const SwitchId id : towards_[leaf].order) {
      tiers_[id] = std::min(tiers_[id], towards_[leaf].distances[id]);
    }
  }
  if (std::ranges::any_of(nodes_,
                          [&](fabric::NodeId node) { return !ports_by_lid(node).empty(); })) {
    for (SwitchId id = 0; id < switch_count(); ++id) {
      tables_.push_back(table_of(id));
    }
  }
}

SwitchId PathModel::leaf_of(const std::optional<fabric::PortRef>& place) const {
  if (!place || topology_->nodes[place->node].kind != fabric::NodeKind::kAdapter) {
    return kNoSwitch;
  }
  const fabric::NodeId peer = topology_->peer(*place).node;
  return peer == fabric::kNoNode ? kNoSwitch : switches_[peer];
}

SwitchId PathModel::tail_of(ArcId arc) const {
  return switches_[topology_->links[link_of(arc)].ends[arc % 2].node];
}

PathModel::Towards PathModel::search_from(SwitchId leaf) const {
  Towards towards{.distances = std::vector(switch_count(), kUnreachable),
                  .order = {leaf},
                  .choices = std::vector<std::uint16_t>(switch_count())};
  towards.distances[leaf] = 0;
  for (std::size_t done = 0; done < towards.order.size(); ++done) {
    const SwitchId at = towards.order[done];
    const int further = towards.distances[at] + 1;
    if (further == kUnreachable) {
      break;
    }
    for (const Exit& exit : exits_[at]) {
      if (towards.distances[exit.to] == kUnreachable) {
        towards.distances[exit.to] = further;
        towards.order.push_back(exit.to);
      }
      towards.choices[exit.to] += towards.distances[exit.to] == further ? 1 : 0;
    }
  }
  return towards;
}

std::span<const std::uint8_t> PathModel::ports_by_lid(fabric::NodeId node) const {
  for (const auto& [routes, first] : routes_) {
    if (node >= first && routes->has_table(node - first)) {
      return routes->tables[node - first];
    }
  }
  return {};
}

PathModel::Table PathModel::table_of(SwitchId id) const {
  Table table{.ports = ports_by_lid(nodes_[id])};
  if (table.ports.empty()) {
    return table;
  }
  const std::vector<fabric::Port>& ports = topology_->nodes[nodes_[id]].ports;
  for (std::size_t port = 0; port < table.entries.size(); ++port) {
    table.entries[port] = port < ports.size() && ports[port].silent ? kNotKnown : kDeadEnd;
  }
  for (std::size_t index = 0; index < exits_[id].size(); ++index) {
    const ArcId arc = exits_[id][index].arc;
    table.entries.at(topology_->links[link_of(arc)].ends[arc % 2].port) =
        index < kDelivers ? index : kNotKnown;
  }
  return table;
}

PathModel::Route PathModel::route_to(fabric::PortRef to) const {
  const SwitchId leaf = leaf_of(to);
  return leaf == kNoSwitch ? Route()
                           : Route{leaf, topology_->port(to).lid, topology_->peer(to).port};
}

fabric::TraceEnd PathModel::trace(SwitchId from, Route route, std::vector<Exit>& path) const {
  // The same LID is another port's in another subnet.
  if (routes_.size() > 1 && route.leaf != kNoSwitch &&
      distances_to(route.leaf)[from] == kUnreachable) {
    return fabric::TraceEnd::kUnknown;
  }
  for (int hops = 0; hops < kMaxHops; ++hops) {
    switch (const std::uint8_t index = entry(from, route)) {
      case kDelivers:
        return fabric::TraceEnd::kArrived;
      case kDeadEnd:
        return fabric::TraceEnd::kDeadEnd;
      case kNotKnown:
        return fabric::TraceEnd::kUnknown;
      default:
        path.push_back(exits_[from][index]);
        from = path.back().to;
    }
  }
  return fabric::TraceEnd::kLoop;
}

}  // namespace ibmedic::paths
