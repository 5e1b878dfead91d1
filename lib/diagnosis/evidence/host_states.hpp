#pragma once

#include <set>
#include <string>

namespace ibmedic {

// What the agents say of their hosts. A switch cannot tell a dead cable from a host that is off.
struct HostStates {
  std::set<std::string> reporting;  // running, so a link that is down is a fault
  std::set<std::string> departed;   // said goodbye or is booting, so it is none
  std::set<std::string> silent;     // which is a finding of its own
  bool operator==(const HostStates&) const = default;
};

}  // namespace ibmedic
