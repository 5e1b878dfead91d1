#include "lib/diagnosis/paths/traffic.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace ibmedic::paths {
namespace {

// The names of the hosts with a port that `wanted` accepts. An agent's word beats the topology's.
template <typename Wanted>
std::vector<std::string> hosts_where(const PathModel& model, Endpoints endpoints, Wanted wanted) {
  std::set<std::string> hosts;
  std::set<fabric::PortRef> named;
  for (const Endpoint& endpoint : endpoints) {
    if (model.leaf_of(endpoint.place) != kNoSwitch && endpoint.place && wanted(*endpoint.place)) {
      hosts.insert(host_label(endpoint.end));
      named.insert(*endpoint.place);
    }
  }
  for (const fabric::PortRef port : model.topology().host_ports()) {
    const std::string& host = model.topology().nodes[port.node].host;
    if (!host.empty() && !named.contains(port) && model.leaf_of(port) != kNoSwitch &&
        wanted(port)) {
      hosts.insert(host);
    }
  }
  return {hosts.begin(), hosts.end()};
}

std::vector<std::string> hosts_routed_over(const PathModel& model, Endpoints endpoints,
                                           const Part& part) {
  std::vector<bool> sending(model.switch_count());
  std::set<fabric::PortRef> receiving;
  for (const fabric::PortRef to : model.topology().host_ports()) {
    for (const SwitchId leaf : leaves_routed_over(model, part, to)) {
      sending[leaf] = true;
      receiving.insert(receiving.end(), to);
    }
  }
  return hosts_where(model, endpoints, [&](fabric::PortRef port) {
    return sending[model.leaf_of(port)] || receiving.contains(port);
  });
}

std::vector<std::string> hosts_spread_over(const PathModel& model, Endpoints endpoints,
                                           const Part& part) {
  std::vector<bool> crossing(model.switch_count());
  for (const SwitchId from : model.leaves()) {
    for (const SwitchId to : model.leaves()) {
      if (from <= to && lies_between(model, part, from, to)) {
        crossing[from] = true;
        crossing[to] = true;
      }
    }
  }
  return hosts_where(model, endpoints,
                     [&](fabric::PortRef port) { return crossing[model.leaf_of(port)]; });
}

// Gives each switch the first switch of its connected piece; a dead one gets kNoSwitch.
std::vector<SwitchId> pieces_without(const PathModel& model, std::span<const Part> dead) {
  const auto is_dead = [&](Part::Kind kind, std::uint32_t id) {
    return std::ranges::count(dead, Part{.kind = kind, .id = id}) > 0;
  };
  std::vector<SwitchId> pieces(model.switch_count(), kNoSwitch);
  for (SwitchId first = 0; first < model.switch_count(); ++first) {
    std::vector<SwitchId> open = {first};
    while (!open.empty()) {
      const SwitchId at = open.back();
      open.pop_back();
      if (pieces[at] != kNoSwitch || is_dead(Part::Kind::kSwitch, at)) {
        continue;
      }
      pieces[at] = first;
      for (const Exit& exit : model.exits(at)) {
        if (!is_dead(Part::Kind::kTrunk, link_of(exit.arc))) {
          open.push_back(exit.to);
        }
      }
    }
  }
  return pieces;
}

}  // namespace

SpreadShares::SpreadShares(const PathModel& model)
    : model_(model), positions_(model.switch_count()) {}

std::span<const SpreadShares::Share> SpreadShares::through_switch(SwitchId through, SwitchId leaf) {
  if (model_.distances_to(leaf)[through] == kUnreachable) {
    return {};
  }
  return upstream_of(through, 1, leaf);
}

std::span<const SpreadShares::Share> SpreadShares::through_arc(ArcId through, SwitchId leaf) {
  const SwitchId tail = model_.tail_of(through);
  const auto distances = model_.distances_to(leaf);
  if (distances[model_.head_of(through)] >= distances[tail]) {
    return {};
  }
  return upstream_of(tail, 1.0 / model_.choices_to(leaf)[tail], leaf);
}

std::span<const SpreadShares::Share> SpreadShares::upstream_of(SwitchId through, double share,
                                                               SwitchId leaf) {
  const auto distances = model_.distances_to(leaf);
  const auto choices = model_.choices_to(leaf);
  const int furthest = distances[model_.nearest_to(leaf).back()];
  shares_.assign(1, {.from = through, .share = share});
  for (std::size_t done = 0; done < shares_.size(); ++done) {
    const Share at = shares_[done];
    if (distances[at.from] == furthest) {
      break;
    }
    for (const Exit& exit : model_.exits(at.from)) {
      if (distances[exit.to] <= distances[at.from] || distances[exit.to] == kUnreachable) {
        continue;
      }
      if (positions_[exit.to] == 0) {
        shares_.push_back({.from = exit.to});
        positions_[exit.to] = shares_.size();
      }
      shares_[positions_[exit.to] - 1].share += at.share / choices[exit.to];
    }
  }
  for (const Share& entry : shares_) {
    positions_[entry.from] = 0;
  }
  return shares_;
}

std::vector<SwitchId> leaves_routed_over(const PathModel& model, const Part& part,
                                         fabric::PortRef to) {
  const auto sends = [&, route = model.route_to(to)](SwitchId from, ArcId arc) {
    const Exit* exit = model.next_exit(from, route);
    return exit != nullptr && exit->arc == arc;
  };
  std::vector<SwitchId> upstream;
  if (part.kind == Part::Kind::kSwitch) {
    upstream.push_back(part.id);
  }
  for (const unsigned direction : {0, 1}) {
    const ArcId arc = arc_of(part.id, direction);
    if (part.kind == Part::Kind::kTrunk && sends(model.tail_of(arc), arc)) {
      upstream.push_back(model.tail_of(arc));
    }
  }
  // Routes that arrive form a tree, so the walk against them ends.
  if (std::vector<Exit> path;
      upstream.empty() || model.trace(upstream.front(), to, path) != fabric::TraceEnd::kArrived) {
    return {};
  }
  for (std::size_t done = 0; done < upstream.size(); ++done) {
    for (const Exit& back : model.exits(upstream[done])) {
      if (sends(back.to, reverse_of(back.arc))) {
        upstream.push_back(back.to);
      }
    }
  }
  std::erase_if(upstream, [&](SwitchId id) { return model.tier_of(id) != 0; });
  return upstream;
}

bool lies_between(const PathModel& model, const Part& part, SwitchId one, SwitchId other) {
  if (one == kNoSwitch || other == kNoSwitch || model.distances_to(other)[one] == kUnreachable) {
    return false;
  }
  const bool trunk = part.kind == Part::Kind::kTrunk;
  const SwitchId tail = trunk ? model.tail_of(arc_of(part.id, 0)) : part.id;
  const SwitchId head = trunk ? model.head_of(arc_of(part.id, 0)) : part.id;
  const auto near = model.distances_to(one);
  const auto far = model.distances_to(other);
  return std::min(near[tail] + far[head], near[head] + far[tail]) + (trunk ? 1 : 0) == far[one];
}

std::vector<std::string> hosts_crossing(const PathModel& model, Endpoints endpoints,
                                        const Part& part, bool by_tables) {
  if (part.kind != Part::Kind::kTrunk && part.kind != Part::Kind::kSwitch) {
    return {};
  }
  std::vector<std::string> hosts;
  if (by_tables && model.has_tables()) {
    hosts = hosts_routed_over(model, endpoints, part);
  }
  return hosts.empty() ? hosts_spread_over(model, endpoints, part) : hosts;
}

std::vector<std::string> hosts_cut_off(const PathModel& model, Endpoints endpoints,
                                       std::span<const Part> dead) {
  const std::vector<SwitchId> fabrics = pieces_without(model, {});
  const std::vector<SwitchId> pieces = pieces_without(model, dead);

  // A piece's size is its hosts. Switches break a tie, so that the side with the spine remains.
  using Size = std::pair<std::size_t, std::size_t>;
  std::map<SwitchId, Size> sizes;
  for (const fabric::PortRef port : model.topology().host_ports()) {
    if (const SwitchId leaf = model.leaf_of(port); leaf != kNoSwitch) {
      ++sizes[pieces[leaf]].first;
    }
  }
  for (const SwitchId piece : pieces) {
    ++sizes[piece].second;
  }
  sizes.erase(kNoSwitch);
  std::set<SwitchId> remaining;
  for (const auto& piece : sizes) {
    if (std::ranges::none_of(sizes, [&](const auto& rival) {
          return rival.first != piece.first && fabrics[rival.first] == fabrics[piece.first] &&
                 rival.second >= piece.second;
        })) {
      remaining.insert(piece.first);
    }
  }
  return hosts_where(model, endpoints, [&](fabric::PortRef port) {
    return !remaining.contains(pieces[model.leaf_of(port)]);
  });
}

}  // namespace ibmedic::paths
