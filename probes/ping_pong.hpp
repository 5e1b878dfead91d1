#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "lib/rdma/channel.hpp"
#include "probes/address_book.hpp"
#include "probes/datagram.hpp"
#include "probes/flow_table.hpp"
#include "probes/ledger.hpp"
#include "probes/trace_socket.hpp"

namespace ibmedic::probes {

// A port's UD QP: it answers pings, sends those it is asked to, and keeps count of them.
class PingPong : public std::enable_shared_from_this<PingPong> {
 public:
  // It answers until the port closes, and closes the port where its QP fails. Throws Error.
  static Task<std::shared_ptr<PingPong>> open(PortPtr port);

  PingPong(const Executor& executor, PortPtr port, std::shared_ptr<rdma::QueueSet> queues);

  const PortPtr& port() const { return port_; }
  std::uint32_t qpn() const { return channel_.qp()->qp_num; }

  // Small and full-MTU pings take turns. Null where this host could not send one.
  Task<std::shared_ptr<const Ping>> ping(Peer peer);

  // The same, for one who wants only the count.
  void launch(const Peer& peer);

  // Counts the pings whose deadline has passed.
  std::vector<TallyBatch> settle(Instant attentive_since);

  // As of then.
  PortProgress progress() const;

  // The trial peers that have answered since the last call.
  std::set<Epoch> take_reached() { return std::exchange(reached_, {}); }

  Instant answered_at(Epoch peer) const;
  Instant last_answer() const { return last_answer_; }
  Signal& answers() { return answers_; }

  // Pings to a routed peer take turns among so many.
  void set_flow_count(Flow count) { flow_count_ = count; }
  FlowTable& flows() { return flows_; }

  // Where the adapter's rule for source ports is not known, that of some other flow.
  FlowHeader header_of(const Gid& to, Flow flow) const;

  // Replies tell peers to stop, so that their connections end before this side's QPs do.
  void announce_leaving() { leaving_ = true; }
  bool has_left(Epoch peer) const;

 private:
  struct Contact {
    Instant pinged;
    Instant answered;
    std::uint32_t turn = 0;
    bool left = false;
  };
  struct Turn {
    Flow flow = 0;
    bool large = false;
  };
  // A piece of the buffer. A reply goes out from the slot that its ping came into.
  struct Slot {
    std::shared_ptr<ibv_ah> address;  // set while a send is in flight
    std::uint32_t sequence = 0;
  };

  static Task<> serve(std::shared_ptr<PingPong> self);
  static Task<> end_serving(std::shared_ptr<PingPong> self);
  static Task<> resolve_and_ping(std::shared_ptr<PingPong> self, Peer peer, Turn turn);
  static Task<> resolve_and_reply(std::shared_ptr<PingPong> self, Datagram ping,
                                  rdma::Completion arrival, Instant arrived);
  bool take_arrivals(std::size_t most);
  void reclaim_sends();
  void handle(const rdma::Completion& arrival);
  void reply(const Datagram& ping, const rdma::Completion& arrival, Instant arrived,
             std::shared_ptr<ibv_ah> address);
  Task<std::shared_ptr<const Ping>> resolve_and_send(Peer peer, Turn turn);
  Turn take_turn(const Peer& peer);
  std::shared_ptr<const Ping> send_ping(const Peer& peer, Turn turn,
                                        std::shared_ptr<ibv_ah> address);
  void note_reply(const Datagram& reply, const rdma::Completion& arrival);
  void note_hops(const Datagram& datagram, std::span<const std::byte> header);
  void mark_flow(Datagram& datagram, const Gid& to);
  ibv_qp* sender_of(Flow flow) const;
  void send(std::size_t slot, Datagram datagram, std::size_t size, std::shared_ptr<ibv_ah> address,
            std::uint32_t qpn);
  void give_up(const Error& error);
  void receive_into(std::size_t slot);
  std::size_t payload_offset(std::size_t slot) const;

  Executor executor_;
  PortPtr port_;
  std::vector<Slot> slots_;  // before the channel, so that the handles outlast the QP's use
  rdma::Channel channel_;
  AddressBook addresses_;
  Ledger ledger_;
  FlowTable flows_;
  Flow flow_count_ = 1;
  std::map<Epoch, Contact> contacts_;
  std::set<Epoch> reached_;
  Instant last_answer_;
  Signal answers_;
  std::size_t awaiting_address_ = 0;  // pings, each of which holds a slot
  bool leaving_ = false;
};

}  // namespace ibmedic::probes
