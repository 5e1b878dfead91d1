#pragma once

#include <array>
#include <cstdint>
#include <random>
#include <vector>

#include "lib/fabric/fabric.hpp"
#include "tests/table_walk.hpp"

// The benchmark's simulated fabric. It moves each probe hop by hop, and shares no code with
// lib/diagnosis, so that a mistake in the path model costs accuracy instead of cancelling out.
namespace ibmedic::bench {

using Random = std::mt19937_64;

struct Injected {
  fabric::LinkId link = fabric::kNoLink;  // or, where there is none, the switch `node`
  fabric::NodeId node = fabric::kNoNode;
  std::array<bool, 2> directions = {true, true};
  double rate = 0;
};

class World {
 public:
  // `adaptive` switches ignore their tables, and give each packet any exit on a shortest path.
  World(const fabric::Fabric& fabric, bool adaptive);

  // Draws a trial's faults. `rate` is that of them all, or 0 for rates from 1% to 100%.
  const std::vector<Injected>& inject(Random& random, const std::vector<fabric::PortRef>& agents,
                                      double rate);

  // Sends `count` round trips, and returns how many were lost.
  std::uint64_t probe(Random& random, fabric::PortRef src, fabric::PortRef dst,
                      std::uint64_t count);

  // The probes lost where the fault is. With none, it has left no trace for any method to find.
  [[nodiscard]] std::uint64_t dropped_by(const Injected& fault) const;

  // Since the last injection: an error at the receiving port for each probe that a fault dropped,
  // and up to three stray ones on a few healthy cables.
  [[nodiscard]] const fabric::Counters& counters() const { return counters_; }

 private:
  struct Step {
    fabric::Hop hop;
    fabric::NodeId to = fabric::kNoNode;
  };

  void find_shortest_paths(fabric::NodeId leaf);
  void find_used_parts();
  [[nodiscard]] Step step_from(fabric::PortRef exit) const;
  [[nodiscard]] Injected draw_fault(Random& random,
                                    const std::vector<fabric::PortRef>& agents) const;
  [[nodiscard]] bool strikes(const Injected& fault, fabric::LinkId link,
                             std::size_t direction) const;
  bool survives(Random& random, const Step& step);
  bool wander(Random& random, fabric::PortRef src, fabric::PortRef dst);

  const fabric::Topology& topology_;
  const fabric::Routes& routes_;
  bool adaptive_;
  std::vector<std::vector<std::vector<Step>>> steps_;  // [leaf][switch]: the exits towards the leaf
  std::vector<std::array<bool, 2>> used_;              // by a route between hosts
  std::vector<fabric::LinkId> used_trunks_;
  std::vector<fabric::NodeId> used_switches_;
  std::size_t trunks_ = 0;

  std::vector<Injected> faults_;
  std::vector<std::array<double, 2>> drops_;  // by the cable, or by the switch that it leads to
  std::vector<std::array<std::uint64_t, 2>> dropped_;
  fabric::Counters counters_;
};

}  // namespace ibmedic::bench
