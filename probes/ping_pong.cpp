#include "probes/ping_pong.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace ibmedic::probes {
namespace {

constexpr std::size_t kReceiveSlots = 128;  // rides out a pause of the responder
constexpr std::size_t kSendSlots = 32;
constexpr std::size_t kSlots = kReceiveSlots + kSendSlots;
constexpr std::size_t kGrhBytes = 40;
constexpr std::size_t kMostContacts = 1024;

std::size_t slot_bytes(const PortInfo& port) { return kGrhBytes + port.address.mtu; }

PortAddress origin_of(const Datagram& datagram) {
  return {.lid = datagram.lid, .gid = datagram.gid, .needs_grh = datagram.needs_grh};
}

void require_ok(const rdma::Completion& completion) {
  if (!completion.ok()) {
    throw Error("the UD QP failed with " + rdma::describe_status(completion.status));
  }
}

}  // namespace

Task<std::shared_ptr<PingPong>> PingPong::open(PortPtr port) {
  auto queues = co_await port->worker.run(
      "making the UD QP", [worker = port->worker, device = port->device, info = port->info] {
        const rdma::QueuePair::Shape shape{IBV_QPT_UD, kSlots, kReceiveSlots};
        auto made = worker.make<rdma::QueueSet>(device, info, shape, kSlots * slot_bytes(info));
        made->qp.start_datagrams();
        if (!info.infiniband && device->source_port_rule() == rdma::SourcePortRule::kQpNumber) {
          made->add_senders(info, shape, kMostFlows - 1);
        }
        return made;
      });
  const auto executor = co_await asio::this_coro::executor;
  const auto self = std::make_shared<PingPong>(executor, std::move(port), std::move(queues));
  spawn(executor, serve(self));
  spawn(executor, end_serving(self));
  co_return self;
}

PingPong::PingPong(const Executor& executor, PortPtr port, std::shared_ptr<rdma::QueueSet> queues)
    : executor_(executor),
      port_(std::move(port)),
      slots_(kSlots),
      channel_(executor, std::move(queues)),
      addresses_(executor, port_),
      ledger_(port_->epoch),
      flows_(port_->epoch) {
  for (std::size_t slot = 0; slot < kReceiveSlots; ++slot) {
    receive_into(slot);
  }
}

Task<> PingPong::serve(std::shared_ptr<PingPong> self) {
  try {
    while (!self->port_->closed) {
      if (!self->take_arrivals(kReceiveSlots / 2)) {
        // A flood must leave the loop time for other work, and these replies time to go out.
        co_await sleep_for(200us);
      } else if (!self->port_->closed && co_await self->channel_.wait()) {
        self->channel_.queues()->cq.acknowledge();
      }
    }
  } catch (const Error& error) {
    self->give_up(error);
  }
}

Task<> PingPong::end_serving(std::shared_ptr<PingPong> self) {
  co_await self->port_->rest_until(Instant::max());
  self->channel_.cancel();
}

// False where more may be waiting.
bool PingPong::take_arrivals(std::size_t most) {
  for (; most > 0; --most) {
    const auto arrival = channel_.queues()->cq.take();
    reclaim_sends();  // first, since a reply is timed from its ping's completion
    if (!arrival) {
      return true;
    }
    handle(*arrival);
  }
  return false;
}

void PingPong::reclaim_sends() {
  while (const auto sent = channel_.queues()->send_cq->poll()) {
    require_ok(*sent);
    Slot& slot = slots_.at(sent->id);
    slot.address.reset();
    if (sent->id < kReceiveSlots) {
      receive_into(sent->id);
    } else if (Ping* ping = ledger_.find(slot.sequence)) {
      ping->sent_timestamp = sent->timestamp;
    }
  }
}

void PingPong::handle(const rdma::Completion& arrival) {
  require_ok(arrival);
  ++port_->datagrams;
  const Instant arrived = Clock::now();
  const auto datagram = decode(channel_.buffer().bytes().subspan(
      payload_offset(arrival.id), std::max<std::size_t>(arrival.bytes, kGrhBytes) - kGrhBytes));
  // Only those with the key are told a port's epoch.
  const bool ours = datagram && datagram->to == port_->epoch;
  if (ours) {
    note_hops(*datagram,
              channel_.buffer().bytes().subspan(payload_offset(arrival.id) - kGrhBytes, kGrhBytes));
  }
  if (ours && datagram->reply) {
    note_reply(*datagram, arrival);
  } else if (ours && rdma::is_unicast(port_->info, origin_of(*datagram))) {
    if (auto address = addresses_.cached(origin_of(*datagram), datagram->flow)) {
      reply(*datagram, arrival, arrived, std::move(address));
      return;
    }
    // Senders that do not resolve must leave slots for the others.
    if (awaiting_address_ < kReceiveSlots / 2) {
      ++awaiting_address_;
      spawn(executor_, resolve_and_reply(shared_from_this(), *datagram, arrival, arrived));
      return;
    }
  }
  receive_into(arrival.id);
}

Task<> PingPong::resolve_and_reply(std::shared_ptr<PingPong> self, Datagram ping,
                                   rdma::Completion arrival, Instant arrived) {
  std::shared_ptr<ibv_ah> address;
  try {
    address = co_await self->addresses_.find(origin_of(ping), ping.flow);
  } catch (const Error& error) {
    // Unless the address is to blame, pings now go unanswered through this host's fault. A new
    // epoch keeps the link from the blame.
    const auto* refusal = dynamic_cast<const rdma::VerbsError*>(&error);
    if (refusal == nullptr || refusal->error() != EINVAL) {
      self->give_up(error);
    }
  }
  --self->awaiting_address_;
  if (address) {
    self->reply(ping, arrival, arrived, std::move(address));
  } else {
    self->receive_into(arrival.id);
  }
}

void PingPong::reply(const Datagram& ping, const rdma::Completion& arrival, Instant arrived,
                     std::shared_ptr<ibv_ah> address) {
  double delay_us = to_microseconds(Clock::now() - arrived);
  const rdma::Device& device = *port_->device;
  if (const auto now = arrival.timestamp ? device.read_clock() : std::nullopt) {
    delay_us = device.clock()->microseconds(*arrival.timestamp, *now);
  }
  Datagram answer{.reply = true,
                  .damaged = ping.damaged,
                  .leaving = leaving_,
                  .to = ping.from,
                  .sequence = ping.sequence,
                  .delay_ns = static_cast<std::uint32_t>(std::min(delay_us * 1e3, 4e9)),
                  .flow = ping.flow};
  mark_flow(answer, ping.gid);
  send(arrival.id, answer, arrival.bytes - kGrhBytes, std::move(address),
       ping.qpn != 0 ? ping.qpn : arrival.source_qp);
}

void PingPong::note_reply(const Datagram& reply, const rdma::Completion& arrival) {
  Ping* ping = ledger_.find(reply.sequence);
  if (ping == nullptr || ping->peer != reply.from || ping->rtt_us) {
    return;
  }
  const Instant now = Clock::now();
  double rtt_us = to_microseconds(now - ping->sent);
  if (ping->sent_timestamp && arrival.timestamp) {
    rtt_us = std::min(
        rtt_us, port_->device->clock()->microseconds(*ping->sent_timestamp, *arrival.timestamp));
  }
  constexpr double kShortest = 0.1;  // two clocks never agree exactly, and 0 means no reply
  ping->rtt_us = std::max(rtt_us - reply.delay_ns / 1e3, kShortest);
  ping->damaged = reply.damaged;
  Contact& contact = contacts_[reply.from];
  contact.answered = now;
  contact.left = reply.leaving;
  if (ping->trial) {
    reached_.insert(reply.from);
  }
  last_answer_ = now;
  answers_.notify();
}

Task<std::shared_ptr<const Ping>> PingPong::ping(Peer peer) {
  const Turn turn = take_turn(peer);
  return resolve_and_send(std::move(peer), turn);
}

Task<std::shared_ptr<const Ping>> PingPong::resolve_and_send(Peer peer, Turn turn) {
  const auto self = shared_from_this();
  std::shared_ptr<ibv_ah> address;
  try {
    address = co_await addresses_.find(peer.address, turn.flow);
  } catch (const Error&) {
    co_return nullptr;
  }
  co_return send_ping(peer, turn, std::move(address));
}

void PingPong::launch(const Peer& peer) {
  const Turn turn = take_turn(peer);
  if (auto address = addresses_.cached(peer.address, turn.flow)) {
    send_ping(peer, turn, std::move(address));
  } else {
    spawn(executor_, resolve_and_ping(shared_from_this(), peer, turn));
  }
}

Task<> PingPong::resolve_and_ping(std::shared_ptr<PingPong> self, Peer peer, Turn turn) {
  co_await self->resolve_and_send(std::move(peer), turn);
}

PingPong::Turn PingPong::take_turn(const Peer& peer) {
  if (contacts_.size() >= kMostContacts && !contacts_.contains(peer.epoch)) {
    contacts_.erase(
        std::ranges::min_element(contacts_, {}, [](const auto& one) { return one.second.pinged; }));
  }
  Contact& contact = contacts_[peer.epoch];
  contact.pinged = Clock::now();
  const std::uint32_t turn = contact.turn++;
  const Flow count = rdma::is_routed(port_->info, peer.address.gid) ? flow_count_ : 1;
  const auto flow = static_cast<Flow>(turn % count);
  return {flow, ((turn / count) + flow) % 2 == 1 && !peer.trial};
}

std::shared_ptr<const Ping> PingPong::send_ping(const Peer& peer, Turn turn,
                                                std::shared_ptr<ibv_ah> address) {
  try {
    reclaim_sends();
  } catch (const Error& error) {
    give_up(error);
  }
  if (port_->closed) {
    return nullptr;
  }
  const auto ping = ledger_.add({.peer = peer.epoch,
                                 .large = turn.large,
                                 .trial = peer.trial,
                                 .sent = Clock::now(),
                                 .flow = turn.flow});
  // With no neighbour, or a send queue that the link does not drain, the ping is as good as lost.
  const auto free = std::find_if(slots_.begin() + kReceiveSlots, slots_.end(),
                                 [](const Slot& slot) { return !slot.address; });
  if (address && free != slots_.end()) {
    const std::size_t size =
        turn.large ? std::min(port_->info.address.mtu, peer.address.mtu) : kSmallProbeBytes;
    Datagram datagram{
        .to = peer.epoch, .sequence = ping->sequence, .qpn = qpn(), .flow = turn.flow};
    mark_flow(datagram, peer.address.gid);
    send(free - slots_.begin(), datagram, std::max<std::size_t>(size, kSmallProbeBytes),
         std::move(address), peer.qpn);
  }
  return ping;
}

void PingPong::send(std::size_t slot, Datagram datagram, std::size_t size,
                    std::shared_ptr<ibv_ah> address, std::uint32_t qpn) {
  const PortAddress& own = port_->info.address;
  datagram.from = port_->epoch;
  datagram.lid = own.lid;
  datagram.gid = own.gid;
  datagram.needs_grh = own.needs_grh;
  encode(datagram, channel_.buffer().bytes().subspan(payload_offset(slot), size));
  try {
    rdma::post_send(sender_of(datagram.flow), slot,
                    channel_.buffer().piece(payload_offset(slot), size),
                    rdma::datagram_request(address.get(), qpn));
    slots_[slot] = {std::move(address), datagram.sequence};
    ++port_->datagrams;
  } catch (const Error& error) {
    give_up(error);
  }
}

void PingPong::give_up(const Error& error) {
  if (!port_->closed) {
    spdlog::warn("{}: {}", port_->info.key(), error.what());
    port_->close();
  }
}

void PingPong::receive_into(std::size_t slot) {
  const std::size_t size = slot_bytes(port_->info);
  rdma::post_receive(channel_.qp(), slot, channel_.buffer().piece(slot * size, size));
}

std::size_t PingPong::payload_offset(std::size_t slot) const {
  return slot * slot_bytes(port_->info) + kGrhBytes;
}

std::vector<TallyBatch> PingPong::settle(Instant attentive_since) {
  const Instant now = Clock::now();
  try {
    // After a pause, this may run before the replies that came in time have been read.
    take_arrivals(kReceiveSlots);
  } catch (const Error& error) {
    give_up(error);
    return {};
  }
  ledger_.settle(now, attentive_since);
  std::erase_if(contacts_, [now](const auto& old) { return now - old.second.pinged > 1h; });
  std::vector<TallyBatch> batches = ledger_.take_batches();
  for (const TallyBatch& batch : batches) {
    for (const Tally& tally : batch.tallies) {
      if (tally.lost > 0) {
        flows_.note_loss(tally.peer, tally.flow, now);
      }
    }
  }
  return batches;
}

PortProgress PingPong::progress() const {
  return {.port = port_->epoch,
          .answered = ledger_.unlisted(),
          .load = port_->is_loaded()    ? Load::kBusy
                  : port_->load_unknown ? Load::kUnknown
                                        : Load::kIdle,
          .timestamps = static_cast<bool>(port_->device->clock())};
}

Instant PingPong::answered_at(Epoch peer) const {
  const auto contact = contacts_.find(peer);
  return contact == contacts_.end() ? Instant() : contact->second.answered;
}

bool PingPong::has_left(Epoch peer) const {
  const auto contact = contacts_.find(peer);
  return contact != contacts_.end() && contact->second.left;
}

}  // namespace ibmedic::probes
