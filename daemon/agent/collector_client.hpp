#pragma once

#include <optional>

#include "daemon/protocol/messages.hpp"
#include "lib/config/config.hpp"
#include "lib/net/channel.hpp"

namespace ibmedic::agent {

class Agent;

// The reports to one collector, and what it answers.
class CollectorClient {
 public:
  CollectorClient(Agent& agent, HostPort collector)
      : agent_(agent), collector_(std::move(collector)) {}

  Task<> run();

  // These travel with the next heartbeat, and failures make it leave at once.
  void add(const TallyBatch& batch);
  void add(const Outcome& outcome);
  void add(const protocol::Growth& growth);
  void add(const PortCongestion& congestion);
  void add(const FlowTrace& trace);
  void add_reached(Epoch port, Epoch peer);
  void hurry();

  // Sends a heartbeat now. False where the collector has not answered one by the deadline.
  Task<bool> renew_orders(Instant deadline);

  const HostPort& collector() const { return collector_; }
  bool connected() const { return connected_; }
  const std::shared_ptr<const PeerLists>& peers() const { return peers_; }
  const protocol::Ack& orders() const { return orders_; }  // the last, without its peers

 private:
  Task<> converse();
  void take(protocol::Ack ack);
  void drop_old();

  Agent& agent_;
  HostPort collector_;
  protocol::Beat next_;
  Signal hurried_;
  Signal answered_;
  bool urgent_ = false;
  bool connected_ = false;
  bool knows_used_ports_ = false;
  std::uint64_t peers_version_ = 0;
  std::shared_ptr<const PeerLists> peers_;
  protocol::Ack orders_;
};

}  // namespace ibmedic::agent
