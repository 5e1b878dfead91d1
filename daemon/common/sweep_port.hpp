#pragma once

#include "lib/config/config.hpp"
#include "lib/host/sysfs.hpp"
#include "lib/mad/local_port.hpp"

namespace ibmedic {

// A bridge to NVSwitches may allow subnet management, and a sweep from it would map NVLink.
inline mad::PortChoice sweep_port(const Config& config, const host::Sysfs& sysfs = host::Sysfs()) {
  return {
      .device = config.sweep.device,
      .port = config.sweep.port,
      .leave_alone = [sysfs, exclude = config.agent.exclude](const std::string& device, int port) {
        return sysfs.manages_switches(device) || host::matches(exclude, device, port);
      }};
}

// The patterns of this host's ports on a fabric.
inline const std::vector<std::string>& local_ports_of(const FabricConfig& fabric) {
  return fabric.sweep_from.empty() ? fabric.devices : fabric.sweep_from;
}

inline mad::PortChoice sweep_port(const Config& config, const FabricConfig& fabric) {
  return {.leave_alone = sweep_port(config).leave_alone,
          .fits = [patterns = local_ports_of(fabric)](const std::string& device, int port) {
            return host::matches(patterns, device, port);
          }};
}

}  // namespace ibmedic
