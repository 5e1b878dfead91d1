#pragma once

#include <functional>

#include "daemon/collector/collector.hpp"

// A collector in this process, and an agent on each node through srun, for as long as it takes. The
// key goes to them on standard input, whose end also ends them.
namespace ibmedic::cli {

struct Allocation {
  const collector::Collector& collector;
  net::Cluster cluster;
  HostPort address;  // the collector's
  std::function<bool()> has_agents;
};

// Those of the Slurm allocation that this runs in; none outside one.
std::vector<std::string> allocated_hosts();

// Runs `work` once the agents report. Adds to its report the hosts that have none. Throws Error.
Report run_in_allocation(const Config& config, std::function<Task<Report>(Allocation)> work);

// What srun starts on each node.
void serve_allocation(const Config& given, const HostPort& collector);

}  // namespace ibmedic::cli
