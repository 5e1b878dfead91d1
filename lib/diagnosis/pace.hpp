#pragma once

#include "lib/base/time.hpp"

// How agents ping and report. The collector infers from it the pings that it has not been told of.
namespace ibmedic {

// Of one port, which takes its peers in turn.
inline constexpr int kPingsPerSecond = 20;

// Clean pings are reported in batches of this length, and a failure at once.
inline constexpr Duration kCleanBatch = 10s;

}  // namespace ibmedic
