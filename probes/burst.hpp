#pragma once

#include <memory>
#include <vector>

#include "probes/ping_pong.hpp"

namespace ibmedic::probes {

// Pings in quick succession, for a verdict now. Replies set the pace, so it floods nobody.
class Burst {
 public:
  // Sends `count` pings. Where some go missing it sends more, until `latest`,
  // since a rate of loss needs them.
  Task<> send(std::shared_ptr<PingPong> sender, std::vector<Peer> peers, std::size_t count,
              Instant latest);

  // Ends once all are answered, and at the latest when the last is lost.
  Task<> wait(std::shared_ptr<PingPong> sender, Instant latest) const;

  // Leaves out the pings that may yet be answered.
  TallyBatch tally(Epoch port) const;

  // Whether the peer has answered every ping so far.
  bool all_answered_by(Epoch peer) const;

 private:
  bool all_answered() const;
  bool needs_more() const;

  std::vector<std::shared_ptr<const Ping>> pings_;
};

}  // namespace ibmedic::probes
