#include "lib/diagnosis/detect/loss/standing.hpp"

#include <cmath>
#include <map>
#include <set>

namespace ibmedic::diagnosis {
namespace {

using paths::EndpointId;

struct Count {
  double sent = 0;
  double lost = 0;
  double lost_otherwise = 0;  // by another kind of failing than the scope's
};

// A port's pings, by partner, without those to and from any cable that is suspected.
std::vector<Count> count_others(const Scope& scope, const Window& window, EndpointId port) {
  std::map<EndpointId, Count> partners;
  for (const paths::Pair pair :
       scope.probed.crossers(scope.probed.slot_of({paths::Part::Kind::kOwnCable, port}))) {
    std::vector<PingFailure> failures;
    scope.pings.add_failures(pair, window.from, failures);
    Count& count = partners[pair.src == port ? pair.dst : pair.src];
    for (const PingFailure& failure : failures) {
      (scope.has(failure) ? count.lost : count.lost_otherwise) += scope.failed(failure);
      count.sent += scope.failed(failure);
    }
    count.sent += scope.pings.answers(pair, window.from).estimate;
  }
  for (const auto* faults : {&window.found.faults, &window.found.suspected}) {
    for (const localise::Fault& fault : *faults) {
      if (fault.part.kind == paths::Part::Kind::kOwnCable) {
        partners.erase(fault.part.id);
      }
    }
  }
  std::vector<Count> counts;
  counts.reserve(partners.size());
  for (const auto& [partner, count] : partners) {
    counts.push_back(count);
  }
  return counts;
}

// The logarithm of the odds that these are lost at this rate, and not by chance.
double odds_of_loss(std::vector<Count> partners, double rate, double background) {
  const double chance = std::min(background, rate / 2);
  // Another bad cable costs a port many pings too, but all with one partner.
  std::ranges::sort(partners, std::greater(), &Count::lost);
  const bool stands_out = partners.size() > 1 && partners[0].lost > 2 * partners[1].lost &&
                          rate * partners[0].sent >= 0.5;
  double odds = 0;
  for (const Count& count : std::span(partners).subspan(stands_out ? 1 : 0)) {
    odds += (std::min(count.lost, 1 + (2 * rate * count.sent)) * std::log(rate / chance)) +
            ((count.sent - count.lost) * std::log1p(chance - rate));
  }
  return odds;
}

// The same of a cable's neighbours by name, at about its rate. A switch has at least two of them,
// so the second worst speaks for all.
std::optional<double> odds_of_neighbours(const Scope& scope, const Window& window,
                                         const localise::Fault& cable) {
  if (!scope.trusts_neighbours()) {
    return std::nullopt;
  }
  // The port that stands out is the unluckiest of its switch.
  const auto odds_of = [&](std::vector<Count> partners) {
    return odds_of_loss(std::move(partners), 0.6 * cable.rate, window.found.background);
  };
  std::vector<double> odds;
  for (const EndpointId other : scope.group().members[cable.part.id].neighbours) {
    std::vector<Count> partners = count_others(scope, window, other);
    if (std::ranges::any_of(partners, [](const Count& one) { return one.sent > 0; })) {
      const double at_least = odds_of(partners);
      // What a congested neighbour loses is no proof against the switch, nor for it.
      for (Count& partner : partners) {
        partner.lost += partner.lost_otherwise;
      }
      odds.push_back(std::max(at_least, std::min(odds_of(std::move(partners)), 0.0)));
    }
  }
  std::ranges::sort(odds, std::greater());
  return odds.size() < 2 ? std::nullopt : std::optional(odds[1]);
}

// The near pairs that can speak for the cable. Of those next by name, two may be on another leaf,
// so the two that have lost most do not count.
Count count_near(const Scope& scope, const Window& window, const localise::Fault& cable,
                 const std::function<bool(paths::Pair)>& is_explained, bool& any) {
  const EndpointId port = cable.part.id;
  const std::vector<EndpointId> ports = near_ports(scope, port);
  std::map<EndpointId, Count> near;
  for (const EndpointId other : ports) {
    if (scope.pings.is_current({port, other}, scope.inputs.now) ||
        scope.pings.is_current({other, port}, scope.inputs.now)) {
      near[other];
    }
  }
  for (const std::size_t index : cable.crosses) {
    const localise::PairCount& count = window.counts[index];
    // One that has fallen silent since still speaks for the time of the window.
    if (const EndpointId other = count.src == port ? count.dst : count.src;
        count.sent > 0 && std::ranges::count(ports, other) > 0) {
      near[other].sent += static_cast<double>(count.sent);
      near[other].lost += static_cast<double>(count.lost);
    }
  }
  std::vector<Count> counts;
  for (const auto& [other, count] : near) {
    if (count.lost == 0 || !is_explained({port, other})) {
      counts.push_back(count);
    }
  }
  if (!scope.group().endpoints[port].place && counts.size() > 1) {
    std::ranges::sort(counts, {},
                      [](const Count& one) { return one.lost / std::max(one.sent, 1.0); });
    counts.resize(std::max<std::size_t>(counts.size() - 2, 1));
  }
  any = !counts.empty();
  Count sum;
  for (const Count& count : counts) {
    sum = {sum.sent + count.sent, sum.lost + count.lost};
  }
  return sum;
}

// Even shares put the losses of flows that are yet to be traced on whatever no traced flow clears,
// such as a link that the routers have given up.
bool awaits_traces(const Scope& scope, const Window& window, const localise::Fault& fault) {
  const auto awaits = [&](EndpointId id) {
    const auto paths = scope.pings.port(id).paths.all();
    const paths::SwitchId leaf = scope.leaf_of(id);
    return !paths.empty() && paths.front().exact &&
           fault.part != paths::Part{paths::Part::Kind::kSwitch, leaf};
  };
  std::uint64_t untraced = 0;
  std::uint64_t all = 0;
  for (const std::size_t index : fault.explains) {
    const localise::PairCount& count = window.counts[index];
    untraced += count.path.empty() && awaits(count.src) && awaits(count.dst) ? count.lost : 0;
    all += count.lost;
  }
  return window.found.by_tables && 2 * untraced > all;
}

}  // namespace

std::vector<EndpointId> near_ports(const Scope& scope, EndpointId port) {
  const Group& group = scope.group();
  const paths::SwitchId leaf = scope.leaf_of(port);
  std::vector<EndpointId> ports = group.members[port].neighbours;
  for (EndpointId other = 0; leaf != paths::kNoSwitch && other < group.endpoints.size(); ++other) {
    if (other != port && scope.leaf_of(other) == leaf) {
      ports.push_back(other);
    }
  }
  return ports;
}

Standing judge_own_cable(const Scope& scope, const Window& window, const localise::Fault& cable,
                         double known_rate, const std::function<bool(paths::Pair)>& is_explained) {
  // Logarithms of the odds that near pairs lose at the cable's rate, against chance.
  constexpr double kToDrain = 7;
  constexpr double kToWarn = 0.1;
  constexpr double kToShare = 4;
  const bool drains = cable.rate >= 0.008;
  const double to_clear = drains ? -9 : -6;
  if (2 * cable.errors >= cable.lost) {
    return Standing::kProved;
  }
  const std::optional<double> shared = odds_of_neighbours(scope, window, cable);
  if (shared > kToShare) {
    return Standing::kShared;
  }
  bool any = false;
  const Count near = count_near(scope, window, cable, is_explained, any);
  const double rate = std::min(cable.rate, 0.9);
  const double chance = std::min(std::max(window.found.background, known_rate), rate / 3);
  const double odds =
      (near.lost * std::log(rate / chance)) + ((near.sent - near.lost) * std::log1p(chance - rate));
  if (!any || odds >= (drains ? kToDrain : kToWarn) ||
      (!drains && window.found.by_tables && odds > to_clear)) {
    return shared > (drains ? -kToShare : 0) ? Standing::kOpen : Standing::kProved;
  }
  return odds <= to_clear ? Standing::kBeyondLeaf : Standing::kOpen;
}

Standing judge_shared_part(const Scope& scope, const Window& window, const localise::Fault& fault) {
  // Among few pairs, two bad cables look like a switch until the pair that avoids both stands out.
  constexpr std::size_t kFewPairs = 8;
  constexpr double kLossesOfEach = 8;
  if ((fault.part.kind == paths::Part::Kind::kTrunk ||
       fault.part.kind == paths::Part::Kind::kSwitch) &&
      awaits_traces(scope, window, fault)) {
    return Standing::kOpen;
  }
  std::map<std::pair<EndpointId, EndpointId>, Count> pairs;
  std::set<std::pair<EndpointId, EndpointId>> ways;  // each may have several flows
  std::uint64_t lost_locally = 0;
  for (const std::size_t index : fault.crosses) {
    const localise::PairCount& count = window.counts[index];
    lost_locally += scope.leaf_of(count.src) == scope.leaf_of(count.dst) ? count.lost : 0;
    if (ways.size() <= 2 * kFewPairs) {
      ways.emplace(count.src, count.dst);
      Count& pair = pairs[std::minmax(count.src, count.dst)];
      pair = {pair.sent + static_cast<double>(count.sent),
              pair.lost + static_cast<double>(count.lost)};
    }
  }
  const auto is_spared = [&](const auto& pair) {
    return pair.second.lost < std::max(fault.rate * pair.second.sent, kLossesOfEach) / 4;
  };
  if (fault.part.kind != paths::Part::Kind::kPair && !fault.total && ways.size() <= 2 * kFewPairs &&
      std::ranges::any_of(pairs, is_spared)) {
    return Standing::kOpen;
  }
  // Only pings that stay within a leaf tell it from its uplinks.
  const bool lacks_local = fault.part.kind == paths::Part::Kind::kSwitch && lost_locally < 2 &&
                           std::ranges::any_of(
                               scope.probed.pairs(),
                               [&](paths::Pair pair) {
                                 return scope.leaf_of(pair.src) == fault.part.id &&
                                        scope.leaf_of(pair.dst) == fault.part.id;
                               });
  return lacks_local && fault.errors == 0 ? Standing::kOpen : Standing::kProved;
}

}  // namespace ibmedic::diagnosis
