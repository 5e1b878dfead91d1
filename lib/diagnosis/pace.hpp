#pragma once

#include "lib/base/time.hpp"

// How agents ping and report.
namespace ibmedic {

// Of one port, which takes its peers in turn.
inline constexpr int kPingsPerSecond = 20;

// On top of those, to each of at most so many peers whose way crosses a suspect.
inline constexpr int kFasterPingsPerSecond = 4;
inline constexpr int kMostFasterPeers = 5;

// A port with few routed peers pings each on several flows, so that it covers about so many ways.
inline constexpr int kFlowsOfPort = 16;

// Clean pings are listed by peer in batches of this length. A failure ends its batch at once.
inline constexpr Duration kCleanBatch = 10s;

}  // namespace ibmedic
