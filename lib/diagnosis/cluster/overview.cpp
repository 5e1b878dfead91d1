#include "lib/diagnosis/cluster/overview.hpp"

#include <algorithm>
#include <deque>
#include <numeric>
#include <unordered_map>

#include "lib/base/random.hpp"
#include "lib/diagnosis/pace.hpp"

namespace ibmedic::cluster {
namespace {

using paths::Pair;

constexpr Duration kRestForEachPair = 10us;

constexpr std::size_t kMostFailing = 20'000;
constexpr std::size_t kMostChosen = 30'000;
constexpr std::size_t kStandIns = 6'000;

// Fewer failures than these name no part. A leaf carries so much that chance must be allowed for.
constexpr double kFewestFailures = 5;
constexpr double kLeafLossByChance = 3e-3;

// The clean pairs that it takes to clear a part which one failing pair crosses.
constexpr std::size_t kAlibis = 4;

// Slots number the arcs, then the switches, of which only leaves are used, then the own cables.
class Slots {
 public:
  using Slot = std::uint32_t;

  Slots(const paths::PathModel& model, paths::Endpoints endpoints)
      : model_(model), first_cable_(model.arc_count() + model.switch_count()) {
    for (const paths::Endpoint& endpoint : endpoints) {
      ends_.push_back({model.leaf_of(endpoint.place), endpoint.place
                                                          ? model.route_to(*endpoint.place)
                                                          : paths::PathModel::Route()});
    }
  }

  Slot count() const { return first_cable_ + ends_.size(); }
  bool is_leaf(Slot slot) const { return slot >= model_.arc_count() && slot < first_cable_; }

  // Those of a round trip, as far as they are known. The result holds until the next call.
  std::span<const Slot> of(Pair pair) {
    const End& from = ends_[pair.src];
    const End& to = ends_[pair.dst];
    slots_.assign({first_cable_ + pair.src, first_cable_ + pair.dst});
    if (from.leaf != paths::kNoSwitch) {
      slots_.push_back(model_.arc_count() + from.leaf);
    }
    if (to.leaf != paths::kNoSwitch && to.leaf != from.leaf) {
      slots_.push_back(model_.arc_count() + to.leaf);
    }
    path_.clear();
    if (slots_.size() == 4 &&
        model_.trace(from.leaf, to.route, path_) == fabric::TraceEnd::kArrived &&
        model_.trace(to.leaf, from.route, path_) == fabric::TraceEnd::kArrived) {
      std::ranges::transform(path_, std::back_inserter(slots_), &paths::Exit::arc);
    }
    return slots_;
  }

 private:
  struct End {
    paths::SwitchId leaf = paths::kNoSwitch;
    paths::PathModel::Route route;
  };

  const paths::PathModel& model_;
  Slot first_cable_;
  std::vector<End> ends_;
  std::vector<Slot> slots_;
  std::vector<paths::Exit> path_;
};

}  // namespace

class Overview::Chooser {
 public:
  Chooser(const Overview& overview, Slots slots, std::size_t failing)
      : overview_(overview),
        slots_(std::move(slots)),
        one_in_((failing / kMostFailing) + 1),
        chosen_(overview.pairs_.size()) {}

  Focus run(std::span<const Sample> failures, Duration window) {
    const std::vector<Suspect> suspects = find_suspects(failures, window);
    focus_.concentrated = !suspects.empty();
    for (const Suspect& suspect : suspects) {
      if (suspect.pairs > 1) {
        choose(suspect.slot, SIZE_MAX, kMostChosen / 2);
      }
    }
    for (const Suspect& suspect : suspects) {
      choose(suspect.slot, suspect.pairs + kAlibis, kMostChosen);
    }
    std::ranges::sort(focus_.pairs);
    add_stand_ins();
    return std::move(focus_);
  }

 private:
  struct Suspect {
    Slots::Slot slot = 0;
    double failures = 0;
    std::size_t pairs = 0;
  };

  // Where pings fail all over, a fair share of the pairs tells as much as all of them.
  bool counts(Pair pair) const {
    return one_in_ == 1 ||
           mix(std::min(pair.src, pair.dst), std::max(pair.src, pair.dst)) % one_in_ == 0;
  }

  std::span<const std::uint32_t> crossers_of(Slots::Slot slot) const {
    const std::vector<std::uint32_t>& starts = overview_.starts_;
    return std::span(overview_.crossers_).subspan(starts[slot], starts[slot + 1] - starts[slot]);
  }

  // Takes the failing pairs, and returns the parts that they point at, the likeliest first.
  std::vector<Suspect> find_suspects(std::span<const Sample> failures, Duration window) {
    std::unordered_map<Slots::Slot, Suspect> all;
    for (const Sample& sample : failures) {
      const Pair pair{sample.src, sample.dst};
      if (!counts(pair)) {
        continue;
      }
      focus_.pairs.push_back(pair);
      const auto known = std::ranges::lower_bound(overview_.pairs_, pair);
      if (known != overview_.pairs_.end() && *known == pair) {
        chosen_[known - overview_.pairs_.begin()] = true;
      }
      for (const Slots::Slot slot : slots_.of(pair)) {
        Suspect& suspect = all.try_emplace(slot, Suspect{slot}).first->second;
        suspect.failures += sample.tally.lost + sample.tally.corrupt;
        ++suspect.pairs;
      }
    }
    std::vector<Suspect> suspects;
    const double pings = overview_.pings_per_second_ * to_seconds(window) / one_in_;
    for (const auto& [slot, suspect] : all) {
      const double by_chance =
          slots_.is_leaf(slot) ? kLeafLossByChance * pings * crossers_of(slot).size() : 0;
      if (suspect.failures >= kFewestFailures + by_chance) {
        suspects.push_back(suspect);
      }
    }
    std::ranges::sort(suspects, std::greater(), [](const Suspect& one) {
      return std::tie(one.failures, one.pairs, one.slot);
    });
    return suspects;
  }

  // Until `enough` of the slot's pairs are chosen, or `room` in all.
  void choose(Slots::Slot slot, std::size_t enough, std::size_t room) {
    const std::span<const std::uint32_t> crossers = crossers_of(slot);
    std::size_t had =
        std::ranges::count_if(crossers, [&](std::uint32_t id) { return chosen_[id]; });
    for (const std::uint32_t id : crossers) {
      if (had < enough && added_ < room && !chosen_[id] && counts(overview_.pairs_[id])) {
        chosen_[id] = true;
        focus_.pairs.push_back(overview_.pairs_[id]);
        ++had;
        ++added_;
      }
    }
  }

  void add_stand_ins() {
    const std::size_t each_for = (chosen_.size() / one_in_ / kStandIns) + 1;
    // A threshold rather than a remainder, since there may be a million to go through.
    const std::uint64_t highest = UINT64_MAX / each_for;
    for (std::size_t id = 0; id < chosen_.size(); ++id) {
      const Pair pair = overview_.pairs_[id];
      if (mix(~pair.src, pair.dst) <= highest && !chosen_[id] && counts(pair)) {
        focus_.stand_ins.push_back({pair, overview_.pings_per_second_ * each_for});
      }
    }
  }

  const Overview& overview_;
  Slots slots_;
  std::size_t one_in_;
  std::vector<bool> chosen_;
  std::size_t added_ = 0;
  Focus focus_;
};

void Overview::renew(const Group& group, std::span<const Sample> recent, Instant now) {
  std::vector<Pair> pairs;
  pairs.reserve(recent.size());
  std::ptrdiff_t own = 0;  // where the present source's pairs begin
  for (const Sample& sample : recent) {
    own = pairs.empty() || pairs.back().src != sample.src ? std::ssize(pairs) : own;
    const Pair pair{sample.src, sample.dst};
    pairs.insert(std::upper_bound(pairs.begin() + own, pairs.end(), pair), pair);
  }
  pair_count_ = pairs.size();
  // The index takes long to make, and the few pairs that are ordered come and go.
  constexpr std::size_t kMostUnindexed = 64;
  std::vector<Pair> changed;
  if (!starts_.empty()) {
    std::ranges::set_symmetric_difference(pairs, pairs_, std::back_inserter(changed));
  }
  if (starts_.empty() || changed.size() > kMostUnindexed) {
    pairs_ = std::move(pairs);
    crossers_ = std::vector<std::uint32_t>();
    starts_.clear();
  }
  source_count_ = count_sources(recent);
  pings_per_second_ = 1.0 * kPingsPerSecond * source_count_ / std::max<std::size_t>(pair_count_, 1);
  renewed_ = now;
  due_ = now + (is_large(group) ? kRestForEachPair * std::ssize(pairs_) : 0s);
}

void Overview::index(const paths::PathModel& model, paths::Endpoints endpoints) const {
  Slots slots(model, endpoints);
  starts_.assign(slots.count() + 2, 0);
  // Following the routes twice would cost more than this room does.
  std::deque<Slots::Slot> crossed;
  std::vector<std::uint8_t> counts;
  counts.reserve(pairs_.size());
  for (const Pair pair : pairs_) {
    const std::span<const Slots::Slot> own = slots.of(pair);
    counts.push_back(own.size());
    for (const Slots::Slot slot : own) {
      crossed.push_back(slot);
      ++starts_[slot + 2];
    }
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  crossers_.resize(starts_.back());
  auto next = crossed.begin();
  for (std::uint32_t id = 0; id < pairs_.size(); ++id) {
    for (int left = counts[id]; left > 0; --left) {
      crossers_[starts_[*next++ + 1]++] = id;
    }
  }
}

Focus Overview::focus(const paths::PathModel& model, paths::Endpoints endpoints,
                      std::span<const Sample> failures, Duration window) const {
  if (starts_.empty()) {
    index(model, endpoints);
  }
  return Chooser(*this, Slots(model, endpoints), failures.size()).run(failures, window);
}

}  // namespace ibmedic::cluster
