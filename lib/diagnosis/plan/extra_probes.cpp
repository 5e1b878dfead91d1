#include "lib/diagnosis/plan/extra_probes.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "lib/diagnosis/paths/part.hpp"
#include "lib/diagnosis/paths/traffic.hpp"
#include "lib/diagnosis/plan/draft.hpp"

namespace ibmedic::plan {
namespace {

using paths::EndpointId;
using paths::Pair;
using paths::Part;
using paths::SwitchId;

constexpr std::size_t kCandidates = 256;      // for each part, or direction of a trunk
constexpr std::size_t kMostAlternatives = 8;  // the likeliest; the others get their turn later
constexpr double kLeastDifference = 0.01;

// Says which pairs cross one part.
class Crossing {
 public:
  Crossing(const Draft& ports, const Part& part, bool by_tables)
      : ports_(ports), part_(part), by_tables_(by_tables && ports.model().has_tables()) {}

  // The chance that a round trip crosses the part.
  [[nodiscard]] double chance(Pair pair) const {
    if (part_.kind == Part::Kind::kOwnCable) {
      return pair.src == part_.id || pair.dst == part_.id ? 1 : 0;
    }
    const SwitchId a = ports_.leaf(pair.src);
    const SwitchId b = ports_.leaf(pair.dst);
    return 1 - ((1 - one_way(a, pair.dst)) * (1 - one_way(b, pair.src)));
  }

  // A sample of the pairs that cross the part. A trunk's two directions take turns in it.
  [[nodiscard]] std::vector<Pair> candidates() const {
    std::array<std::vector<Pair>, 2> found;
    std::vector<EndpointId> order(ports_.size());
    for (EndpointId id = 0; id < ports_.size(); ++id) {
      order[id] = id;
    }
    std::ranges::sort(order, {}, [&](EndpointId id) { return ports_.key(id); });
    for (const EndpointId port : order) {
      if (part_.kind != Part::Kind::kOwnCable) {
        add_sources(port, found);
      } else if (ports_.can_reach(port, part_.id)) {
        found.at(ports_.distance(port, part_.id) == 0 ? 0 : 1).push_back({port, part_.id});
      }
    }
    std::vector<Pair> pairs;
    for (std::size_t index = 0; index < kCandidates; ++index) {
      for (const std::vector<Pair>& side : found) {
        if (index < side.size()) {
          pairs.push_back(side[index]);
        }
      }
    }
    return pairs;
  }

 private:
  [[nodiscard]] double one_way(SwitchId from, EndpointId dst) const {
    if (from == paths::kNoSwitch || ports_.leaf(dst) == paths::kNoSwitch) {
      return 0;
    }
    path_.clear();
    if (by_tables_ &&
        ports_.model().trace(from, ports_.place(dst), path_) == fabric::TraceEnd::kArrived) {
      const bool is_switch = part_.kind == Part::Kind::kSwitch;
      const auto crosses = [&](const paths::Exit& exit) {
        return (is_switch ? exit.to : paths::link_of(exit.arc)) == part_.id;
      };
      return (is_switch && from == part_.id) || std::ranges::any_of(path_, crosses) ? 1 : 0;
    }
    return shares_towards(ports_.leaf(dst))[from];
  }

  // For each switch, the share of its shortest paths to a leaf that cross the part.
  [[nodiscard]] const std::vector<float>& shares_towards(SwitchId to) const {
    std::vector<float>& row = spread_[to];
    if (!row.empty()) {
      return row;
    }
    row.resize(ports_.model().switch_count());
    paths::SpreadShares shares(ports_.model());
    const auto keep = [&](std::span<const paths::SpreadShares::Share> found) {
      for (const auto& [from, share] : found) {
        row[from] += static_cast<float>(share);
      }
    };
    if (part_.kind == Part::Kind::kSwitch) {
      keep(shares.through_switch(part_.id, to));
    } else {
      keep(shares.through_arc(paths::arc_of(part_.id, 0), to));
      keep(shares.through_arc(paths::arc_of(part_.id, 1), to));
    }
    return row;
  }

  // Which of a trunk's directions the last call of one_way crossed.
  [[nodiscard]] std::size_t last_direction() const {
    return part_.kind == Part::Kind::kTrunk &&
                   std::ranges::count(path_, paths::arc_of(part_.id, 1), &paths::Exit::arc) > 0
               ? 1
               : 0;
  }

  void add_sources(EndpointId dst, std::array<std::vector<Pair>, 2>& found) const {
    // Few sources for each destination keep the sample varied.
    constexpr std::size_t kSources = 24;
    if (found[0].size() >= kCandidates &&
        (found[1].size() >= kCandidates || part_.kind == Part::Kind::kSwitch || !by_tables_)) {
      return;
    }
    const SwitchId home = ports_.leaf(dst);
    if (home == paths::kNoSwitch) {
      return;
    }
    std::vector<SwitchId> routed;
    if (by_tables_) {
      routed = paths::leaves_routed_over(ports_.model(), part_, ports_.place(dst));
      if (routed.empty()) {
        return;
      }
      std::ranges::sort(routed);
    }
    std::size_t added = 0;
    for (const SwitchId leaf : ports_.model().nearest_to(home)) {
      const std::vector<EndpointId>& sources = ports_.under(leaf);
      if (sources.empty() || (by_tables_ && !std::ranges::binary_search(routed, leaf)) ||
          one_way(leaf, dst) == 0) {
        continue;
      }
      const std::size_t first = mix(ports_.key(dst), sources.size()) % sources.size();
      for (std::size_t step = 0; step < std::min<std::size_t>(sources.size(), 4); ++step) {
        const EndpointId src = sources[(first + step) % sources.size()];
        if (ports_.can_reach(src, dst)) {
          found.at(last_direction()).push_back({src, dst});
          ++added;
        }
      }
      if (added >= kSources) {
        return;
      }
    }
  }

  const Draft& ports_;
  Part part_;
  bool by_tables_;
  mutable std::map<SwitchId, std::vector<float>> spread_;
  mutable std::vector<paths::Exit> path_;
};

// Takes from each queue in turn, until `limit` pairs have sources of their own.
std::vector<Pair> take_in_turn(const std::vector<std::vector<Pair>>& queues, std::size_t limit) {
  std::vector<Pair> chosen;
  std::set<EndpointId> sources;
  std::vector<std::size_t> next(queues.size());
  for (std::size_t before = limit; chosen.size() != before;) {
    before = chosen.size();
    for (std::size_t queue = 0; queue < queues.size() && chosen.size() < limit; ++queue) {
      while (next[queue] < queues[queue].size()) {
        const Pair pair = queues[queue][next[queue]++];
        const Pair back{.src = pair.dst, .dst = pair.src};
        const Pair free = sources.contains(pair.src) ? back : pair;
        if (sources.insert(free.src).second) {
          chosen.push_back(free);
          break;
        }
      }
    }
  }
  return chosen;
}

// The pairs that score above nothing, the best first and otherwise in their order.
template <typename Score>
std::vector<Pair> best_of(const std::vector<Pair>& pairs, Score score) {
  std::multimap<double, Pair, std::greater<>> ranked;
  for (const Pair pair : pairs) {
    if (const double value = score(pair); value > 0) {
      ranked.emplace(value, pair);
    }
  }
  std::vector<Pair> best;
  for (const auto& [value, pair] : ranked) {
    best.push_back(pair);
  }
  return best;
}

std::vector<Pair> pairs_between(const Draft& ports, paths::Endpoints endpoints,
                                const std::vector<std::string>& hosts) {
  std::vector<EndpointId> members;
  for (EndpointId id = 0; id < endpoints.size(); ++id) {
    if (std::ranges::count(hosts, paths::host_label(endpoints[id].end)) > 0) {
      members.push_back(id);
    }
  }
  std::vector<Pair> pairs;
  for (const EndpointId src : members) {
    for (const EndpointId dst : members) {
      if (ports.can_reach(src, dst) && !ports.same_host(src, dst)) {
        pairs.push_back({.src = src, .dst = dst});
      }
    }
  }
  return pairs;
}

}  // namespace

std::vector<Pair> separating_pairs(const paths::PathModel& model, paths::Endpoints endpoints,
                                   const Subject& subject, const std::vector<Subject>& alternatives,
                                   bool by_tables, std::size_t limit) {
  const Draft ports(model, endpoints);
  std::vector<Crossing> suspects;
  const auto add = [&](const Subject& suspect) {
    const std::optional<Part> part = paths::find_part(model, endpoints, suspect);
    if (part && suspects.size() <= kMostAlternatives) {
      suspects.emplace_back(ports, *part, by_tables);
    }
  };
  add(subject);
  std::ranges::for_each(alternatives, add);
  if (suspects.size() < 2) {
    return {};
  }
  const std::vector<Pair> over_first = suspects.front().candidates();
  std::vector<std::vector<Pair>> queues;
  for (const Crossing& rival : std::span(suspects).subspan(1)) {
    std::vector<Pair> pairs = rival.candidates();
    pairs.insert(pairs.begin(), over_first.begin(), over_first.end());
    queues.push_back(best_of(pairs, [&](Pair pair) {
      return std::abs(suspects.front().chance(pair) - rival.chance(pair)) - kLeastDifference;
    }));
  }
  return take_in_turn(queues, limit);
}

std::vector<Pair> crossing_pairs(const paths::PathModel& model, paths::Endpoints endpoints,
                                 const Subject& subject, bool by_tables, std::size_t limit) {
  const Draft ports(model, endpoints);
  if (subject.kind == Subject::Kind::kPair) {
    return take_in_turn({pairs_between(ports, endpoints, subject.hosts)}, limit);
  }
  const std::optional<Part> part = paths::find_part(model, endpoints, subject);
  if (!part) {
    return {};
  }
  const Crossing crossing(ports, *part, by_tables);
  return take_in_turn(
      {best_of(crossing.candidates(), [&](Pair pair) { return crossing.chance(pair); })}, limit);
}

}  // namespace ibmedic::plan
