#include "daemon/collector/traced_fabric.hpp"

#include <algorithm>

#include "lib/diagnosis/traces/traced_topology.hpp"

namespace ibmedic::collector {
namespace {

bool uses_infiniband(const diagnosis::Evidence& evidence) {
  return std::ranges::any_of(evidence.hosts(), [](const auto& host) {
    return std::ranges::any_of(host.second.status->ports, [](const PortStatus& port) {
      return port.in_use && port.info.infiniband;
    });
  });
}

// The traced nodes come last, so that the others keep their numbers.
std::shared_ptr<const fabric::Topology> join(const fabric::Topology& listed,
                                             std::shared_ptr<const fabric::Topology> traced) {
  if (!listed.cabled || listed.nodes.empty()) {
    return traced;
  }
  auto whole = std::make_shared<fabric::Topology>(listed);
  if (!whole->fabrics.empty()) {
    whole->fabrics.push_back({"", static_cast<fabric::NodeId>(whole->nodes.size())});
  }
  whole->append(*traced);
  return whole;
}

}  // namespace

std::shared_ptr<const FabricView> TracedFabric::add_to(std::shared_ptr<const FabricView> view,
                                                       const diagnosis::Evidence& evidence,
                                                       Instant now) {
  const auto traced = map_.follow(evidence, names_.follow(evidence, *view, now), now);
  if (view == given_ && traced == traced_) {
    return whole_;
  }
  if (traced != traced_ || view->generation != given_->generation) {
    joined_ = traced->nodes.empty() ? nullptr : join(*view->topology, traced);
  }
  changes_ += std::exchange(traced_, traced) == traced ? 0 : 1;
  given_ = view;
  auto whole = std::make_shared<FabricView>(*view);
  whole->generation += changes_;
  const bool is_all_roce = joined_ && !uses_infiniband(evidence);
  if (is_all_roce) {
    whole->notes_of_no_topology.clear();
  }
  // A topology.conf cannot stand beside another topology. It gives way where it is of these ports.
  if (is_all_roce || (joined_ && view->topology->cabled)) {
    whole->topology = joined_;
    whole->errors.links.resize(whole->errors.links.empty() ? 0 : joined_->links.size());
    if (traced->nodes.back().name == traces::kUnknownSpines) {
      whole->notes.emplace_back(
          "Traces do not tell the spines apart, so no single uplink can be named. Have the "
          "switches answer from the interface that a packet came by, or give their addresses names "
          "in DNS.");
    }
  }
  return whole_ = std::move(whole);
}

}  // namespace ibmedic::collector
