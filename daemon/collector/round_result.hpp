#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "daemon/collector/fabric_view.hpp"
#include "daemon/common/host_view.hpp"
#include "daemon/protocol/messages.hpp"
#include "lib/diagnosis/evidence/expected_ports.hpp"
#include "lib/diagnosis/plan/assignments.hpp"
#include "lib/report/report.hpp"

namespace ibmedic::collector {

// The outcome of a round of analysis. It never changes once made.
struct RoundResult {
  struct Silent {
    std::string host;
    std::string address;
    std::uint16_t port = 0;
  };

  Instant time;
  Report report;
  std::string report_json;
  std::shared_ptr<const diagnosis::Assignments> assignments;
  std::shared_ptr<const FabricView> fabric;
  std::string topology_version;  // changes with the topology, the hosts and their ports
  HostViews hosts;
  std::map<std::string, std::vector<Finding>, std::less<>> findings;  // by the host they concern
  std::vector<Silent> silent;
  std::shared_ptr<const diagnosis::ExpectedPorts> expected_ports;  // null until they are known
  // The names that hosts have learned, by their addresses and their systems' names.
  std::map<std::pair<std::string, std::string>, std::string> learned_names;
  std::shared_ptr<const protocol::ControlState>
      saved_controls;         // of the last run; null until it is read
  bool state_locked = false;  // which is why it is not
};

}  // namespace ibmedic::collector
