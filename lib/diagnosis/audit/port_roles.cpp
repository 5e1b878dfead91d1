#include "lib/diagnosis/audit/port_roles.hpp"

#include <algorithm>

#include "lib/host/sysfs.hpp"

namespace ibmedic::audit {

void mark_auxiliary(std::vector<PortStatus>& ports, const std::vector<std::string>& fabric_ports) {
  const bool uses_infiniband = std::ranges::any_of(
      ports, [](const PortStatus& port) { return port.in_use && port.info.infiniband; });
  const bool uses_another = std::ranges::any_of(ports, [](const PortStatus& port) {
    return port.in_use && !port.auxiliary && !port.info.default_route;
  });
  for (PortStatus& port : ports) {
    // Of a device that is gone, only the name is known.
    const bool ethernet = !port.info.infiniband && !port.missing;
    port.auxiliary |= ethernet && (uses_infiniband || (port.info.default_route && uses_another));
    port.auxiliary &= !host::matches(fabric_ports, port.info.device, port.info.number);
  }
}

}  // namespace ibmedic::audit
