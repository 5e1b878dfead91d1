#pragma once

#include <set>
#include <string>
#include <vector>

#include "lib/diagnosis/sweep/link_health.hpp"
#include "lib/diagnosis/sweep/outages.hpp"

namespace ibmedic::fabric {

// What the agents say of their hosts. A switch cannot tell a dead cable from a host that is off.
struct HostStates {
  std::set<std::string> reporting;  // running, so a link that is down is a fault
  std::set<std::string> departed;   // said goodbye, so it is none

  bool operator==(const HostStates&) const = default;
};

std::vector<Finding> outage_findings(const std::vector<Outage>& outages, const Topology& topology,
                                     const HostStates& hosts, double now,
                                     const SweepOptions& options);

}  // namespace ibmedic::fabric
