#pragma once

#include "lib/async/task.hpp"

namespace ibmedic::agent {

class Agent;

// Looks up the routes to routed peers that do not answer, for the audit.
Task<> keep_checking_routes(Agent& agent);

}  // namespace ibmedic::agent
