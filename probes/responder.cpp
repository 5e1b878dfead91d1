#include "probes/responder.hpp"

#include <algorithm>
#include <array>

#include "probes/connect_cm.hpp"
#include "probes/retry.hpp"
#include "probes/rnr.hpp"
#include "probes/soak.hpp"

namespace ibmedic::probes {
namespace {

constexpr long kMostLinks = 256;
constexpr long kMostListeners = 32;
constexpr long kMostLoads = 32;

// The responder's end of one kind of connection.
struct Role {
  Purpose purpose;
  unsigned access = 0;    // all that the peer may do to its memory
  bool standing = false;  // it outlasts its session, until `serve` ends
  void (*prepare)(RcConnection&) = nullptr;
  Task<> (*serve)(PortPtr, RcConnection&, const bool& replaced) = nullptr;
};

constexpr auto kRoles = std::to_array<Role>({
    {Purpose::kRetry, IBV_ACCESS_REMOTE_WRITE, true, nullptr, serve_retry},
    {Purpose::kRnr, 0, true, grant_credits, serve_rnr},
    {Purpose::kRnrOnce, 0, false, grant_credits, serve_rnr},
    {Purpose::kConnect, IBV_ACCESS_REMOTE_WRITE},
    {Purpose::kTransfer,
     IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC},
    {Purpose::kLoad, IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ},
    {Purpose::kDeaf},
    {Purpose::kUnready},
});

const Role& role_of(Purpose purpose) {
  const auto* role = std::ranges::find(kRoles, purpose, &Role::purpose);
  if (role == kRoles.end()) {
    throw Error("it is too old for this probe");
  }
  return *role;
}

// Each copy of the pool's pointer is a ticket.
std::shared_ptr<void> draw_ticket(std::shared_ptr<void>& pool, long most) {
  if (!pool) {
    pool = std::make_shared<char>();
  }
  if (pool.use_count() > most) {
    throw Error("it holds too many probe connections");
  }
  return pool;
}

}  // namespace

struct Responder::Held {
  Role role;
  std::shared_ptr<void> ticket;
  std::unique_ptr<RcConnection> connection;
  bool replaced = false;
};

Task<Agreement> Responder::accept(PortPtr port, Offer offer) {
  if (offer.purpose == Purpose::kPresence) {
    co_return Agreement{.session = draw_ticket(link_tickets_, kMostLinks)};
  }
  if (offer.purpose == Purpose::kCm) {
    co_return Agreement{co_await accept_connect_cm(
        port, draw_ticket(listener_tickets_[port->info.device], kMostListeners))};
  }
  const Role role = role_of(offer.purpose);
  const auto held = std::make_shared<Held>(Held{role, draw_ticket(link_tickets_, kMostLinks)});
  RcConnection::Options options;
  if (offer.purpose == Purpose::kTransfer) {
    options.bytes = std::clamp<std::size_t>(offer.bytes, kConnectionBufferBytes, kLargestTransfer);
    options.streams = offer.streams;
    // Longer than a check's transfer stalls, and shorter than the peer waits for this answer.
    options.turn = co_await buffers_.take(offer.requested, Clock::now() + 3500ms);
  }
  if (offer.purpose == Purpose::kLoad) {
    options = {
        .bytes = kLargestLoad, .turn = draw_ticket(load_tickets_, kMostLoads), .streams = true};
  }
  const bool atomics = port->device->limits().atomic_cap != IBV_ATOMIC_NONE;
  held->connection = co_await RcConnection::accept(
      port, offer, std::move(options),
      atomics ? role.access : role.access & ~IBV_ACCESS_REMOTE_ATOMIC);
  const rdma::QueueSet& queues = *held->connection->channel().queues();
  const rdma::QpEnd end = queues.qp.end();
  Agreement agreement{{.qpn = end.qpn,
                       .psn = end.psn,
                       .memory_address = queues.buffer.address(),
                       .rkey = queues.buffer.rkey(),
                       .atomics = atomics,
                       .busy = port->is_loaded(),
                       .reads = end.reads,
                       .load_unknown = port->load_unknown}};

  if (role.standing) {
    std::erase_if(standing_, [](const auto& entry) { return entry.second.expired(); });
    if (const auto old =
            std::exchange(standing_[{offer.from, offer.to, offer.purpose}], held).lock()) {
      old->replaced = true;
    }
  } else {
    agreement.session = {held.get(), [held](void*) {
                           held->replaced = true;
                           held->connection->channel().cancel();
                         }};
  }
  if (role.prepare != nullptr) {
    role.prepare(*held->connection);
  }
  if (role.serve != nullptr) {
    spawn(co_await asio::this_coro::executor, serve(port, held));
  }
  co_return agreement;
}

Duration Responder::session_length(const Offer& offer) {
  const bool soaks = moves_data(offer.purpose) || offer.purpose == Purpose::kPresence;
  return std::min<Duration>(offer.seconds * 1s, soaks ? kLongestSoak + 1h : kLongestSession);
}

Task<> Responder::serve(PortPtr port, std::shared_ptr<Held> held) {
  co_await held->role.serve(port, *held->connection, held->replaced);
}

}  // namespace ibmedic::probes
