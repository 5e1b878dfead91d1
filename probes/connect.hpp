#pragma once

#include "probes/rc_connection.hpp"

namespace ibmedic::probes {

// A new RC connection, made by hand. Set-up and the first message are timed apart from warm
// latency, since programs that connect lazily mix them up. Only with `spin` is that latency
// free of the time to wake this process.
Task<Outcome> probe_connect(Target target, Duration limit, bool spin = false);

}  // namespace ibmedic::probes
