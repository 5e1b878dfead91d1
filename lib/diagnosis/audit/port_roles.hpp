#pragma once

#include <string>
#include <vector>

#include "lib/diagnosis/observations.hpp"

namespace ibmedic::audit {

// Marks the Ethernet ports that jobs are taken not to need: any beside InfiniBand, and that of the
// default route beside another. Those that `fabric_ports` matches are never marked.
void mark_auxiliary(std::vector<PortStatus>& ports, const std::vector<std::string>& fabric_ports);

}  // namespace ibmedic::audit
