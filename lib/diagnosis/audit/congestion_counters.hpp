#pragma once

#include <optional>
#include <string>

#include "lib/diagnosis/observations.hpp"
#include "lib/host/sysfs.hpp"

namespace ibmedic::audit {

// No value where none of the counters of pauses, ECN marks and CNPs has grown.
std::optional<PortCongestion> measure_congestion(const host::CounterReading& before,
                                                 const host::CounterReading& after, double seconds);

// Whether it grows on any healthy port that is in use, so that its growth is not worth keeping.
bool grows_under_load(const std::string& counter);

}  // namespace ibmedic::audit
