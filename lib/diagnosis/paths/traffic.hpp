#pragma once

#include <span>
#include <string>
#include <vector>

#include "lib/diagnosis/paths/part.hpp"

namespace ibmedic::paths {

// For one part, which share of the traffic from each switch to a leaf crosses it, where each switch
// splits its traffic evenly over the shortest paths.
class SpreadShares {
 public:
  explicit SpreadShares(const PathModel& model);

  struct Share {
    SwitchId from = kNoSwitch;
    double share = 0;
  };

  // The result lists shares above zero only, and holds until the next call.
  std::span<const Share> through_switch(SwitchId through, SwitchId leaf);
  std::span<const Share> through_arc(ArcId through, SwitchId leaf);

 private:
  std::span<const Share> upstream_of(SwitchId through, double share, SwitchId leaf);

  const PathModel& model_;
  std::vector<Share> shares_;
  std::vector<std::uint32_t> positions_;  // of each switch in shares_, plus one
};

// The leaves from which the tables lead to a host port over a trunk, or through a switch.
std::vector<SwitchId> leaves_routed_over(const PathModel& model, const Part& part,
                                         fabric::PortRef to);

// Whether a trunk or a switch is on a shortest path between two leaves.
bool lies_between(const PathModel& model, const Part& part, SwitchId one, SwitchId other);

// The hosts, with an agent or not, that send or receive over a trunk or through a switch. Sorted.
std::vector<std::string> hosts_crossing(const PathModel& model, Endpoints endpoints,
                                        const Part& part, bool by_tables);

// The hosts that dead trunks and switches part from the largest piece of their fabric. Sorted.
std::vector<std::string> hosts_cut_off(const PathModel& model, Endpoints endpoints,
                                       std::span<const Part> dead);

}  // namespace ibmedic::paths
