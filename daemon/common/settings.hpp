#pragma once

#include "lib/config/config.hpp"
#include "lib/diagnosis/detection.hpp"

namespace ibmedic {

inline diagnosis::Settings settings_of(const Config& config) {
  const Config::Collector& own = config.collector;
  return {{own.hosts.begin(), own.hosts.end()}, own.clear_after, own.routed, config.severity};
}

}  // namespace ibmedic
