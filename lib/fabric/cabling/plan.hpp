#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "lib/fabric/topology.hpp"

// Which cable belongs where: NDT and point-to-point sheets, .topo files, or an earlier topology.
namespace ibmedic::fabric {

inline constexpr std::size_t kMostPlannedCables = 1'000'000;

struct PlannedEnd {
  std::string name;   // of a host or a switch
  std::string label;  // of its port, as the plan has it
  std::string place;
  // Only a topology has these.
  Guid guid = 0;
  PortNumber number = 0;
  std::string device;
};

struct PlannedCable {
  std::array<PlannedEnd, 2> ends;
  std::string label;
  std::string source;  // "plan.csv:12"
};

using CablingPlan = std::vector<PlannedCable>;

// The content tells each file's format. Throws InputError.
CablingPlan read_cabling_plan(std::span<const std::string> files,
                              const std::string& node_name_map = "");

// Whether a link has no cable: it is inside a switch, or between the chips of a director.
bool is_internal(const Topology& topology, LinkId link);

// A director's name for one of its chips, and else the node's own.
std::string_view chassis_of(const Node& node);

}  // namespace ibmedic::fabric
