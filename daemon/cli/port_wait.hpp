#pragma once

#include "lib/config/config.hpp"

namespace ibmedic::cli {

// Returns once the ports are up, or after `limit`; it is the check that judges them. It starts
// a child, so it must come before any thread.
void wait_for_ports(const Config& config, Duration limit);

}  // namespace ibmedic::cli
