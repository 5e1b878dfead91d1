#include "lib/diagnosis/localise/trials.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace ibmedic::localise {

Trials::Trials(std::span<const PairCount> tallies) {
  std::vector<std::tuple<std::uint64_t, std::uint8_t, std::uint32_t>> by_pair;
  by_pair.reserve(tallies.size());
  for (std::uint32_t index = 0; index < tallies.size(); ++index) {
    const PairCount& tally = tallies[index];
    if (tally.sent > 0 && tally.src != tally.dst) {
      const auto [a, b] = std::minmax(tally.src, tally.dst);
      by_pair.emplace_back((std::uint64_t{a} << 32U) | b, tally.flow, index);
    }
  }
  std::ranges::sort(by_pair);
  for (const auto& [pair, flow, index] : by_pair) {
    const PairCount& tally = tallies[index];
    const auto [a, b] = std::minmax(tally.src, tally.dst);
    if (trials_.empty() || trials_.back().a != a || trials_.back().b != b ||
        tallies[tallies_.back()].flow != flow) {
      trials_.push_back({.a = a, .b = b, .path = tally.path});
      starts_.push_back(tallies_.size());
    }
    if (tally.path.empty()) {
      trials_.back().path = {};
    }
    trials_.back().sent += static_cast<double>(tally.sent);
    trials_.back().lost += static_cast<double>(std::min(tally.lost, tally.sent));
    tallies_.push_back(index);
  }
  starts_.push_back(tallies_.size());
  for (TrialId id = 0; id < size(); ++id) {
    if (trials_[id].lost > 0) {
      lossy_.push_back(id);
    }
  }
}

bool Trials::has_paths() const {
  return std::ranges::any_of(trials_, [](const Trial& trial) { return !trial.path.empty(); });
}

TrialId Trials::find(paths::EndpointId a, paths::EndpointId b) const {
  const auto ends = [](const Trial& trial) { return std::pair(trial.a, trial.b); };
  return std::ranges::lower_bound(trials_, std::pair(a, b), {}, ends) - trials_.begin();
}

}  // namespace ibmedic::localise
