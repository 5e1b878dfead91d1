#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "daemon/collector/fabric_view.hpp"
#include "daemon/common/host_view.hpp"
#include "daemon/protocol/messages.hpp"
#include "daemon/slurm/job_traffic.hpp"
#include "lib/diagnosis/evidence/expected_ports.hpp"
#include "lib/diagnosis/plan/assignments.hpp"
#include "lib/report/report.hpp"

namespace ibmedic::collector {

class SpeedLog;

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
  std::shared_ptr<const paths::PathModel> model;  // of that
  std::shared_ptr<const slurm::JobTraffic> jobs;  // null where they are not known
  std::string why_no_jobs;
  std::set<std::string> drained;
  std::string topology_version;  // changes with the topology, the hosts and their ports
  HostViews hosts;
  std::map<std::string, std::vector<Finding>, std::less<>> findings;  // by the host they concern
  std::vector<Silent> silent;
  std::vector<Silent> departed;
  std::shared_ptr<const diagnosis::ExpectedPorts> expected_ports;  // null until they are known
  // The names that hosts have learned, by their addresses and their systems' names.
  std::map<std::pair<std::string, std::string>, std::string> learned_names;
  std::shared_ptr<const protocol::ControlState>
      saved_controls;         // of the last run; null until it is read
  bool state_locked = false;  // which is why it is not
};

// Gives it its hosts, and what each of them is to be told of its report's findings.
void describe_hosts(const diagnosis::Evidence& evidence,
                    const std::map<std::string, PortTotalsByKey>& totals, const SpeedLog& speeds,
                    RoundResult& result);

}  // namespace ibmedic::collector
