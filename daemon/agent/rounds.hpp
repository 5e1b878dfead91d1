#pragma once

#include <array>
#include <set>

#include "daemon/agent/adapter.hpp"

namespace ibmedic::agent {

class Agent;

// The probes that visit one peer now and then: connect, by hand and through librdmacm, and
// transfer. A failure is tried again at once and against other peers, and all of that is reported
// together.
class Rounds {
 public:
  Rounds(Agent& agent, Pings pings);

  static Task<> run(std::shared_ptr<Rounds> self);

  // Any result of this port's. What failed is tried again soon, or its repair would go unseen.
  void note(const Outcome& outcome);

 private:
  struct Routine {
    Probe probe;
    Duration every;
    Instant due;
    Instant last;
    std::set<Epoch> failing;
  };

  std::vector<Peer> answering_peers() const;
  Task<> visit(Routine& routine, std::vector<Peer> peers);
  Task<Outcome> attempt(Routine& routine, Peer peer);

  Agent& agent_;
  Pings pings_;
  std::array<Routine, 3> routines_;
};

}  // namespace ibmedic::agent
