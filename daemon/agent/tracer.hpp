#pragma once

#include <vector>

#include "daemon/agent/adapter.hpp"

namespace ibmedic::agent {

class Agent;

// Traces the routed flows of all the host's ports, with one packet in a tick at most.
Task<> keep_tracing(Agent& agent);

// Those that have ended since the last call or, with `all`, ever.
std::vector<FlowTrace> take_traces(Agent& agent, bool all);

}  // namespace ibmedic::agent
