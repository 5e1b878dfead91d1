#include "tests/bench/accuracy_voting.hpp"

#include <algorithm>
#include <set>

#include "tests/table_walk.hpp"

namespace ibmedic::bench {

std::vector<Elected> vote(const fabric::Fabric& fabric,
                          const std::vector<std::pair<fabric::PortRef, fabric::PortRef>>& lossy) {
  std::vector<std::set<fabric::LinkId>> ballots;
  std::vector<std::vector<std::size_t>> voters(fabric.topology.links.size());
  std::vector<double> votes(voters.size());
  std::vector<fabric::Hop> hops;
  for (const auto& [src, dst] : lossy) {
    std::set<fabric::LinkId> ballot;
    for (const auto& [from, to] : {std::pair(src, dst), std::pair(dst, src)}) {
      fabric::trace(fabric.topology, fabric.routes, from, to, hops);
      for (const fabric::Hop hop : hops) {
        ballot.insert(hop.link);
      }
    }
    for (const fabric::LinkId link : ballot) {
      votes[link] += 1.0 / static_cast<double>(ballot.size());
      voters[link].push_back(ballots.size());
    }
    ballots.push_back(std::move(ballot));
  }

  std::vector<Elected> elected;
  do {
    const fabric::LinkId winner = std::ranges::max_element(votes) - votes.begin();
    elected.push_back({.link = winner});
    for (const std::size_t voter : voters[winner]) {
      elected.back().voters += ballots[voter].empty() ? 0 : 1;
      for (const fabric::LinkId link : ballots[voter]) {
        votes[link] -= 1.0 / static_cast<double>(ballots[voter].size());
      }
      ballots[voter].clear();
    }
  } while (elected.back().voters > 1);
  return elected;
}

}  // namespace ibmedic::bench
