#include "lib/diagnosis/plan/plan.hpp"

#include <algorithm>
#include <optional>

#include "lib/diagnosis/paths/coverage.hpp"
#include "lib/diagnosis/plan/draft.hpp"

namespace ibmedic::plan {
namespace {

using paths::ArcId;
using paths::EndpointId;
using paths::SwitchId;
using Reason = BlindCable::Reason;

std::vector<paths::Pair> pairs_of(const Draft& draft) {
  std::vector<paths::Pair> pairs;
  for (EndpointId src = 0; src < draft.size(); ++src) {
    for (const EndpointId dst : draft.peers(src)) {
      pairs.push_back({.src = src, .dst = dst});
    }
    std::sort(pairs.end() - std::ssize(draft.peers(src)), pairs.end());
  }
  return pairs;
}

bool pair_leaves(Draft& draft, SwitchId from, SwitchId to) {
  for (const EndpointId src : draft.under(from)) {
    for (const EndpointId dst : draft.under(to)) {
      if (draft.peers(src).size() < kPlannedPeers && draft.can_reach(src, dst) &&
          !draft.has(src, dst)) {
        draft.add(src, dst);
        return true;
      }
    }
  }
  return false;
}

void add_pair_over(Draft& draft, ArcId arc) {
  const paths::PathModel& model = draft.model();
  for (const SwitchId from : model.leaves()) {
    const int before = model.distances_to(from)[model.tail_of(arc)] + 1;
    for (const SwitchId to : model.leaves()) {
      const auto distances = model.distances_to(to);
      if (before + distances[model.head_of(arc)] == distances[from] &&
          pair_leaves(draft, from, to)) {
        return;
      }
    }
  }
}

// The counterpart of strengthen_routes where there are no tables.
std::vector<bool> cover_shortest_paths(Draft& draft, paths::Endpoints endpoints) {
  const paths::PathModel& model = draft.model();
  std::vector<paths::Pair> leaf_pairs;
  for (const SwitchId from : model.leaves()) {
    for (const SwitchId to : model.leaves()) {
      if (from < to && !draft.under(from).empty() && !draft.under(to).empty()) {
        leaf_pairs.push_back({.src = draft.under(from).front(), .dst = draft.under(to).front()});
      }
    }
  }
  std::vector<bool> routed = paths::crossed_arcs(model, endpoints, leaf_pairs, false);
  const std::vector<bool> crossed = paths::crossed_arcs(model, endpoints, pairs_of(draft), false);
  // Shortest paths are the same both ways, so one direction stands for the cable.
  for (ArcId arc = 0; arc < model.arc_count(); arc += 2) {
    if (routed[arc] && !crossed[arc]) {
      add_pair_over(draft, arc);
    }
  }
  return routed;
}

std::vector<BlindCable> blind_cables(const Draft& draft, const std::vector<bool>& routed,
                                     const std::vector<bool>& crossed) {
  const fabric::Topology& topology = draft.model().topology();
  std::vector<std::optional<Reason>> reasons(topology.links.size());
  for (const fabric::PortRef port : topology.host_ports()) {
    reasons[topology.port(port).link] = Reason::kNoAgent;
  }
  for (EndpointId id = 0; id < draft.size(); ++id) {
    if (draft.place(id).node == fabric::kNoNode) {
      continue;
    }
    const fabric::LinkId link = topology.port(draft.place(id)).link;
    if (link != fabric::kNoLink && reasons[link]) {
      reasons[link] = draft.peers(id).empty() ? std::optional(Reason::kNoPeer) : std::nullopt;
    }
  }
  std::vector<BlindCable> blind;
  for (fabric::LinkId link = 0; link < topology.links.size(); ++link) {
    const ArcId out = paths::arc_of(link, 0);
    const ArcId back = paths::arc_of(link, 1);
    if ((routed[out] && !crossed[out]) || (routed[back] && !crossed[back])) {
      reasons[link] = Reason::kNoRoom;
    } else if (topology.is_trunk(link) && !crossed[out] && !crossed[back]) {
      reasons[link] = Reason::kUnrouted;
    }
    if (const std::optional<Reason> reason = reasons[link]) {
      blind.push_back({.link = link, .reason = *reason});
    }
  }
  return blind;
}

}  // namespace

std::vector<paths::Pair> basic_pairs(const paths::PathModel& model, paths::Endpoints endpoints) {
  Draft draft(model, endpoints);
  choose_on_rings(draft);
  return pairs_of(draft);
}

Plan make_plan(const paths::PathModel& model, paths::Endpoints endpoints) {
  Draft draft(model, endpoints);
  choose_on_rings(draft);
  const std::vector<bool> routed =
      model.has_tables() ? strengthen_routes(draft) : cover_shortest_paths(draft, endpoints);

  Plan plan{.pairs = pairs_of(draft)};
  plan.blind = blind_cables(draft, routed, paths::crossed_arcs(model, endpoints, plan.pairs, true));
  return plan;
}

}  // namespace ibmedic::plan
