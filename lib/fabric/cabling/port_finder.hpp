#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "lib/fabric/cabling/plan.hpp"
#include "lib/report/finding.hpp"

namespace ibmedic::fabric {

// The number of a switch's port "12", "Port 12" or "6/2"; 0 where that is no label of this model.
unsigned port_of_label(const Node& chip, std::string_view label);

// Finds the ports that a plan names, by their nodes' names and the labels on their panels.
class PortFinder {
 public:
  struct Found {
    LinkEnd end;  // as the fabric names it or, where that lacks it, as the plan does
    std::optional<PortRef> port;  // no value where the fabric lacks it
    std::string node;             // its host or chassis, for comparing
    bool has_node = false;
  };

  explicit PortFinder(const Topology& topology);

  // Throws Error where the label fits no port of that switch.
  [[nodiscard]] Found find(const PlannedEnd& end) const;
  [[nodiscard]] std::string node_of(PortRef port) const;

 private:
  [[nodiscard]] std::optional<PortRef> on_switch(const PlannedEnd& end,
                                                 const std::vector<NodeId>& chips) const;
  [[nodiscard]] std::optional<PortRef> on_host(const PlannedEnd& end,
                                               const std::vector<NodeId>& adapters) const;

  const Topology& topology_;
  std::unordered_map<Guid, std::vector<NodeId>> by_guid_;
  std::unordered_map<std::string, std::vector<NodeId>> switches_;  // by name, and by chassis
  std::unordered_map<std::string, std::vector<NodeId>> hosts_;
};

}  // namespace ibmedic::fabric
