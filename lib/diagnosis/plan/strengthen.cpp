// Weights here are in ports: 1 is as many round trips as one port starts.

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <utility>

#include "lib/diagnosis/plan/draft.hpp"

namespace ibmedic::plan {
namespace {

using paths::ArcId;
using paths::EndpointId;
using paths::Exit;
using paths::SwitchId;

// Arcs, then switches, then the ports' own cables.
using PartId = std::uint32_t;
constexpr PartId kNoPart = std::numeric_limits<PartId>::max();

struct Goal {
  double crossing = 0;    // the weight that crosses an arc
  double separating = 0;  // the weight that crosses just one of the arc and any other part
};

// The goals rise by steps, so that where room is short it goes to the weakest arcs. At the last, 1%
// loss in 1,000 probes a port stands clear of the background, and of the arc's neighbours.
constexpr std::array kGoals = {Goal{.crossing = 0.01, .separating = 0.01},
                               Goal{.crossing = 0.25, .separating = 0.15},
                               Goal{.crossing = 0.9, .separating = 0.4}};
constexpr std::size_t kAttempts = 48;
constexpr std::size_t kLookalikes = 4;

class Strengthener {
 public:
  explicit Strengthener(Draft& draft)
      : draft_(draft),
        model_(draft.model()),
        first_cable_(model_.arc_count() + model_.switch_count()),
        destinations_(model_.arc_count()),
        passes_(draft.size()),
        crossers_(model_.arc_count()),
        weights_(first_cable_ + draft.size()),
        shared_(weights_.size()) {
    // Room for routes over three tiers. What stays untouched takes no memory.
    trips_.reserve(std::size_t{draft.size()} * kPlannedPeers * 22);
    find_routes();
    for (EndpointId src = 0; src < draft.size(); ++src) {
      for (const EndpointId dst : draft.peers(src)) {
        if (trace(src, dst)) {
          record(src);
        }
      }
    }
  }

  std::vector<bool> run() {
    std::vector<bool> routed(model_.arc_count());
    std::vector<std::pair<std::uint64_t, ArcId>> order;
    for (ArcId arc = 0; arc < model_.arc_count(); ++arc) {
      routed[arc] = !destinations_[arc].first.empty();
      if (routed[arc]) {
        order.emplace_back(destinations_[arc].key, arc);
      }
    }
    std::ranges::sort(order);
    for (const Goal& goal : kGoals) {
      for (const auto& [key, arc] : order) {
        add_crossing(arc, kNoPart, goal.crossing - weights_[arc]);
      }
      for (const auto& [key, arc] : order) {
        for (const auto& [separating, part] : lookalikes(arc, goal.separating)) {
          add_crossing(arc, part, goal.separating - separating);
        }
      }
    }
    return routed;
  }

 private:
  struct Destinations {
    std::uint64_t key = 0;  // the arc's
    std::uint32_t last_lot = 0;
    std::vector<std::pair<std::uint32_t, EndpointId>> first;  // by lot
  };

  void find_routes() {
    for (SwitchId leaf = 0; leaf < model_.switch_count(); ++leaf) {
      const std::vector<EndpointId>& ports = draft_.under(leaf);
      several_hosts_.push_back(
          std::ranges::any_of(ports, [&](EndpointId id) { return may_pair(id, ports[0]); }));
    }
    for (ArcId arc = 0; arc < model_.arc_count(); ++arc) {
      if (model_.topology().is_trunk(paths::link_of(arc))) {
        destinations_[arc].key = key_of_arc(model_, arc);
      }
    }
    for (EndpointId dst = 0; dst < draft_.size(); ++dst) {
      if (draft_.leaf(dst) == paths::kNoSwitch) {
        continue;
      }
      std::vector<bool>& passes = passes_[dst];
      passes.resize(model_.switch_count());
      for (const SwitchId leaf : model_.leaves()) {
        if (!has_source(leaf, dst)) {
          continue;
        }
        for (SwitchId at = leaf; !passes[at];) {
          passes[at] = true;
          if (const Exit* exit = model_.next_exit(at, draft_.route_to(dst))) {
            note_destination(exit->arc, dst);
            at = exit->to;
          }
        }
      }
    }
  }

  [[nodiscard]] bool has_source(SwitchId leaf, EndpointId dst) const {
    // This is asked for each leaf and port, and as a rule the leaf alone tells.
    if (several_hosts_[leaf] && model_.topology().cabled) {
      return model_.distances_to(draft_.leaf(dst))[leaf] != paths::kUnreachable;
    }
    return std::ranges::any_of(draft_.under(leaf),
                               [&](EndpointId src) { return may_pair(src, dst); });
  }

  // Only the first few by lot are ever tried, and a leaf's uplink may carry thousands.
  void note_destination(ArcId arc, EndpointId dst) {
    Destinations& all = destinations_[arc];
    const std::uint32_t lot = mix(all.key, draft_.key(dst)) >> 32U;
    if (all.first.size() == kAttempts) {
      if (lot >= all.last_lot) {
        return;
      }
      all.first.pop_back();
    }
    all.first.reserve(kAttempts);
    const std::pair entry(lot, dst);
    all.first.insert(std::ranges::upper_bound(all.first, entry), entry);
    all.last_lot = all.first.back().first;
  }

  [[nodiscard]] bool may_pair(EndpointId a, EndpointId b) const {
    return draft_.can_reach(a, b) && !draft_.same_host(a, b);
  }

  [[nodiscard]] bool has_room(EndpointId src, EndpointId dst) const {
    return draft_.peers(src).size() < kPlannedPeers && !draft_.has(src, dst);
  }

  // Leaves the round trip's parts in parts_.
  bool trace(EndpointId a, EndpointId b) {
    if (!draft_.trace_round_trip(a, b, path_)) {
      return false;
    }
    parts_ = {first_cable_ + a, first_cable_ + b, model_.arc_count() + draft_.leaf(a)};
    for (const Exit& exit : path_) {
      parts_.push_back(exit.arc);
      parts_.push_back(model_.arc_count() + exit.to);
    }
    std::ranges::sort(parts_);
    parts_.erase(std::unique(parts_.begin(), parts_.end()), parts_.end());
    return true;
  }

  double record(EndpointId src) {
    const double weight = 1.0 / static_cast<double>(draft_.peers(src).size());
    for (const PartId part : parts_) {
      weights_[part] += weight;
      if (part < model_.arc_count()) {
        crossers_[part].push_back(trips_.size());
      }
    }
    trips_.insert(trips_.end(), {static_cast<std::uint32_t>(draft_.peers(src).size()),
                                 static_cast<std::uint32_t>(parts_.size())});
    trips_.insert(trips_.end(), parts_.begin(), parts_.end());
    return weight;
  }

  // The parts that are separated from `arc` by less than `goal`, the least separated first.
  std::vector<std::pair<double, PartId>> lookalikes(ArcId arc, double goal) {
    std::vector<std::pair<double, PartId>> found;
    std::vector<PartId> touched;
    for (const std::uint32_t trip : crossers_[arc]) {
      const double weight = 1.0 / trips_[trip];
      for (const PartId part : std::span(trips_).subspan(trip + 2, trips_[trip + 1])) {
        if (shared_[part] == 0) {
          touched.push_back(part);
        }
        shared_[part] += weight;
      }
    }
    for (const PartId part : touched) {
      const double separating = weights_[arc] + weights_[part] - (2 * shared_[part]);
      if (part != arc && part != paths::reverse_of(arc) && separating < goal) {
        found.emplace_back(separating, part);
      }
      shared_[part] = 0;
    }
    std::ranges::sort(found);
    found.resize(std::min(found.size(), kLookalikes));
    return found;
  }

  // Walks at random against the routes to `dst`, from `at` up to a leaf, and picks a port there.
  [[nodiscard]] std::optional<EndpointId> pick_source(SwitchId at, EndpointId dst,
                                                      std::uint64_t seed) const {
    for (std::uint32_t hops = 0; hops < model_.switch_count(); ++hops) {
      std::optional<EndpointId> source;
      std::uint64_t lowest = std::numeric_limits<std::uint64_t>::max();
      for (const EndpointId src : draft_.under(at)) {
        const std::uint64_t lot = mix(seed, draft_.key(src));
        if (lot < lowest && may_pair(src, dst) && (has_room(src, dst) || has_room(dst, src))) {
          lowest = lot;
          source = src;
        }
      }
      SwitchId before = paths::kNoSwitch;
      lowest = source ? mix(seed, hops) : lowest;
      for (const Exit& back : model_.exits(at)) {
        const Exit* exit =
            passes_[dst][back.to] ? model_.next_exit(back.to, draft_.route_to(dst)) : nullptr;
        if (exit != nullptr && exit->arc == paths::reverse_of(back.arc)) {
          if (const std::uint64_t lot = mix(seed, key_of_switch(model_, back.to)); lot < lowest) {
            lowest = lot;
            before = back.to;
          }
        }
      }
      if (before == paths::kNoSwitch) {
        return source;
      }
      at = before;
    }
    return std::nullopt;
  }

  // Adds pairs of `wanted` weight that cross `arc` and not `avoid`, as far as there are any.
  void add_crossing(ArcId arc, PartId avoid, double wanted) {
    if (wanted <= 0) {
      return;
    }
    const auto& [key, last_lot, destinations] = destinations_[arc];
    for (std::size_t attempt = 0; attempt < kAttempts && wanted > 0; ++attempt) {
      EndpointId dst = destinations[attempt % destinations.size()].second;
      if (avoid == first_cable_ + dst) {
        continue;
      }
      const auto source = pick_source(model_.tail_of(arc), dst, mix(key, attempt));
      if (!source || !trace(*source, dst) || std::ranges::binary_search(parts_, avoid)) {
        continue;
      }
      // A round trip is the same from either end, so the end with more room starts it.
      EndpointId src = *source;
      if (!has_room(src, dst) ||
          (has_room(dst, src) && draft_.peers(dst).size() < draft_.peers(src).size())) {
        std::swap(src, dst);
      }
      draft_.add(src, dst);
      wanted -= record(src);
    }
  }

  Draft& draft_;
  const paths::PathModel& model_;
  PartId first_cable_;
  std::vector<bool> several_hosts_;         // by leaf
  std::vector<Destinations> destinations_;  // for each arc, whose traffic it carries
  std::vector<std::vector<bool>> passes_;   // for each destination, the switches on routes to it
  // For each round trip, in one run: its source's number of peers, its number of parts, and those.
  std::vector<std::uint32_t> trips_;
  std::vector<std::vector<std::uint32_t>> crossers_;  // for each arc, indices into trips_
  std::vector<double> weights_;
  std::vector<double> shared_;  // zero between calls of lookalikes
  std::vector<Exit> path_;
  std::vector<PartId> parts_;
};

}  // namespace

std::vector<bool> strengthen_routes(Draft& draft) { return Strengthener(draft).run(); }

}  // namespace ibmedic::plan
