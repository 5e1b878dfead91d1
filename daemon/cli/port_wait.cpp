#include "daemon/cli/port_wait.hpp"

#include <algorithm>
#include <thread>

#include "daemon/cli/child.hpp"
#include "daemon/common/expectations.hpp"
#include "daemon/common/service.hpp"
#include "lib/host/limits.hpp"
#include "lib/host/sysfs.hpp"
#include "lib/rdma/completion_queue.hpp"
#include "probes/discovery.hpp"

namespace ibmedic::cli {
namespace {

std::vector<PortInfo> look_at_ports(const Config& config) {
  std::vector<PortInfo> ports;
  for (const auto& [name, visible] : probes::find_adapters(config.agent.exclude)) {
    try {
      if (!host::Sysfs().manages_switches(name)) {
        std::ranges::move(
            probes::query_ports(rdma::Device(name), path_options(config), config.agent.exclude),
            std::back_inserter(ports));
      }
    } catch (const rdma::VerbsError&) {
      // It may still be starting.
    }
  }
  return ports;
}

void await_ports(const Config& config, int used_ports, bool may_have_none) {
  // Later than this, a port that is not up is not on its way up, and must not delay every job.
  constexpr Duration kLongestBoot = 10min;
  constexpr Duration kQuiet = 5s;
  std::vector<audit::Expectation> expectations = own_expectations(config);
  // A management port that is up must not end the wait for the rails.
  if (host::uptime() < kLongestBoot && audit::ports_expected(expectations) == 0) {
    expectations.push_back({.ports = used_ports});
  }
  const bool needs_port =
      !may_have_none || used_ports > 0 || audit::ports_expected(expectations) > 0;
  std::vector<PortInfo> before;
  for (Instant changed;; std::this_thread::sleep_for(500ms)) {
    const std::vector<PortInfo> ports = look_at_ports(config);
    changed = std::exchange(before, ports) == ports ? changed : Clock::now();
    const audit::Readiness readiness = audit::readiness_of(ports, expectations, needs_port);
    if (readiness == audit::Readiness::kReady ||
        (readiness != audit::Readiness::kNotReady && host::uptime() > kLongestBoot) ||
        (readiness == audit::Readiness::kMayGrow && Clock::now() - changed >= kQuiet)) {
      return;
    }
  }
}

}  // namespace

void wait_for_ports(const Config& config, Duration limit, int used_ports, bool may_have_none) {
  if (limit > 0s) {
    const Child child = start_child([&](int) { await_ports(config, used_ports, may_have_none); });
    rdma::wait_readable(child.socket, Clock::now() + limit);
    abandon(child);
  }
}

}  // namespace ibmedic::cli
