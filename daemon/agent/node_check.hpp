#pragma once

#include "daemon/protocol/messages.hpp"
#include "lib/async/task.hpp"
#include "lib/report/report.hpp"

namespace ibmedic::agent {

class Agent;

// The agent's share of `check`: each port against a few peers, and what the collector knows. It
// ends by the request's deadline with what it has. `turn` is held for as long as probes run.
Task<Report> check_node(Agent& agent, protocol::CheckRequest request, std::shared_ptr<void> turn);

}  // namespace ibmedic::agent
