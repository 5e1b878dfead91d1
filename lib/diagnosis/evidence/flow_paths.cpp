#include "lib/diagnosis/evidence/flow_paths.hpp"

#include <algorithm>

#include "lib/host/interfaces.hpp"

namespace ibmedic::diagnosis {
namespace {

std::pair<PortId, Flow> key_of(const FlowPath& path) { return {path.peer, path.flow}; }

bool agree(HopId one, HopId other) {
  return one == other || one == kSilentHop || other == kSilentHop;
}

}  // namespace

HopId HopAddresses::add(const std::string& address) {
  constexpr HopId kMost = 250'000;
  constexpr std::string_view kOfAnyUnnumbered = "192.0.0.8";
  if (const auto known = ids_.find(address); known != ids_.end()) {
    return known->second;
  }
  if (size() == kMost || address == kOfAnyUnnumbered || !host::parse_ip(address)) {
    return kSilentHop;
  }
  texts_.push_back(address);
  return ids_[address] = size() - 1;
}

FlowPaths::Change FlowPaths::take(FlowPath path) {
  constexpr std::size_t kMost = 1024;
  // An agent traces each flow that it uses far more often.
  std::erase_if(paths_, [&](const FlowPath& old) { return path.traced - old.traced > 1h; });
  const auto place = std::ranges::lower_bound(paths_, key_of(path), {}, key_of);
  if (place == paths_.end() || key_of(*place) != key_of(path)) {
    if (paths_.size() == kMost) {
      return Change::kNone;
    }
    paths_.insert(place, path);
    return Change::kLearned;
  }
  const FlowPath old = std::exchange(*place, path);
  if (!std::ranges::equal(old.hops(), path.hops(), agree)) {
    return Change::kMoved;
  }
  place->since = old.since;
  return old.routers == path.routers && old.is_confirmed() == place->is_confirmed()
             ? Change::kNone
             : Change::kLearned;
}

const FlowPath* FlowPaths::find(PortId peer, Flow flow) const {
  const auto place = std::ranges::lower_bound(paths_, std::pair(peer, flow), {}, key_of);
  return place != paths_.end() && key_of(*place) == std::pair(peer, flow) ? &*place : nullptr;
}

}  // namespace ibmedic::diagnosis
