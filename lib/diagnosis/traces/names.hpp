#pragma once

#include <array>
#include <map>
#include <string>

namespace ibmedic::traces {

// Either may be empty.
struct SwitchPort {
  std::string name;
  std::string label;

  bool operator==(const SwitchPort&) const = default;
};

// What the site calls its switches and their ports.
struct Names {
  // By DNS. Only a name that has a label surely stands for one switch.
  std::map<std::string, SwitchPort> of_address;
  // The far end of a host's cable, by the host and its device, or with no device of all its cables.
  std::map<std::pair<std::string, std::string>, SwitchPort> of_host_port;
  // The labels of the planned cables between two switches, in both orders.
  std::multimap<std::pair<std::string, std::string>, std::array<std::string, 2>> of_trunk;

  bool operator==(const Names&) const = default;
};

}  // namespace ibmedic::traces
