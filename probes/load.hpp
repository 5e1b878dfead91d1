#pragma once

#include <atomic>

#include "probes/ping_pong.hpp"
#include "probes/probe.hpp"

namespace ibmedic::probes {

struct LoadTimes {
  Instant start;  // the same on all hosts
  Duration length = 0s;
  std::shared_ptr<std::atomic<bool>> stopped = std::make_shared<std::atomic<bool>>();
};

// RDMA writes that fill the link, with pings beside them. A share of what arrives is read back and
// compared throughout, and all of it at the start and the end.
Task<Outcome> probe_load(Target target, std::shared_ptr<PingPong> pings, LoadTimes times);

}  // namespace ibmedic::probes
