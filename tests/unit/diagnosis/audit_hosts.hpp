#pragma once

#include <fmt/format.h>

#include "lib/diagnosis/observations.hpp"
#include "lib/host/traits.hpp"
#include "tests/unit/diagnosis/fabric_lines.hpp"

namespace ibmedic::audit {

using fabric::lines_of;
using Lines = std::vector<std::string>;

// A healthy host with so many NDR ports.
inline HostStatus healthy_host(const std::string& name, int ports) {
  HostStatus host{.name = name, .version = "1.0"};
  for (int rail = 0; rail < ports; ++rail) {
    host.ports.push_back(
        {.info = {.device = fmt::format("mlx5_{}", rail),
                  .number = 1,
                  .infiniband = true,
                  .state = PortState::kActive,
                  .physical_state = "LinkUp",
                  .gbps = 400,
                  .address = {.pkey = 0xffff, .mtu = 4096},
                  .sm_guid = 1,
                  .traits = boost::flyweight<Traits>(Traits{{"board", "B1"},
                                                            {"firmware", "28.41.1000"},
                                                            {"driver", "mlx5_core"},
                                                            {"kernel", "6.1.0"},
                                                            {"library", "libibverbs.so.1.14.44.0"},
                                                            {"link", "4X NDR"}})},
         .in_use = true});
  }
  return host;
}

inline void make_roce(PortInfo& port) {
  port.infiniband = false;
  port.ip = "10.1.0.1";
  port.subnet = "10.1.0.0/16";
  Traits traits = port.traits;
  traits.erase("link");
  port.traits = traits;
}

inline void take_down(PortStatus& port, bool in_use, PortState state = PortState::kDown) {
  port.in_use = in_use;
  port.info.state = state;
  port.info.physical_state = state == PortState::kDown ? "Polling" : "LinkUp";
}

}  // namespace ibmedic::audit
