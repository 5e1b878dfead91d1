#pragma once

#include "daemon/agent/adapter.hpp"
#include "lib/diagnosis/check_verdict.hpp"
#include "probes/burst.hpp"
#include "probes/rc_connection.hpp"

namespace ibmedic::agent {

class Agent;

// The probes of one port in a `check`.
class PortChecker {
 public:
  PortChecker(Agent& agent, Pings pings, const std::vector<Peer>& peers,
              std::size_t largest_transfer, Instant deadline);

  Task<> run();

  // What is known so far.
  PortCheck results() const;

 private:
  using Attempt = std::function<Task<Outcome>(probes::Target, bool first)>;

  Task<> transfer_to_late_peers();
  Task<> question(PeerCheck& peer);
  Task<> note(PeerCheck& peer, Outcome outcome);
  Task<> confirm_silence(PeerCheck& peer);
  Task<> connect_and_transfer(std::vector<PeerCheck*> peers);
  Task<> escalate(std::vector<PeerCheck*> peers, Attempt attempt);
  Task<Outcome> transfer(probes::Target target, bool first);

  Agent& agent_;
  Pings pings_;
  std::size_t largest_transfer_;
  Instant deadline_;
  PortCheck check_;
  probes::Burst burst_;
};

}  // namespace ibmedic::agent
