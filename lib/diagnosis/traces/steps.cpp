#include "lib/diagnosis/traces/steps.hpp"

#include <algorithm>

namespace ibmedic::traces {

using diagnosis::FlowPath;
using diagnosis::kSilentHop;
using diagnosis::PortRecord;

void Steps::forget(PortId port) {
  leaves_.erase(port);
  std::erase_if(last_hops_, [&](const auto& one) { return one.second == port; });
}

bool Steps::learn_gateway(const PortRecord& port) {
  const auto known = leaves_.find(port.id);
  HopId gateway =
      known == leaves_.end() || port.host == nullptr ? kSilentHop : known->second.gateway;
  if (!port.paths.all().empty()) {
    gateway = std::ranges::max(port.paths.all(), {}, &FlowPath::traced).routers.front();
  }
  if (gateway == (known == leaves_.end() ? kSilentHop : known->second.gateway)) {
    return false;
  }
  if (known != leaves_.end()) {
    forget(port.id);
  }
  if (gateway != kSilentHop) {
    leaves_[port.id].gateway = gateway;
  }
  return true;
}

// A trace during which the routes change has the start of one way and the end of another, which
// would make one switch of two. So lone traces serve only for a first map, and while they stand.
std::optional<Instant> Steps::trusted_until(const FlowPath& path, Instant now) const {
  if (path.is_confirmed() || !path.exact) {
    return now + 24h;
  }
  const bool is_early = path.traced - began_.value_or(now) < 1min && now - path.traced < 10min;
  return is_early ? std::optional(now) : std::nullopt;
}

bool Steps::learn_way(const diagnosis::Evidence& evidence, const FlowPath& path, Instant now) {
  // Enough to join all the addresses of a leaf through its ports.
  constexpr std::size_t kMostLastHops = 4;
  const std::optional<Instant> until = trusted_until(path, now);
  if (!until) {
    return false;
  }
  bool news = false;
  const std::span<const HopId> hops = path.hops();
  for (std::size_t index = 1; index < hops.size(); ++index) {
    if (hops[index - 1] != kSilentHop && hops[index] != kSilentHop) {
      const auto [step, is_new] = steps_.emplace(Step(hops[index - 1], hops[index]), *until);
      step->second = std::max(step->second, *until);
      news = is_new || news;
    }
  }
  // A port that has been down may be on another leaf now, until its own traces tell.
  const PortRecord& peer = evidence.port(path.peer);
  const auto leaf = leaves_.find(path.peer);
  if (hops.back() == kSilentHop || leaf == leaves_.end() || peer.paths.all().empty() ||
      path.traced < peer.since) {
    return news;
  }
  if (std::vector<HopId>& known = leaf->second.last_hops;
      known.size() < kMostLastHops && std::ranges::count(known, hops.back()) == 0) {
    known.push_back(hops.back());
    news = true;
  }
  return last_hops_.emplace(hops.back(), path.peer).second || news;
}

bool Steps::learn(const diagnosis::Evidence& evidence, Instant now) {
  began_ = began_.value_or(now);
  bool news = false;
  for (PortId id = 0; id < evidence.port_count(); ++id) {
    news = learn_gateway(evidence.port(id)) || news;
  }
  for (PortId id = 0; id < evidence.port_count(); ++id) {
    for (const FlowPath& path : evidence.port(id).paths.all()) {
      news = learn_way(evidence, path, now) || news;
    }
  }
  return std::erase_if(steps_, [&](const auto& step) { return now > step.second; }) > 0 || news;
}

}  // namespace ibmedic::traces
