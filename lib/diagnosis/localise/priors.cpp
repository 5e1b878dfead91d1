#include "lib/diagnosis/localise/priors.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>

namespace ibmedic::localise {
namespace {

using paths::Part;

// How much rarer each kind of suspect is taken to be than a host's cable. A trunk is three
// suspects: each direction, and both.
constexpr double kTrunk = 1;
constexpr double kSwitch = 1.5;
constexpr double kPair = 3;

constexpr std::uint64_t kStandsOut = 4;  // times the median of a switch's cables
constexpr double kMostForDamage = 5;
constexpr double kDamageSeconds = 600;

double log_count(std::size_t count) { return std::log(static_cast<double>(count) + 1); }

std::size_t count_trunks(const paths::PathModel& model) {
  std::size_t exits = 0;
  for (paths::SwitchId id = 0; id < model.switch_count(); ++id) {
    exits += model.exits(id).size();
  }
  return exits / 2;
}

// What a switch's cables gained, ascending.
std::vector<std::uint64_t> errors_at(const fabric::Node& node,
                                     const std::vector<std::uint64_t>& by_link) {
  std::vector<std::uint64_t> counts;
  for (const fabric::Port& port : node.ports) {
    if (port.link != fabric::kNoLink) {
      counts.push_back(by_link[port.link]);
    }
  }
  std::ranges::sort(counts);
  return counts;
}

}  // namespace

Priors::Priors(const paths::PathModel& model, paths::Endpoints endpoints, const Trials& trials,
               double evidence, const fabric::ErrorGrowth& errors, std::span<const Part> believed)
    : model_(model),
      endpoints_(endpoints),
      believed_(believed),
      cable_(evidence + log_count(std::max(endpoints.size(), count_trunks(model)))),
      switch_(evidence + log_count(model.switch_count()) + kSwitch),
      pair_(evidence + log_count(trials.size()) + kPair) {
  if (errors.links.size() != model.topology().links.size() || errors.links.empty()) {
    return;
  }
  for (const auto& directions : errors.links) {
    std::uint64_t sum = 0;
    for (const fabric::DirectionErrors& way : directions) {
      sum += way.damaged + way.retrained + way.bit_errors;
    }
    by_link_.push_back(sum);
    discards_.push_back(directions[0].discarded + directions[1].discarded);
    const auto count = static_cast<double>(directions[0].damaged + directions[1].damaged);
    damaged_.push_back(
        std::llround(count * kDamageSeconds / std::max(errors.seconds, kDamageSeconds)));
  }
  charge_switches();
  std::ranges::copy_if(by_link_, std::back_inserter(ranking_), [](auto sum) { return sum > 0; });
  std::ranges::sort(ranking_);
}

// One bad cable shows at two switches. A bad switch shows on a third of its cables or more, and
// then only a cable that stands out among them has errors of its own.
void Priors::charge_switches() {
  const std::vector<std::uint64_t> gained = by_link_;
  by_switch_.resize(model_.switch_count());
  for (paths::SwitchId id = 0; id < model_.switch_count(); ++id) {
    const fabric::Node& node = model_.topology().nodes[model_.node_of(id)];
    const std::vector<std::uint64_t> counts = errors_at(node, gained);
    const std::span erring(std::ranges::upper_bound(counts, 0U), counts.end());
    if (erring.size() < 3 || 3 * erring.size() < counts.size()) {
      continue;
    }
    by_switch_[id] = std::reduce(erring.begin(), erring.end());
    const std::uint64_t usual = counts[counts.size() / 4] == 0 ? 0 : counts[counts.size() / 2];
    for (const fabric::Port& port : node.ports) {
      if (port.link != fabric::kNoLink && gained[port.link] <= kStandsOut * usual) {
        by_link_[port.link] = damaged_[port.link] = 0;
      }
    }
  }
}

double Priors::cost(const Suspect& suspect) const {
  constexpr double kBelieved = 3;
  if (is_believed(suspect.part)) {
    return kBelieved;
  }
  switch (suspect.part.kind) {
    case Part::Kind::kOwnCable:
      return cable_;
    case Part::Kind::kTrunk:
      return cable_ + kTrunk;
    case Part::Kind::kSwitch:
      return switch_;
    default:
      return pair_;
  }
}

fabric::LinkId Priors::cable_of(const Part& part) const {
  if (part.kind == Part::Kind::kOwnCable) {
    const auto& place = endpoints_[part.id].place;
    return place ? model_.topology().port(*place).link : fabric::kNoLink;
  }
  return part.kind == Part::Kind::kTrunk ? part.id : fabric::kNoLink;
}

std::uint64_t Priors::errors(const Part& part) const {
  if (by_link_.empty()) {
    return 0;
  }
  if (part.kind == Part::Kind::kSwitch) {
    return by_switch_[part.id];
  }
  const fabric::LinkId link = cable_of(part);
  return link == fabric::kNoLink ? 0 : by_link_[link];
}

std::uint64_t Priors::discards(const Part& part) const {
  const fabric::LinkId link = cable_of(part);
  return link < discards_.size() ? discards_[link] : 0;
}

std::uint64_t Priors::damaged(const Part& part) const {
  const fabric::LinkId link = cable_of(part);
  return link < damaged_.size() ? damaged_[link] : 0;
}

double Priors::credit(const Part& part, double lost) const {
  const std::uint64_t count = errors(part);
  if (count == 0 || is_believed(part)) {
    return 0;
  }
  // A cable is one among those with as many errors, no longer one among all.
  double rarity = log_count(model_.switch_count()) + kSwitch;
  if (part.kind != Part::Kind::kSwitch) {
    const auto as_many = ranking_.end() - std::ranges::lower_bound(ranking_, count);
    rarity = log_count(by_link_.size()) - std::log(static_cast<double>(as_many));
    // Healthy cables damage a packet now and then, but seldom several in one window.
    rarity += std::clamp(static_cast<double>(damaged(part)) - 3, 0.0, kMostForDamage);
  }
  const double accounted = std::min(static_cast<double>(count) / std::max(lost, 1.0), 1.0);
  return std::max(rarity + 1 + (2 * std::log(accounted)), 0.0);
}

}  // namespace ibmedic::localise
