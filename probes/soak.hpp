#pragma once

#include <functional>

#include "probes/rc_connection.hpp"

namespace ibmedic::probes {

inline constexpr Duration kLongestSoak = 24h;

// Verified traffic without a pause, for faults that show only under load. It stops at the first
// error, and gives its time. `progress` is awaited each second, and stops the soak by throwing.
Task<Outcome> probe_soak(Target target, TransferBuffers& buffers, Duration length,
                         std::function<Task<>(std::string)> progress);

}  // namespace ibmedic::probes
