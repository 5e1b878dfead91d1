#include "lib/diagnosis/localise/leads.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>

#include "lib/diagnosis/localise/spreader.hpp"

namespace ibmedic::localise {
namespace {

using paths::Part;

constexpr double kTiny = 1e-12;

// Sums over the trials that cross a part, each weighted by how much of it does.
struct Load {
  double pull = 0;      // the likelihood's slope at rate 0, from the lost probes
  double returned = 0;  // the same from the returned ones, which is their number
  double excess = 0;    // probes lost beyond the expected
  double variance = 0;  // of that

  Load& operator+=(const Load& other) {
    pull += other.pull;
    returned += other.returned;
    excess += other.excess;
    variance += other.variance;
    return *this;
  }
  Load operator/(double parts) const {
    return {pull / parts, returned / parts, excess / parts, variance / parts};
  }
  bool operator==(const Load&) const = default;
};

struct Sums {
  Load load;
  double lost = 0;
  double surprise = 0;  // what a perfect explanation of its trials would gain
  bool spread = false;

  Sums& operator+=(const Sums& other) {
    load += other.load;
    lost += other.lost;
    surprise += other.surprise;
    spread = spread || other.spread;
    return *this;
  }
};

double pull_of(const Trial& trial, double survival) {
  return trial.lost * survival / std::max(1 - survival, kTiny);
}

double surprise_of(const Trial& trial, double survival) {
  const double seen = 1 - (trial.lost / trial.sent);
  return seen < survival ? log_likelihood(trial, seen) - log_likelihood(trial, survival) : 0;
}

// By Jensen's inequality, a rate p gains at most lost * ln(1 + p * pull / lost) - p * returned.
double most_gain(const Sums& sums) {
  const double pull = sums.load.pull;
  const double returned = std::max(sums.load.returned, kTiny);
  if (pull <= returned) {
    return 0;
  }
  const double rate = std::min(sums.lost * ((1 / returned) - (1 / pull)), kMostStretch);
  return std::min((sums.lost * std::log1p(rate * pull / sums.lost)) - (rate * returned),
                  sums.surprise);
}

// Of probes that all return, where `survival` is expected.
Load clean_load(double sent, double survival) {
  const double expected = sent * (1 - survival);
  return {.returned = sent, .excess = -expected, .variance = expected * survival};
}

// Spreading takes most of a search's time on a large fabric. Most trials lose nothing and cross no
// fault, so they are spread once, as `sent`, and here only what the others differ by.
void add_spread_loads(const Crossings& crossings, const Survival& survival,
                      const std::vector<double>& sent, std::vector<Sums>& slots) {
  constexpr double kRounding = 1e-9;
  const double usual = std::ranges::max(survival);
  std::vector<Load> differences;
  Sums all{.spread = true};
  for (const Crossings::Bundle& bundle : crossings.bundles()) {
    Load& load = differences.emplace_back();
    for (const TrialId id : bundle.trials) {
      const Trial& trial = crossings.trials()[id];
      if (trial.lost > 0 || usual - survival[id] > kRounding) {
        load += clean_load(trial.sent, survival[id]);
        load += clean_load(-trial.sent, usual);
        load +=
            {.pull = pull_of(trial, survival[id]), .returned = -trial.lost, .excess = trial.lost};
        all.lost += trial.lost;
        all.surprise += trial.lost > 0 ? surprise_of(trial, survival[id]) : 0;
      }
    }
  }
  const std::vector<Load> loads = Spreader(crossings).spread(differences);
  for (std::size_t slot = 0; slot < loads.size(); ++slot) {
    if (sent[slot] > 0) {
      all.load = clean_load(sent[slot], usual) += loads[slot];
      all.load.returned = all.load.returned > kRounding * sent[slot] ? all.load.returned : 0;
      all.load.variance = std::max(all.load.variance, 0.0);
      slots[slot] += all;
    }
  }
}

// Collects leads, and sorts them into their queues.
class Sorter {
 public:
  Sorter(const paths::PathModel& model, const Priors& priors, double floor)
      : model_(model), priors_(priors), floor_(floor) {}

  void offer(const Suspect& suspect, const Sums& sums) {
    if (sums.load.pull <= sums.load.returned) {
      return;
    }
    const double credit = priors_.credit(suspect.part, 0);
    Lead lead{.suspect = suspect, .promise = most_gain(sums) + credit - priors_.cost(suspect)};
    if (lead.promise < floor_) {
      return;
    }
    if (!sums.spread) {
      lead.rank = lead.promise;
      leads_.bounded.push_back(lead);
      return;
    }
    const Load& load = sums.load;
    const auto [near, far] = tiers_of(suspect);
    const bool both = suspect.direction == Direction::kBoth;
    lead.rank = (load.pull * std::log(load.pull / std::max(load.returned, kTiny))) - load.pull +
                load.returned;
    queues_[{near, far, both, Order::kRatio}].push_back(lead);
    lead.rank = load.excess / std::sqrt(load.variance + kTiny);
    queues_[{near, far, both, Order::kExcess}].push_back(lead);
    if (credit > 0) {
      lead.rank = static_cast<double>(priors_.errors(suspect.part));
      counted_.push_back(lead);
    }
  }

  Leads finish() {
    const auto sort = [](std::vector<Lead>& leads) {
      std::ranges::sort(leads, std::greater(), &Lead::rank);
    };
    // Every part with errors is fitted, up to a number that only a fabric full of them reaches.
    constexpr std::size_t kMostCounted = 64;
    sort(counted_);
    for (Lead lead : std::span(counted_).first(std::min(counted_.size(), kMostCounted))) {
      lead.rank = lead.promise;
      leads_.bounded.push_back(lead);
    }
    sort(leads_.bounded);
    for (auto& [key, queue] : queues_) {
      sort(queue);
      leads_.guessed.push_back(std::move(queue));
    }
    return std::move(leads_);
  }

 private:
  // The ratio finds a fault among clean trials, the excess one among those that lose anyway.
  enum class Order : std::uint8_t { kRatio, kExcess };

  [[nodiscard]] std::pair<int, int> tiers_of(const Suspect& suspect) const {
    constexpr int kTop = 3;
    const auto tier = [&](paths::SwitchId id) { return std::min<int>(model_.tier_of(id), kTop); };
    if (suspect.part.kind == Part::Kind::kSwitch) {
      return {-1, tier(suspect.part.id)};
    }
    const paths::ArcId arc = paths::arc_of(suspect.part.id, 0);
    return std::minmax({tier(model_.tail_of(arc)), tier(model_.head_of(arc))});
  }

  const paths::PathModel& model_;
  const Priors& priors_;
  double floor_;
  Leads leads_;
  std::vector<Lead> counted_;
  std::map<std::tuple<int, int, bool, Order>, std::vector<Lead>> queues_;
};

}  // namespace

LeadFinder::LeadFinder(const Crossings& crossings, const Priors& priors)
    : crossings_(crossings), priors_(priors), returned_(crossings.slot_count()) {
  const Trials& trials = crossings.trials();
  for (TrialId id = 0; id < trials.size(); ++id) {
    for (const Crossings::Slot slot : crossings.slots_of(id)) {
      returned_[slot] += trials[id].sent - trials[id].lost;
    }
  }
  std::vector<double> sent;
  for (const Crossings::Bundle& bundle : crossings.bundles()) {
    sent.push_back(std::transform_reduce(bundle.trials.begin(), bundle.trials.end(), 0.0,
                                         std::plus(), [&](TrialId id) { return trials[id].sent; }));
  }
  spread_sent_ = Spreader(crossings).spread(sent);
}

Leads LeadFinder::find(const Survival& survival, double floor) const {
  const paths::PathModel& model = crossings_.model();
  const Trials& trials = crossings_.trials();
  Sorter sorter(model, priors_, floor);
  std::vector<Sums> slots(crossings_.slot_count());
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    slots[slot].load.returned = returned_[slot];
  }
  Sums everything;
  for (TrialId id = 0; id < trials.size(); ++id) {
    everything.load.returned += trials[id].sent - trials[id].lost;
  }
  for (const TrialId id : trials.lossy()) {
    const Trial& trial = trials[id];
    Sums sums{.load = {.pull = pull_of(trial, survival[id])},
              .lost = trial.lost,
              .surprise = surprise_of(trial, survival[id])};
    for (const Crossings::Slot slot : crossings_.slots_of(id)) {
      slots[slot] += sums;
    }
    everything += sums;
    sums.load.returned = trial.sent - trial.lost;
    sorter.offer({.part = {.kind = Part::Kind::kPair, .id = trial.a, .other = trial.b}}, sums);
  }
  if (!crossings_.bundles().empty()) {
    add_spread_loads(crossings_, survival, spread_sent_, slots);
  }

  sorter.offer({.part = {.kind = Part::Kind::kFabric}}, everything);
  for (paths::EndpointId id = 0; crossings_.cable_slot(id) < slots.size(); ++id) {
    sorter.offer({.part = {.kind = Part::Kind::kOwnCable, .id = id}},
                 slots[crossings_.cable_slot(id)]);
  }
  for (paths::SwitchId id = 0; id < model.switch_count(); ++id) {
    sorter.offer({.part = {.kind = Part::Kind::kSwitch, .id = id}},
                 slots[crossings_.switch_slot(id)]);
  }
  for (paths::ArcId arc = 0; arc < model.arc_count(); arc += 2) {
    const Part trunk{.kind = Part::Kind::kTrunk, .id = paths::link_of(arc)};
    Sums both = slots[arc];
    both += slots[arc + 1];
    sorter.offer({.part = trunk, .direction = Direction::kBoth}, both);
    sorter.offer({.part = trunk, .direction = Direction::kFromFirstEnd}, slots[arc]);
    sorter.offer({.part = trunk, .direction = Direction::kFromSecondEnd}, slots[arc + 1]);
  }
  return sorter.finish();
}

}  // namespace ibmedic::localise
