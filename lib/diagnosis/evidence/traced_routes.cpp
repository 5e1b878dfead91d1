#include "lib/diagnosis/evidence/traced_routes.hpp"

namespace ibmedic::diagnosis {

using paths::Exit;
using paths::SwitchId;

TracedRoutes::TracedRoutes(const paths::PathModel& model, const HopAddresses& addresses)
    : model_(&model), addresses_(&addresses) {
  for (SwitchId id = 0; id < model.switch_count(); ++id) {
    for (const fabric::Interface& port : model.topology().nodes[model.node_of(id)].interfaces) {
      by_address_.emplace(port.address, id);
    }
  }
  by_address_.erase("");
}

SwitchId TracedRoutes::switch_of(HopId hop) const {
  while (by_hop_.size() <= hop) {
    const auto known = by_address_.find((*addresses_)[by_hop_.size()]);
    by_hop_.push_back(known == by_address_.end() ? paths::kNoSwitch : known->second);
  }
  return by_hop_[hop];
}

// Of parallel cables, only the address that answered tells which was taken.
const Exit* TracedRoutes::find_exit(SwitchId from, HopId to) const {
  const fabric::Topology& topology = model_->topology();
  const SwitchId next = switch_of(to);
  const Exit* any = nullptr;
  int count = 0;
  for (const Exit& exit : model_->exits(from)) {
    if (exit.to != next) {
      continue;
    }
    const fabric::PortRef head =
        topology.links[paths::link_of(exit.arc)].ends.at(1 - (exit.arc % 2));
    if (topology.nodes[head.node].interfaces[head.port].address == (*addresses_)[to]) {
      return &exit;
    }
    any = &exit;
    ++count;
  }
  return count == 1 ? any : nullptr;
}

bool TracedRoutes::follow(const FlowPath& flow, const paths::Endpoint& from,
                          const paths::Endpoint& to, std::vector<Exit>& path) const {
  SwitchId at = model_->leaf_of(from.place);
  if (at == paths::kNoSwitch) {
    return false;
  }
  for (const HopId hop : flow.hops().subspan(1)) {
    const Exit* exit = find_exit(at, hop);
    if (exit == nullptr) {
      return false;
    }
    path.push_back(*exit);
    at = exit->to;
  }
  return at == model_->leaf_of(to.place);
}

}  // namespace ibmedic::diagnosis
