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

}  // namespace ibmedic
