#include "lib/diagnosis/detect/loss/onset.hpp"

#include <cmath>

namespace ibmedic::diagnosis {
namespace {

constexpr double kFewest = 3;

// The logarithm of the odds that a count is of more than the expected one; 0 where it is less.
double excess_odds(double count, double expected) {
  return count > expected ? (count * std::log(count / expected)) - count + expected : 0;
}

// A ping is counted at its deadline, so that is as far as the agents have come.
double seconds_since(const Scope& scope, const PingFailure& failure) {
  return to_seconds(std::max(scope.inputs.now - kLossDeadline, failure.last + 250ms) -
                    failure.first);
}

}  // namespace

Onset find_onset(const Scope& scope, std::vector<PingFailure> failures) {
  constexpr double kLeastChance = 1e-4;
  constexpr double kMostChance = 2e-3;
  const ProbedPairs& probed = scope.probed;
  double total = 0;
  for (const PingFailure& failure : failures) {
    total += scope.failed(failure);
  }
  if (total < kFewest || probed.pairs().empty()) {
    return {};
  }
  std::ranges::sort(failures, std::greater(), &PingFailure::first);
  // In a small group one bad cable would pass for the background.
  const double pings =
      probed.pings_per_second() * probed.pairs().size() * seconds_since(scope, failures.back());
  const double chance = scope.corrupt()     ? kLeastChance / 100
                        : probed.is_large() ? std::clamp(total / pings, kLeastChance, kMostChance)
                                            : kLeastChance;
  Onset best;
  std::vector<float> counts(probed.slot_count());
  std::vector<ProbedPairs::Slot> slots;
  for (const PingFailure& failure : failures) {
    const double expected = chance * probed.pings_per_second() * seconds_since(scope, failure);
    // Counting a slot's crossers would overwrite the span.
    const auto crossed = probed.slots_of(failure.pair);
    slots.assign(crossed.begin(), crossed.end());
    for (const ProbedPairs::Slot slot : slots) {
      counts[slot] += scope.failed(failure);
      if (counts[slot] >= kFewest) {
        const double odds = excess_odds(
            counts[slot], expected * std::max<std::size_t>(probed.crosser_count(slot), 1));
        best = odds > best.odds ? Onset{failure.first, odds, probed.part_of(slot)} : best;
      }
    }
  }
  // One of so many parts is bound to be unlucky.
  best.odds -= std::log(probed.slot_count());
  return best;
}

Onset find_rise(const Scope& scope, std::vector<PingFailure> failures, double expected) {
  std::ranges::sort(failures, std::greater(), &PingFailure::first);
  Onset best;
  double count = 0;
  for (const PingFailure& failure : failures) {
    count += scope.failed(failure);
    const double odds = excess_odds(count, expected * seconds_since(scope, failure));
    best = odds > best.odds ? Onset{failure.first, odds} : best;
  }
  return best;
}

}  // namespace ibmedic::diagnosis
