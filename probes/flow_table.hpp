#pragma once

#include <map>
#include <optional>
#include <vector>

#include "lib/diagnosis/observations.hpp"

namespace ibmedic::probes {

// The flows that one port sends on to routed peers, and what is known of their ways. It says which
// hop to try next, and has no clock and no socket.
class FlowTable {
 public:
  // One packet of a trace.
  struct Step {
    Epoch peer = 0;
    Gid to{};
    Flow flow = 0;
    int hop = 0;  // from 1
    Instant due;
    bool urgent = false;  // its way is not known, or is in doubt

    bool comes_before(const Step& other) const {
      return std::pair(!urgent, due) < std::pair(!other.urgent, other.due);
    }
  };

  explicit FlowTable(Epoch port) : port_(port) {}

  void note_sent(Epoch peer, const Gid& to, Flow flow, Instant now);
  void note_loss(Epoch peer, Flow flow, Instant now);
  bool has_just_lost(Epoch peer, Flow flow, Instant now) const;

  // A datagram has passed `hops_here` routers, and says that this port's passed `hops_there`.
  void note_arrival(Epoch peer, int hops_here, int hops_there, Instant now);
  std::uint8_t hops_from(Epoch peer) const;

  // The most pressing of those that are due.
  std::optional<Step> next(Instant now);

  // `address` is empty where nothing answered.
  void take(const Step& step, const std::string& address, Instant now);

  // Those that have ended since the last call or, with `all`, ever. None is marked as exact.
  std::vector<FlowTrace> take_traces(bool all);

 private:
  struct State {
    Instant used;
    Instant lost;
    Instant traced;  // or was tried in vain
    bool in_doubt = false;
    bool told = true;
    int failures = 0;               // traces in a row that left a hop unknown
    std::vector<std::string> hops;  // beyond the first
    // Of the trace that is under way.
    std::vector<std::string> answers;
    int tries = 0;
    Instant tried;
  };
  struct Peer {
    Gid address{};
    std::uint8_t hops_here = 0;
    std::uint8_t hops_there = 0;
    Instant heard;
    std::map<Flow, State> flows;
  };

  static Step step_of(Epoch epoch, const Peer& peer, Flow flow, const State& state);
  void finish(const Peer& peer, State& state, Instant now);
  void doubt_all(Instant now);

  Epoch port_;
  std::map<Epoch, Peer> peers_;
  // The first hop is the same for all flows, and is the router that limits its answers soonest.
  std::string gateway_;
  Instant gateway_due_;
  Instant doubted_;
};

}  // namespace ibmedic::probes
