#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/diagnosis/observations.hpp"
#include "tests/bench/live_world/script.hpp"

namespace ibmedic::live {

// The same site with routers for switches: a hash picks among the shortest paths, and each link has
// a /31. It also stands for the agents' tracing, at their pace.
class Routers {
 public:
  Routers(const Site& site, std::uint64_t seed);

  static std::string address_of(const fabric::Topology& topology, fabric::PortRef port);

  // Routes avoid the links that are withdrawn.
  void follow(const State& state);

  Site::Path round_trip(int from, int to, Flow flow) const;

  // Both hosts send on a flow that is pinged.
  void note_use(int from, int to, Flow flow, Instant now);
  void note_loss(int from, int to, Flow flow, Instant now);

  struct Trace {
    int to = 0;
    Flow flow = 0;
    std::vector<std::string> hops;
  };

  // Spends one tick of a host's time.
  std::optional<Trace> trace(int host, Instant now);

  void restart(int host) { tracers_[host] = {}; }

 private:
  struct Known {
    Instant used;
    Instant lost;
    Instant traced;
    std::vector<std::string> hops;
  };
  struct Tracer {
    std::map<std::pair<int, Flow>, Known> flows;
    Instant busy_until;
    Instant renewed;
    Instant doubted;
  };

  // The ports by which a packet enters each switch, and last its host.
  std::vector<fabric::PortRef> walk(int from, int to, Flow flow) const;

  const Site& site_;
  std::uint64_t seed_;
  std::vector<bool> withdrawn_;
  std::map<fabric::NodeId, std::vector<int>> distances_;  // to each leaf
  std::vector<Tracer> tracers_;
};

}  // namespace ibmedic::live
