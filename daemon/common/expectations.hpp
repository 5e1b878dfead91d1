#pragma once

#include <algorithm>
#include <vector>

#include "lib/config/config.hpp"
#include "lib/diagnosis/audit/audit.hpp"

namespace ibmedic {

// Those of the configuration that hold for this host.
inline std::vector<audit::Expectation> own_expectations(const Config& config) {
  std::vector<audit::Expectation> own;
  for (const Expectation& expected : config.expectations) {
    if (expected.hosts.empty() || std::ranges::count(expected.hosts, config.agent.name) > 0) {
      own.push_back({expected.ports, expected.gbps, expected.devices});
    }
  }
  for (const FabricConfig& fabric : config.fabrics) {
    if (fabric.gbps > 0 && !fabric.devices.empty()) {
      own.push_back({0, fabric.gbps, fabric.devices});
    }
  }
  return own;
}

// With only what the configuration tells.
inline audit::HostFacts configured_facts(const Config& config) {
  return {.expectations = own_expectations(config),
          .traffic_class = config.probes.traffic_class,
          .service_level = config.probes.service_level};
}

}  // namespace ibmedic
