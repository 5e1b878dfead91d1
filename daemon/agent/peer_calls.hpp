#pragma once

#include "daemon/protocol/messages.hpp"
#include "lib/net/channel.hpp"
#include "probes/rc_connection.hpp"

// What an agent asks of another, over the management network. All of these throw Error.
namespace ibmedic::agent {

Task<HostStatus> ask_status(net::Cluster cluster, std::string address, std::uint16_t port,
                            Duration patience);
Task<Testimony> ask_testimony(net::Cluster cluster, Peer peer, std::string asker);
Task<probes::Agreement> propose(net::Cluster cluster, Peer peer, probes::Offer offer);

// A connection that stays open while a peer is probed. An agent that has gone takes its QPs along,
// which from the fabric looks just like a dead link.
class Lifeline {
 public:
  static Task<Lifeline> open(net::Cluster cluster, Peer peer, Duration length);

  // Returns only if the same process still answers, and is not stopping.
  Task<> confirm() const;

 private:
  Lifeline(std::string host, net::ChannelPtr channel)
      : host_(std::move(host)), channel_(std::move(channel)) {}

  std::string host_;
  net::ChannelPtr channel_;
};

}  // namespace ibmedic::agent
