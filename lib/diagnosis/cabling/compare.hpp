#pragma once

#include <functional>
#include <map>

#include "lib/fabric/cabling/plan.hpp"
#include "lib/fabric/counters.hpp"
#include "lib/report/report.hpp"

namespace ibmedic::fabric {

// What the plan says of each port, and of the far end of its cable.
using LabelsByPort = std::map<PortKey, std::array<std::shared_ptr<const PortLabels>, 2>>;

struct Comparison {
  Cabling cabling;
  std::size_t planned = 0;
  std::size_t unconfirmed = 0;     // in a gap of the sweep, or to an adapter that has no name
  std::vector<std::string> flaws;  // rows that were left out, each with its line
  std::vector<std::string>
      absent;  // in step with the missing cables: the node that the fabric lacks
  std::shared_ptr<const LabelsByPort> labels;
};

Comparison compare_cabling(const Topology& topology, const CablingPlan& plan);

// Gives a link's ends their labels and places.
void add_labels(const LabelsByPort& labels, std::vector<LinkEnd>& ends);

// The same for a finding's cables, and says where its own is. `guid_of` finds a host's port.
void add_labels(const LabelsByPort& labels, const std::function<Guid(const Subject&)>& guid_of,
                Finding& finding);

}  // namespace ibmedic::fabric
