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

}  // namespace ibmedic
