#include "daemon/agent/check_peers.hpp"

#include <algorithm>
#include <random>

#include "daemon/agent/agent.hpp"
#include "lib/base/random.hpp"
#include "probes/burst.hpp"

namespace ibmedic::agent {

// Near peers tell this port from its switch, and far ones its switch from the rest. Those that have
// just answered come first, since a peer that is down tells nothing.
std::vector<Peer> choose_peers(const Agent& agent, const Pings& pings, std::vector<Peer> chosen) {
  constexpr std::size_t kOfEachKind = 2;
  constexpr std::size_t kFewest = 4;
  std::vector<Peer> planned = agent.peers_of(pings->port()->info);
  std::erase_if(planned,
                [&](const Peer& peer) { return peer.trial || pings->has_left(peer.epoch); });
  std::ranges::shuffle(planned, std::minstd_rand(random_number()));
  const Instant lately = Clock::now() - 2 * kLossDeadline;
  std::ranges::partition(planned,
                         [&](const Peer& peer) { return pings->answered_at(peer.epoch) > lately; });
  for (const bool fill : {false, true}) {
    for (const Peer& peer : planned) {
      const std::size_t alike = std::ranges::count_if(
          chosen, [&](const Peer& other) { return !other.trial && other.near == peer.near; });
      if ((fill ? chosen.size() < kFewest : alike < kOfEachKind) &&
          std::ranges::count(chosen, peer.host, &Peer::host) == 0) {
        chosen.push_back(peer);
      }
    }
  }
  return chosen;
}

Task<Testimony> testify(Agent& agent, protocol::WitnessRequest request) {
  constexpr std::size_t kPings = 60;
  const Pings pings = agent.inventory().find(request.port);
  if (!pings) {
    co_return Testimony{};
  }
  std::vector<Peer> peers = choose_peers(agent, pings, {});
  std::erase_if(peers, [&](const Peer& peer) { return peer.host == request.asker; });
  probes::Burst burst;
  co_await burst.send(pings, peers, kPings * peers.size(), Clock::now() + 1s);
  co_await burst.wait(pings, Clock::now() + 700ms);
  Testimony testimony{.same_port = !agent.leaving() && !pings->port()->closed};
  for (const Tally& tally : burst.tally(request.port).tallies) {
    testimony.clean_peers += burst.all_answered_by(tally.peer);
  }
  co_return testimony;
}

}  // namespace ibmedic::agent
