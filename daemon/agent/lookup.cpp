#include "daemon/agent/lookup.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/agent/agent.hpp"
#include "daemon/agent/peer_calls.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/evidence/reach.hpp"
#include "lib/host/sysfs.hpp"

namespace ibmedic::agent {

Task<Remote> look_up(Agent& agent, std::string host, Duration patience) {
  std::string address = host;
  std::uint16_t port = agent.config().agent.cluster_port;
  for (const auto& [key, peers] : *agent.peer_lists()) {
    if (const auto known = std::ranges::find(peers, host, &Peer::host); known != peers.end()) {
      address = known->agent_address;
      port = known->agent_port;
    }
  }
  try {
    co_return Remote{co_await ask_status(agent.cluster(), address, port, patience), address};
  } catch (const Error& error) {
    throw Error(
        fmt::format("no agent answers on {}: {}", printable(host), printable(error.what())));
  }
}

std::optional<Peer> match_port(const Agent& agent, const PortInfo& own, const Remote& remote) {
  const std::vector<FabricConfig>& fabrics = agent.config().fabrics;
  const auto fabric_of = [&](const PortInfo& port) {
    return std::ranges::find_if(fabrics, [&](const FabricConfig& one) {
      return host::matches(one.devices, port.device, port.number);
    });
  };
  const auto fabric = fabric_of(own);
  const bool routed = fabric == fabrics.end() ? agent.config().collector.routed : fabric->routed;
  const std::vector<Peer> planned = agent.peers_of(own);
  std::optional<Peer> best;
  std::tuple<bool, bool, bool> best_rank;
  for (const PortStatus& port : remote.status.ports) {
    const PortInfo& info = port.info;
    if (port.epoch == 0 || diagnosis::reach_kind(info) != diagnosis::reach_kind(own) ||
        !diagnosis::can_talk(info.address, own.address) || info.sm_lid != own.sm_lid) {
      continue;
    }
    const auto listed = std::ranges::find_if(planned, [&](const Peer& peer) {
      return !peer.trial && peer.end() == make_peer(remote.status, port, "").end();
    });
    const bool certain =
        listed != planned.end() ||
        (routed && !own.infiniband && !info.infiniband && fabric_of(info) == fabric) ||
        diagnosis::reach_key(remote.status.name, info, false) ==
            diagnosis::reach_key(agent.config().agent.name, own, false);
    const std::tuple rank(certain, info.device == own.device, info.number == own.number);
    if ((certain || info.key() == own.key() || own.infiniband) && (!best || rank > best_rank)) {
      best_rank = rank;
      best = make_peer(remote.status, port, remote.address);
      best->trial = !certain;
      best->near = listed != planned.end() && listed->near;
    }
  }
  return best;
}

}  // namespace ibmedic::agent
