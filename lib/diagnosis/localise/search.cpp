#include "lib/diagnosis/localise/search.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "lib/diagnosis/localise/leads.hpp"

namespace ibmedic::localise {
namespace {

using paths::Part;

constexpr std::size_t kMostRivals = 600;
constexpr int kMostPasses = 4;
// A change must gain this much, or rounding would exchange equals for ever.
constexpr double kBetter = 0.05;
// A suspect this far short of its cost is still tried, as the other rates may give way to it.
constexpr double kNearMiss = 4;
// The most by which the costs of two kinds of part differ on usual fabrics.
constexpr double kCostSpread = 4;
// Up to this many trials and faults, each fault is also tried against several others at once.
constexpr std::size_t kFewTrials = 5000;
constexpr std::size_t kFewFaults = 12;

class Search {
 public:
  Search(const Crossings& crossings, const Priors& priors, const Strictness& strictness,
         const Benchmark& benchmark)
      : crossings_(crossings),
        priors_(priors),
        strictness_(strictness),
        benchmark_(benchmark),
        finder_(crossings, priors),
        patience_(std::clamp<std::size_t>(60'000 / (crossings.trials().size() + 1), 2, 40)) {}

  [[nodiscard]] Explanation run() const {
    Explanation best(crossings_, priors_, strictness_.background);
    grow(best, std::nullopt);
    for (int pass = 1; pass <= kMostPasses && !is_hopeless(best); ++pass) {
      bool changed = false;
      std::vector<Suspect> suspects;
      for (const Blame& blame : best.blames()) {
        suspects.push_back(blame.suspect);
      }
      for (const Suspect& suspect : suspects) {
        changed = reconsider(best, suspect, pass < kMostPasses) || changed;
      }
      if (!changed) {
        break;
      }
      grow(best, std::nullopt);
    }
    return best;
  }

 private:
  // Is given each fitted suspect, and says whether it was of use.
  using Consider = std::function<bool(Blame&&)>;

  [[nodiscard]] bool is_hopeless(const Explanation& explanation) const {
    return explanation.blames().size() > benchmark_.faults + 4 &&
           explanation.score() < benchmark_.score - 10 * strictness_.margin;
  }

  // Fits the suspects that may be worth `floor`, which `consider` may raise as it goes.
  void scan(const Explanation& explanation, const double& floor, const std::optional<Part>& banned,
            const Consider& consider) const {
    const Leads leads = finder_.find(explanation.survival(), floor);
    std::vector<bool> spread_over(crossings_.trials().size());
    std::map<Suspect, bool> tried;
    for (const Blame& blame : explanation.blames()) {
      tried[blame.suspect] = true;
      for (const Exposure& exposure : *blame.exposures) {
        spread_over[exposure.trial] = spread_over[exposure.trial] || !exposure.certain();
      }
    }
    const auto is_useful = [&](const Suspect& suspect) {
      const Part& part = suspect.part;
      // Where a hash picks the path, a pair may send everything over a part that others avoid.
      if (part == banned || (part.kind == Part::Kind::kPair &&
                             spread_over[crossings_.trials().find(part.id, part.other)])) {
        return true;
      }
      const auto [entry, is_new] = tried.try_emplace(suspect);
      if (is_new) {
        entry->second = consider(explanation.weigh(suspect));
      }
      return entry->second;
    };
    for (const Lead& lead : leads.bounded) {
      if (lead.promise < floor) {
        break;
      }
      is_useful(lead.suspect);
    }
    for (const std::vector<Lead>& queue : leads.guessed) {
      std::size_t misses = 0;
      for (auto lead = queue.begin(); lead != queue.end() && misses < patience_; ++lead) {
        if (lead->promise >= floor) {
          misses = is_useful(lead->suspect) ? 0 : misses + 1;
        }
      }
    }
  }

  // Adds the best suspect for as long as that helps, up to `most` faults.
  void grow(Explanation& explanation, const std::optional<Part>& banned,
            std::size_t most = kMostFaults) const {
    // The first fault is sought against the least background: a fitted one could swallow it.
    Explanation next = explanation;
    explanation.settle();
    double score = explanation.score();
    for (std::size_t round = 0; round < 2 * most; ++round) {
      if (next.blames().size() >= most || is_hopeless(next)) {
        return;
      }
      std::optional<Blame> best;
      double floor = -kNearMiss;
      scan(next, floor, banned, [&](Blame&& blame) {
        if (blame.worth() <= floor) {
          return false;
        }
        floor = blame.worth() + 1e-3;
        best = std::move(blame);
        return true;
      });
      if (best) {
        next.add(std::move(*best));
        next.settle();
      }
      if (const double reached = best ? next.score() : score; reached > score + kBetter) {
        score = reached;
        explanation = next;
      } else if (round == 0 && best) {
        next = explanation;
      } else {
        return;
      }
    }
  }

  [[nodiscard]] bool is_rival(const Blame& blame, const Blame& other) const {
    const double lost = blame.fit.lost;
    const auto errors = [&](const Blame& of) {
      return static_cast<double>(priors_.errors(of.suspect.part));
    };
    if (errors(blame) >= lost / 2 && errors(other) < lost / 4) {
      return false;
    }
    // That one kind of part fails more often than another clears none of them.
    const Part::Kind kind = other.suspect.part.kind;
    const bool vague = kind == Part::Kind::kPair || kind == Part::Kind::kFabric;
    const double dearer = vague ? 0 : std::max(other.cost - blame.cost, 0.0);
    const bool drains = blame.suspect.part.kind == Part::Kind::kOwnCable;
    const double margin = strictness_.margin - (drains ? 0 : strictness_.leniency);
    return other.worth() + dearer >= blame.worth() - margin;
  }

  [[nodiscard]] double lost_among(const Blame& blame, const std::vector<bool>& trials) const {
    double lost = 0;
    for (const Exposure& exposure : *blame.exposures) {
      lost += trials[exposure.trial] ? crossings_.trials()[exposure.trial].lost : 0;
    }
    return lost;
  }

  static bool adopt(Explanation& current, Explanation&& other) {
    if (other.score() <= current.score() + kBetter) {
      return false;
    }
    current = std::move(other);
    return true;
  }

  // Takes a fault out and looks for what else would do. True where something did better.
  bool reconsider(Explanation& current, const Suspect& suspect, bool may_change) const {
    const auto found = std::ranges::find(current.blames(), suspect, &Blame::suspect);
    if (found == current.blames().end()) {
      return false;
    }
    const std::size_t index = found - current.blames().begin();
    Explanation without = current;
    Blame blame = without.remove(index);
    without.weigh(blame, without.survival());
    std::vector<bool> its_trials(crossings_.trials().size());
    for (const Exposure& exposure : *blame.exposures) {
      its_trials[exposure.trial] = true;
    }

    std::vector<Rival> rivals;
    std::optional<Blame> better;
    // A trunk that is blamed twice costs less each time, which does not set it apart from its
    // equals.
    const double rebate = blame.spread ? priors_.cost(suspect) - blame.cost : 0;
    const double floor = blame.worth() - rebate - strictness_.margin - kCostSpread;
    scan(without, floor, std::nullopt, [&](Blame&& other) {
      if (other.suspect == suspect) {
        return true;
      }
      if (other.worth() < floor || rivals.size() == kMostRivals ||
          lost_among(other, its_trials) < blame.fit.lost / 2) {
        return false;
      }
      const bool close = is_rival(blame, other);
      if (close) {
        rivals.push_back({.suspect = other.suspect, .worth = other.worth()});
      }
      if (other.worth() > (better ? *better : blame).worth() + kBetter) {
        better = std::move(other);
      }
      return close;
    });
    if (better && may_change) {
      Explanation exchanged = without;
      exchanged.add(std::move(*better));
      exchanged.settle();
      if (adopt(current, std::move(exchanged))) {
        return true;
      }
    }

    const bool small = crossings_.trials().size() <= kFewTrials;
    if (current.blames().size() <= kFewFaults) {
      if (small || suspect.part.kind == Part::Kind::kFabric) {
        grow(without, suspect.part, small ? kMostFaults : 2 * kFewFaults);
      } else {
        without.settle();
      }
      if (may_change && adopt(current, Explanation(without))) {
        return true;
      }
      if (const double gap = current.score() - without.score(); gap <= strictness_.margin) {
        for (const Blame& other : without.blames()) {
          if (!current.blames(other.suspect.part) && lost_among(other, its_trials) > 0 &&
              priors_.errors(other.suspect.part) * 2 >= priors_.errors(suspect.part)) {
            rivals.push_back({.suspect = other.suspect, .worth = blame.worth() - gap});
          }
        }
      }
    }
    std::ranges::sort(rivals, std::greater(), &Rival::worth);
    current.set_rivals(index, std::move(rivals));
    return false;
  }

  const Crossings& crossings_;
  const Priors& priors_;
  const Strictness& strictness_;
  Benchmark benchmark_;
  LeadFinder finder_;
  std::size_t patience_;  // how many useless suspects in a row end a queue of guesses
};

}  // namespace

Explanation search(const Crossings& crossings, const Priors& priors, const Strictness& strictness,
                   const Benchmark& benchmark) {
  return Search(crossings, priors, strictness, benchmark).run();
}

}  // namespace ibmedic::localise
