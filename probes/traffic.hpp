#pragma once

#include "lib/host/sysfs.hpp"
#include "probes/local_port.hpp"

namespace ibmedic::probes {

// Sets the port's `busy` by what its counters have gained since the reading at `since`.
void judge_traffic(const host::Sysfs::Traffic& before, const host::Sysfs::Traffic& after,
                   Instant since, Instant now, LocalPort& port);

}  // namespace ibmedic::probes
