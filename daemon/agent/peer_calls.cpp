#include "daemon/agent/peer_calls.hpp"

#include <fmt/format.h>

#include "daemon/protocol/calls.hpp"

namespace ibmedic::agent {
namespace {

constexpr Duration kPatience = 5s;

Task<protocol::Message> ask(net::Cluster cluster, std::string address, std::uint16_t port,
                            protocol::Message request, Duration patience) {
  const Instant deadline = Clock::now() + patience;
  const auto connection = co_await cluster.dial(std::move(address), port, deadline);
  co_return co_await protocol::exchange(connection.channel, std::move(request),
                                        deadline - Clock::now());
}

}  // namespace

Task<HostStatus> ask_status(net::Cluster cluster, std::string address, std::uint16_t port,
                            Duration patience) {
  co_return protocol::expect<HostStatus>(
      co_await ask(cluster, std::move(address), port, protocol::DescribeRequest{}, patience));
}

Task<Testimony> ask_testimony(net::Cluster cluster, Peer peer, std::string asker) {
  co_return protocol::expect<Testimony>(
      co_await ask(cluster, peer.agent_address, peer.agent_port,
                   protocol::WitnessRequest{peer.epoch, std::move(asker)}, 4s));
}

Task<probes::Agreement> propose(net::Cluster cluster, Peer peer, probes::Offer offer) {
  try {
    const auto connection =
        co_await cluster.dial(peer.agent_address, peer.agent_port, Clock::now() + kPatience);
    co_return probes::Agreement{protocol::expect<probes::Acceptance>(co_await protocol::exchange(
                                    connection.channel, offer, kPatience)),
                                connection.channel};
  } catch (const protocol::Refused& error) {
    throw Error(fmt::format("the peer's agent declined: {}", error.what()));
  } catch (const Error& error) {
    throw Error(fmt::format("the peer's agent does not answer: {}", error.what()));
  }
}

Task<Lifeline> Lifeline::open(net::Cluster cluster, Peer peer, Duration length) {
  const probes::Agreement agreement =
      co_await propose(cluster, peer,
                       {.purpose = probes::Purpose::kPresence,
                        .to = peer.epoch,
                        .seconds = static_cast<std::uint32_t>(length / 1s)});
  co_return Lifeline(peer.host, std::static_pointer_cast<net::Channel>(agreement.session));
}

Task<> Lifeline::confirm() const {
  try {
    co_await protocol::exchange(channel_, protocol::DescribeRequest{}, kPatience);
  } catch (const Error& error) {
    throw Error(
        fmt::format("the agent on {} stopped or restarted during the probe ({}): run it again",
                    host_, error.what()));
  }
}

}  // namespace ibmedic::agent
