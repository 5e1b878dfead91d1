#pragma once

#include "daemon/agent/adapter.hpp"
#include "daemon/protocol/messages.hpp"

// The peers of a check: how they are chosen, and what they say when they are asked.
namespace ibmedic::agent {

class Agent;

// Adds to `chosen` from the port's plan.
std::vector<Peer> choose_peers(const Agent& agent, const Pings& pings, std::vector<Peer> chosen);

// For a peer whose check has lost pings to this host.
Task<Testimony> testify(Agent& agent, protocol::WitnessRequest request);

}  // namespace ibmedic::agent
