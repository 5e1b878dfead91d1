#include "daemon/agent/route_check.hpp"

#include "daemon/agent/agent.hpp"
#include "lib/host/interfaces.hpp"
#include "lib/host/routes.hpp"

namespace ibmedic::agent {
namespace {

using Ways = std::vector<std::pair<PortInfo, Gid>>;

// One for each port. Another rail may be out of reach by design.
Ways find_silent_peers(Agent& agent) {
  Ways ways;
  for (const Pings& pings :
       agent.paused() ? std::vector<Pings>() : agent.inventory().live_ports()) {
    const PortInfo& port = pings->port()->info;
    for (const Peer& peer : agent.peers_of(port)) {
      if (peer.device == port.device && rdma::is_routed(port, peer.address.gid) &&
          Clock::now() - pings->answered_at(peer.epoch) > 15s) {
        ways.emplace_back(port, peer.address.gid);
        break;
      }
    }
  }
  return ways;
}

// RDMA asks for a route by the port's own interface. With none, the kernel takes the peer to be on
// the link.
std::vector<audit::StrayRoute> find_stray_routes(const Ways& ways) {
  std::vector<audit::StrayRoute> routes;
  for (const auto& [port, peer] : ways) {
    const auto own = host::find_route(port.address.gid, peer, port.interface);
    if (const auto any = host::find_route(port.address.gid, peer, 0);
        any && !(own && own->has_gateway)) {
      routes.push_back({port.key(), host::format_ip(peer), any->interface});
    }
  }
  return routes;
}

}  // namespace

Task<> keep_checking_routes(Agent& agent) {
  Worker worker(1);
  while (true) {
    co_await sleep_until(tick_in(10s));
    const Ways ways = find_silent_peers(agent);
    try {
      std::vector<audit::StrayRoute> routes;
      if (!ways.empty()) {
        routes =
            co_await worker.run("looking up routes", [ways] { return find_stray_routes(ways); });
      }
      agent.inventory().set_stray_routes(std::move(routes));
    } catch (const TimeoutError&) {
      // What was found last stands.
    }
  }
}

}  // namespace ibmedic::agent
