#pragma once

#include "lib/config/config.hpp"
#include "lib/diagnosis/detection.hpp"

namespace ibmedic {

inline diagnosis::Settings settings_of(const Config& config) {
  const Config::Collector& own = config.collector;
  diagnosis::Settings settings{
      {own.hosts.begin(), own.hosts.end()}, own.clear_after, own.routed, config.severity};
  for (const FabricConfig& fabric : config.fabrics) {
    settings.fabrics.push_back({fabric.name, fabric.devices, fabric.routed});
  }
  return settings;
}

}  // namespace ibmedic
