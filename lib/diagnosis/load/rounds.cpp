#include "lib/diagnosis/load/rounds.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "lib/base/random.hpp"

namespace ibmedic::load {
namespace {

using paths::ArcId;
using paths::EndpointId;
using paths::Exit;
using paths::Part;
using paths::SwitchId;

// What the rounds so far have done.
struct Past {
  explicit Past(const Site& site) : loaded(site.model->arc_count()), rounds_of(site.ports.size()) {}

  std::vector<bool> loaded;              // by arc
  std::vector<std::uint32_t> rounds_of;  // by port
  std::set<std::pair<EndpointId, EndpointId>> partners;
  std::uint64_t rounds = 0;
};

// One round of one group. Ports go in pairs that send to each other, so that each leaf sends as
// much as it receives.
class Pairing {
 public:
  Pairing(const Site& site, std::vector<EndpointId> ports, Past& past)
      : site_(site),
        past_(past),
        order_(std::move(ports)),
        taken_(site.ports.size()),
        gbps_(site.model->arc_count()),
        unrouted_(site.model->switch_count()) {
    // In the first round, those next by name: with no topology, they are likeliest to share a leaf.
    std::ranges::sort(order_, {}, [&](EndpointId id) {
      return std::pair(past.rounds_of[id], past.rounds == 0 ? id : mix(id, past.rounds));
    });
    std::map<SwitchId, std::vector<EndpointId>> by_leaf;
    std::for_each(order_.rbegin(), order_.rend(),
                  [&](EndpointId id) { by_leaf[site.leaf_of(id)].push_back(id); });
    for (auto& [leaf, own] : by_leaf) {
      leaves_[leaf] = free_.size();
      free_.push_back(std::move(own));
    }
  }

  void pair_all(std::size_t most_pairs) {
    for (const EndpointId port : order_) {
      most_pairs -= most_pairs > 0 && !taken_[port] && find_partner(port) ? 1 : 0;
    }
  }

  // The odd one of a leaf goes between a neighbour and its receiver. Routes go by the destination,
  // so the trunks carry what they did.
  void add_leftovers() {
    for (const EndpointId port : order_) {
      const auto flow =
          taken_[port] ? round_.end() : std::ranges::find_if(round_, [&](paths::Pair one) {
            return site_.leaf_of(one.src) == site_.leaf_of(port) && !share_host(one.src, port) &&
                   !share_host(one.dst, port);
          });
      if (flow != round_.end()) {
        const EndpointId next = std::exchange(flow->dst, port);
        round_.push_back({port, next});
        take(port);
      }
    }
  }

  void aim_at(const Part& cable) {
    if (cable.kind == Part::Kind::kOwnCable) {
      if (std::ranges::count(order_, cable.id) > 0 && !taken_[cable.id]) {
        find_partner(cable.id);
      }
      return;
    }
    for (const unsigned direction : {0U, 1U}) {
      while (cross(paths::arc_of(cable.id, direction))) {
      }
    }
  }

  void avoid(const Part& cable) {
    if (cable.kind == Part::Kind::kTrunk) {
      gbps_[paths::arc_of(cable.id, 0)] = gbps_[paths::arc_of(cable.id, 1)] = HUGE_VALF;
    }
  }

  [[nodiscard]] const Round& round() const { return round_; }

 private:
  [[nodiscard]] bool share_host(EndpointId one, EndpointId other) const {
    return site_.ports[one].peer.host == site_.ports[other].peer.host;
  }

  [[nodiscard]] double rate_of(EndpointId one, EndpointId other) const {
    return std::max(std::min(site_.ports[one].peer.gbps, site_.ports[other].peer.gbps), 1.0);
  }

  // Leaves the trunks of both ways in path_. No value where they have no room.
  std::optional<int> weigh(EndpointId one, EndpointId other) {
    path_.clear();
    routed_ = site_.trace({one, other}, path_) && site_.trace({other, one}, path_);
    const SwitchId near = site_.leaf_of(one);
    const SwitchId far = site_.leaf_of(other);
    const auto is_full = [&](SwitchId leaf) {
      return leaf != paths::kNoSwitch && unrouted_[leaf] >= site_.model->exits(leaf).size();
    };
    if (share_host(one, other) || (!routed_ && near != far && (is_full(near) || is_full(far)))) {
      return std::nullopt;
    }
    // A slower partner would hide a port's own rate.
    constexpr int kLikeRate = 1000;
    int worth = (site_.ports[one].peer.gbps == site_.ports[other].peer.gbps ? kLikeRate : 0) +
                (past_.partners.contains(std::minmax(one, other)) ? 0 : 2) + (near == far ? 0 : 1);
    for (const Exit& exit : path_) {
      if (gbps_[exit.arc] > 0 && gbps_[exit.arc] + rate_of(one, other) > site_.gbps_of(exit.arc)) {
        return std::nullopt;
      }
      worth += past_.loaded[exit.arc] ? 0 : 4;
    }
    return worth;
  }

  void take(EndpointId port) {
    taken_[port] = true;
    ++past_.rounds_of[port];
  }

  void join(EndpointId one, EndpointId other) {
    weigh(one, other);
    for (const Exit& exit : path_) {
      gbps_[exit.arc] += static_cast<float>(rate_of(one, other));
      past_.loaded[exit.arc] = true;
    }
    for (const EndpointId port : {one, other}) {
      if (!routed_ && site_.leaf_of(port) != paths::kNoSwitch) {
        ++unrouted_[site_.leaf_of(port)];
      }
      take(port);
    }
    past_.partners.insert(std::minmax(one, other));
    round_.insert(round_.end(), {{one, other}, {other, one}});
  }

  // The best among the next few free ports of each leaf, whose trunks `accepts`.
  bool find_partner(EndpointId port, const std::function<bool()>& accepts = nullptr) {
    constexpr std::size_t kMostLeaves = 256;
    const std::size_t tries = free_.size() > 16 ? 2 : 16;
    std::optional<std::pair<int, EndpointId>> best;
    const auto search = [&](std::vector<EndpointId>& ports) {
      std::erase_if(ports, [&](EndpointId id) { return taken_[id]; });
      std::size_t tried = 0;
      for (auto other = ports.rbegin(); other != ports.rend() && tried < tries; ++other) {
        tried += share_host(*other, port) ? 0 : 1;
        if (const auto worth = weigh(port, *other);
            worth && (!best || *worth > best->first) && (!accepts || accepts())) {
          best = {*worth, *other};
        }
      }
    };
    search(free_[leaves_.at(site_.leaf_of(port))]);
    const std::size_t first = mix(port, past_.rounds) % free_.size();
    for (std::size_t count = 0;
         count < (accepts ? free_.size() : std::min(free_.size(), kMostLeaves)); ++count) {
      search(free_[(first + count) % free_.size()]);
    }
    if (best) {
      join(port, best->second);
    }
    return best.has_value();
  }

  // Adds one pair whose traffic takes this arc.
  bool cross(ArcId arc) {
    constexpr int kMostReceivers = 32;
    const paths::PathModel& model = *site_.model;
    const auto is_behind = [&](EndpointId port) {
      const auto& place = site_.endpoints[port].place;
      const SwitchId leaf = site_.leaf_of(port);
      if (!place || leaf == paths::kNoSwitch) {
        return false;
      }
      const Exit* next = model.next_exit(model.tail_of(arc), *place);
      return next != nullptr ? next->arc == arc
                             : model.distances_to(leaf)[model.head_of(arc)] <
                                   model.distances_to(leaf)[model.tail_of(arc)];
    };
    int tried = 0;
    return std::ranges::any_of(order_, [&](EndpointId port) {
      return !taken_[port] && is_behind(port) && ++tried <= kMostReceivers &&
             find_partner(port, [&] { return std::ranges::count(path_, arc, &Exit::arc) > 0; });
    });
  }

  const Site& site_;
  Past& past_;
  std::vector<EndpointId> order_;
  std::vector<bool> taken_;
  std::map<SwitchId, std::size_t> leaves_;
  std::vector<std::vector<EndpointId>> free_;  // of each leaf, with the next one last
  std::vector<float> gbps_;                    // by arc
  std::vector<std::uint32_t> unrouted_;        // by leaf: the flows that leave it by an unknown way
  std::vector<Exit> path_;
  bool routed_ = false;
  Round round_;
};

Round make_round(const Site& site, Past& past, const std::function<void(Pairing&)>& fill) {
  std::map<std::uint32_t, std::vector<EndpointId>> groups;
  for (EndpointId id = 0; id < site.ports.size(); ++id) {
    if (site.ports[id].usable) {
      groups[site.ports[id].group].push_back(id);
    }
  }
  Round round;
  for (auto& [group, ports] : groups) {
    if (ports.size() > 1) {
      Pairing pairing(site, std::move(ports), past);
      fill(pairing);
      round.insert(round.end(), pairing.round().begin(), pairing.round().end());
    }
  }
  ++past.rounds;
  return round;
}

}  // namespace

std::vector<Round> plan_rounds(const Site& site, std::size_t fewest, std::size_t most) {
  // Which routes a round tries is chance, so one that adds nothing is not yet the end.
  constexpr int kMostInVain = 3;
  Past past(site);
  std::vector<Round> rounds;
  for (int in_vain = 0; rounds.size() < most && in_vain < kMostInVain;) {
    const auto before = std::ranges::count(past.loaded, true);
    Round round = make_round(site, past, [](Pairing& pairing) {
      pairing.pair_all(SIZE_MAX);
      pairing.add_leftovers();
    });
    const bool wanted = !round.empty() &&
                        (rounds.size() < fewest || std::ranges::count(past.loaded, true) > before);
    in_vain = wanted ? 0 : in_vain + 1;
    if (wanted) {
      rounds.push_back(std::move(round));
    }
  }
  return rounds;
}

std::vector<Round> aim_rounds(const Site& site, std::span<const Part> cables, std::size_t count,
                              bool compare) {
  Past past(site);
  past.rounds = random_number() % 1000;  // a second try gets other partners
  std::vector<Round> rounds(count);
  for (Round& round : rounds) {
    round = make_round(site, past, [&](Pairing& pairing) {
      std::ranges::for_each(cables, [&](const Part& cable) { pairing.aim_at(cable); });
      std::ranges::for_each(cables, [&](const Part& cable) { pairing.avoid(cable); });
      pairing.pair_all(compare ? pairing.round().size() / 2 : 0);
    });
  }
  std::erase(rounds, Round());
  return rounds;
}

std::size_t count_loaded_trunks(const Site& site, std::span<const Round> rounds) {
  std::vector<Exit> path;
  for (const Round& round : rounds) {
    std::ranges::for_each(round, [&](paths::Pair flow) { site.trace(flow, path); });
  }
  std::vector<bool> loaded(site.model->arc_count());
  std::ranges::for_each(path, [&](const Exit& exit) { loaded[exit.arc] = true; });
  std::size_t count = 0;
  for (ArcId arc = 0; arc < loaded.size(); arc += 2) {
    count += loaded[arc] && loaded[arc + 1] ? 1 : 0;
  }
  return count;
}

}  // namespace ibmedic::load
