#include "probes/rc_connection.hpp"

#include <fmt/format.h>

#include "lib/base/text.hpp"

namespace ibmedic::probes {

Task<std::shared_ptr<void>> TransferBuffers::take(bool requested, Instant deadline) {
  Turnstile& buffer = requested ? requests_ : background_;
  auto turn = co_await buffer.enter(deadline);
  if (!turn) {
    throw Error("another transfer has the buffer");
  }
  co_return turn;
}

RcConnection::RcConnection(const Executor& executor, std::shared_ptr<rdma::QueueSet> queues,
                           Purpose purpose)
    : channel_(executor, std::move(queues)) {
  if (moves_data(purpose)) {
    timers_.timeout = 18;  // a window of full packets takes longer than one small one
  }
}

Task<std::unique_ptr<RcConnection>> RcConnection::create(PortPtr port, Purpose purpose,
                                                         Options options, unsigned access) {
  constexpr std::uint32_t kInlineBytes = 8;
  // Rates are measured as jobs register their memory, since some hosts are slow otherwise.
  const rdma::QueuePair::Shape shape{IBV_QPT_RC,   kConnectionDepth, kConnectionDepth,
                                     kInlineBytes, access,           moves_data(purpose)};
  auto queues = co_await port->worker.run(
      "making an RC QP",
      [worker = port->worker, device = port->device, info = port->info, shape,
       bytes = options.bytes] { return worker.make<rdma::QueueSet>(device, info, shape, bytes); });
  auto connection = std::make_unique<RcConnection>(co_await asio::this_coro::executor,
                                                   std::move(queues), purpose);
  connection->turn_ = std::move(options.turn);
  connection->transferring_ = moves_data(purpose) ? port->transfers.begin() : nullptr;
  connection->loading_ = purpose == Purpose::kLoad ? port->loads.begin() : nullptr;
  connection->streaming_ = options.streams ? port->streams.begin() : nullptr;
  co_return connection;
}

Task<> RcConnection::connect(PortPtr port, rdma::QpEnd remote) {
  co_await port->worker.run(
      "ibv_modify_qp", [queues = channel_.queues(), remote, path = port->path, timers = timers_] {
        queues->qp.connect(remote, path, timers);
      });
}

Task<std::unique_ptr<RcConnection>> RcConnection::open(const Target& target, Purpose purpose,
                                                       Options options) {
  auto connection = co_await create(target.port, purpose, options, 0);
  const rdma::QpEnd own = connection->channel_.queues()->qp.end();
  connection->agreement_ =
      co_await target.propose({.purpose = purpose,
                               .from = target.port->epoch,
                               .to = target.peer.epoch,
                               .address = own.address,
                               .qpn = own.qpn,
                               .psn = own.psn,
                               .bytes = options.bytes,
                               .seconds = static_cast<std::uint32_t>(options.lasts / 1s),
                               .streams = options.streams,
                               .requested = options.requested});
  try {
    co_await connection->connect(
        target.port, {target.peer.address, connection->remote().qpn, connection->remote().psn,
                      connection->remote().reads});
  } catch (const rdma::VerbsError& error) {
    if (error.unreachable()) {
      throw ProbeFailure(Result::kFailed,
                         fmt::format("{}: the peer's address does not resolve", error.what()));
    }
    throw;
  }
  co_return connection;
}

Task<std::unique_ptr<RcConnection>> RcConnection::accept(PortPtr port, Offer offer, Options options,
                                                         unsigned access) {
  auto connection = co_await create(port, offer.purpose, std::move(options), access);
  if (offer.purpose != Purpose::kUnready) {
    co_await connection->connect(port, {offer.address, offer.qpn, offer.psn});
  }
  co_return connection;
}

void RcConnection::post(const ibv_send_wr& request, std::size_t size) {
  rdma::post_send(channel_.qp(), 0, channel_.buffer().piece(0, size), request);
}

Task<Duration> RcConnection::perform(std::string what, ibv_send_wr request, std::size_t size,
                                     Duration limit) {
  const Instant posted = Clock::now();
  post(request, size);
  const auto completion = co_await channel_.next(posted + limit);
  const Duration taken = Clock::now() - posted;
  require_success(what, completion, taken);
  co_return taken;
}

std::string name_request(ibv_wr_opcode opcode, std::size_t size) {
  return fmt::format("an RDMA {} of {}", opcode == IBV_WR_RDMA_READ ? "read" : "write",
                     format_bytes(size));
}

}  // namespace ibmedic::probes
