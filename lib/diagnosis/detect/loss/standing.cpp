#include "lib/diagnosis/detect/loss/standing.hpp"

#include <cmath>
#include <map>

namespace ibmedic::diagnosis {
namespace {

using paths::EndpointId;

struct Count {
  double sent = 0;
  double lost = 0;
};

bool neighbours_suffer(const Scope& scope, const Window& window, EndpointId port) {
  // Among fewer, one more bad cable costs every host a good share of its pings.
  constexpr std::size_t kFewestPorts = 8;
  const std::vector<EndpointId>& neighbours = scope.group().members[port].neighbours;
  if (scope.group().members.size() < kFewestPorts || neighbours.empty()) {
    return false;
  }
  struct Losses {
    std::uint64_t pings = 0;
    std::set<EndpointId> partners;
  };
  std::map<EndpointId, Losses> losses;
  for (const PingFailure& failure : window.failures) {
    const auto [src, dst] = failure.pair;
    for (const auto& [end, partner] : {std::pair(src, dst), std::pair(dst, src)}) {
      if (end == port || (partner != port && std::ranges::count(neighbours, end) > 0)) {
        losses[end].pings += scope.failed(failure);
        losses[end].partners.insert(partner);
      }
    }
  }
  // Another bad cable costs them many pings too, but all with one partner.
  const Losses own = losses[port];
  const auto suffer = std::ranges::count_if(neighbours, [&](EndpointId id) {
    return 3 * losses[id].pings >= own.pings &&
           4 * losses[id].partners.size() >= own.partners.size();
  });
  return suffer >= 2;
}

// The near pairs that can speak for the cable. Of those next by name, two may be on another leaf,
// so the two that have lost most do not count.
Count count_near(const Scope& scope, const Window& window, const localise::Fault& cable,
                 const std::function<bool(paths::Pair)>& is_explained, bool& any) {
  const EndpointId port = cable.part.id;
  std::map<EndpointId, Count> near;
  for (const EndpointId other : near_ports(scope, port)) {
    if (scope.pings.is_current({port, other}, scope.inputs.now) ||
        scope.pings.is_current({other, port}, scope.inputs.now)) {
      near[other];
    }
  }
  for (const std::size_t index : cable.crosses) {
    const localise::PairCount& count = window.counts[index];
    if (const auto other = near.find(count.src == port ? count.dst : count.src);
        other != near.end()) {
      other->second.sent += static_cast<double>(count.sent);
      other->second.lost += static_cast<double>(count.lost);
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

}  // namespace

std::vector<EndpointId> near_ports(const Scope& scope, EndpointId port) {
  const Group& group = scope.group();
  const paths::SwitchId leaf = scope.model().leaf_of(group.endpoints[port].place);
  std::vector<EndpointId> ports = group.members[port].neighbours;
  for (EndpointId other = 0; leaf != paths::kNoSwitch && other < group.endpoints.size(); ++other) {
    if (other != port && scope.model().leaf_of(group.endpoints[other].place) == leaf) {
      ports.push_back(other);
    }
  }
  return ports;
}

Standing judge_own_cable(const Scope& scope, const Window& window, const localise::Fault& cable,
                         const std::function<bool(paths::Pair)>& is_explained) {
  // Logarithms of the odds that near pairs lose at the cable's rate, against chance.
  constexpr double kToDrain = 7;
  constexpr double kToWarn = 0.1;
  const bool drains = cable.rate >= 0.008;
  const double to_clear = drains ? -9 : -6;
  if (2 * cable.errors >= cable.lost) {
    return Standing::kProved;
  }
  if (!scope.corrupt() && neighbours_suffer(scope, window, cable.part.id)) {
    return Standing::kShared;
  }
  bool any = false;
  const Count near = count_near(scope, window, cable, is_explained, any);
  const double rate = std::min(cable.rate, 0.9);
  const double chance = std::min(window.found.background, rate / 3);
  const double odds =
      (near.lost * std::log(rate / chance)) + ((near.sent - near.lost) * std::log1p(chance - rate));
  if (!any || odds >= (drains ? kToDrain : kToWarn) ||
      (!drains && window.found.by_tables && odds > to_clear)) {
    return Standing::kProved;
  }
  return odds <= to_clear ? Standing::kBeyondLeaf : Standing::kOpen;
}

Standing judge_shared_part(const Scope& scope, const Window& window, const localise::Fault& fault) {
  // Among few pairs, two bad cables look like a switch until the pair that avoids both stands out.
  constexpr std::size_t kFewPairs = 8;
  constexpr double kLossesOfEach = 8;
  std::map<std::pair<EndpointId, EndpointId>, Count> pairs;
  std::uint64_t lost_locally = 0;
  bool has_local = false;
  for (const std::size_t index : fault.crosses) {
    const localise::PairCount& count = window.counts[index];
    const auto leaf_of = [&](EndpointId id) {
      return scope.model().leaf_of(scope.group().endpoints[id].place);
    };
    const bool is_local = leaf_of(count.src) == leaf_of(count.dst);
    has_local = has_local || is_local;
    lost_locally += is_local ? count.lost : 0;
    if (fault.crosses.size() <= 2 * kFewPairs) {
      Count& pair = pairs[std::minmax(count.src, count.dst)];
      pair = {pair.sent + static_cast<double>(count.sent),
              pair.lost + static_cast<double>(count.lost)};
    }
  }
  const auto is_spared = [&](const auto& pair) {
    return pair.second.lost < std::max(fault.rate * pair.second.sent, kLossesOfEach) / 4;
  };
  if (fault.part.kind != paths::Part::Kind::kPair && !fault.total &&
      std::ranges::any_of(pairs, is_spared)) {
    return Standing::kOpen;
  }
  // Only pings that stay within a leaf tell it from its uplinks.
  const bool lacks_local =
      fault.part.kind == paths::Part::Kind::kSwitch && has_local && lost_locally < 2;
  return lacks_local && fault.errors == 0 ? Standing::kOpen : Standing::kProved;
}

}  // namespace ibmedic::diagnosis
