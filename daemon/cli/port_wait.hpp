#pragma once

#include "lib/config/config.hpp"

namespace ibmedic::cli {

// Returns once the ports are up, or after `limit`; it is the check that judges them. It starts
// a child, so it must come before any thread. `used_ports` is how many the host has had in use.
// With `may_have_none`, a host that never had one waits only for ports that are on their way up.
void wait_for_ports(const Config& config, Duration limit, int used_ports, bool may_have_none);

}  // namespace ibmedic::cli
