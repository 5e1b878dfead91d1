#include "lib/diagnosis/localise/doubts.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace ibmedic::localise {
namespace {

using paths::EndpointId;
using paths::Part;

// By what factor a fault may lose more on some trials than on the rest: where the switches do not
// split traffic evenly, and where some tallies are older than the fault.
constexpr double kUnevenPaths = 1.5;
constexpr double kUnevenAges = 3;

paths::SwitchId leaf_of(const Window& window, EndpointId id) {
  return window.model.leaf_of(window.endpoints[id].place);
}

// Every probe of a port crosses its cable, so one pair that stays clean for long clears it.
bool has_alibi(const Window& window, const Blame& blame) {
  const double odds =
      (window.strictness.partial ? 4 : 9) + std::log(static_cast<double>(blame.exposures->size()));
  return std::ranges::any_of(*blame.exposures, [&](const Exposure& exposure) {
    const Trial& trial = window.trials[exposure.trial];
    return trial.lost == 0 && -trial.sent * std::log1p(-blame.fit.rate) > odds;
  });
}

// The first agent to report a dead uplink looks like a bad host beside those yet to report. So
// others must have lost probes to it, and probes must have been lost within its leaf.
bool lacks_witnesses(const Window& window, const Blame& blame) {
  const EndpointId port = blame.suspect.part.id;
  PairCount inward;
  PairCount local;
  for (const Exposure& exposure : *blame.exposures) {
    for (const std::uint32_t index : window.trials.tallies_of(exposure.trial)) {
      const PairCount& tally = window.tallies[index];
      if (tally.dst == port) {
        inward.sent += tally.sent;
        inward.lost += tally.lost;
      }
      if (leaf_of(window, port) != paths::kNoSwitch &&
          leaf_of(window, tally.src) == leaf_of(window, tally.dst)) {
        local.sent += tally.sent;
        local.lost += tally.lost;
      }
    }
  }
  return (inward.sent > 0 && inward.lost < 2) || (local.sent > 0 && local.lost < 2);
}

// Tallies of different ages make a bad leaf look like bad cables, each at a rate of its own.
bool may_be_its_leaf(const Window& window, const Explanation& explanation, const Blame& blame) {
  constexpr double kLongWindow = 1500;
  constexpr double kClearlyWorse = 10;
  const paths::SwitchId leaf = leaf_of(window, blame.suspect.part.id);
  double sent = 0;
  std::size_t neighbours = 0;
  for (const Exposure& exposure : *blame.exposures) {
    const Trial& trial = window.trials[exposure.trial];
    sent += trial.sent;
    const EndpointId peer = trial.a == blame.suspect.part.id ? trial.b : trial.a;
    if (leaf == paths::kNoSwitch || leaf_of(window, peer) != leaf) {
      continue;
    }
    ++neighbours;
    if (std::ranges::none_of(explanation.blames(), [&](const Blame& other) {
          return other.suspect.part == Part{.kind = Part::Kind::kOwnCable, .id = peer} &&
                 other.fit.rate * kClearlyWorse > blame.fit.rate;
        })) {
      return false;
    }
  }
  return neighbours > 0 && sent < kLongWindow;
}

}  // namespace

bool is_echo(const Window& window, const Explanation& explanation, std::size_t index) {
  if (window.priors.is_believed(explanation.blames()[index].suspect.part)) {
    return false;
  }
  Explanation others = explanation;
  Blame blame = others.remove(index);
  Survival least = others.survival();
  bool any = false;
  for (const Blame& greater : others.blames()) {
    if (greater.fit.lost < blame.fit.lost || !(greater.spread || window.strictness.partial)) {
      continue;
    }
    any = true;
    const double factor = window.strictness.partial ? kUnevenAges : kUnevenPaths;
    for (const Exposure& exposure : *greater.exposures) {
      const double spared = exposure.spared(greater.fit.rate);
      least[exposure.trial] *= std::max(1 - (factor * (1 - spared)), 0.0) / spared;
    }
  }
  if (!any) {
    return false;
  }
  for (const Exposure& exposure : *blame.exposures) {
    const Trial& trial = window.trials[exposure.trial];
    double& survival = least[exposure.trial];
    survival = std::min(std::max(1 - (trial.lost / trial.sent), survival),
                        others.survival()[exposure.trial]);
  }
  const bool counted = static_cast<double>(window.priors.errors(blame.suspect.part)) >=
                       std::max(blame.fit.lost / 2, 3.0);
  others.weigh(blame, least);
  return blame.worth() <= 0 && !counted;
}

bool is_unproven_own_cable(const Window& window, const Explanation& explanation,
                           const Blame& blame) {
  if (blame.suspect.part.kind != Part::Kind::kOwnCable) {
    return false;
  }
  return has_alibi(window, blame) ||
         (window.strictness.partial &&
          (lacks_witnesses(window, blame) || may_be_its_leaf(window, explanation, blame)));
}

}  // namespace ibmedic::localise
