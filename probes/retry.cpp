#include "probes/retry.hpp"

#include <cstring>

#include "lib/base/random.hpp"

namespace ibmedic::probes {
namespace {

using Stamp = std::uint64_t;

// Each write differs, which is how the responder sees that the connection is in use.
Task<> write_stamp(RcConnection& connection, Outcome& outcome) {
  const Stamp stamp = random_number();
  std::memcpy(connection.channel().buffer().bytes().data(), &stamp, sizeof stamp);
  const Duration taken = co_await connection.perform(
      "an RC write", rdma::rdma_request(IBV_WR_RDMA_WRITE, connection.remote_memory()),
      sizeof stamp, connection.timers().longest_wait());
  outcome.detail = "an RC write was acknowledged in " + format_duration(taken);
  outcome.figures["acknowledged_us"] = to_microseconds(taken);
}

Task<> keep_writing(StandingProbes& standing, RcConnection& connection) {
  // Not oftener: rxe's retransmit timer then fires into the next write.
  constexpr Duration kInterval = 1s;
  for (bool first = true;; first = false) {
    const Outcome outcome =
        co_await run_probe(Probe::kRetry, standing.target,
                           [&](Outcome& result) { return write_stamp(connection, result); });
    if (first || outcome.failed()) {
      standing.record(outcome);
    }
    if (outcome.result != Result::kOk) {
      co_return;
    }
    standing.acknowledged = outcome.ended;
    if (!co_await standing.pause(kInterval)) {
      co_return;
    }
  }
}

}  // namespace

Task<> keep_probing_retry(std::shared_ptr<StandingProbes> standing) {
  return keep_standing(std::move(standing), Purpose::kRetry, keep_writing);
}

Task<Outcome> probe_retry(Target target) {
  co_return co_await run_probe(Probe::kRetry, target, [&](Outcome& outcome) -> Task<> {
    const auto connection = co_await RcConnection::open(target, Purpose::kConnect, {});
    co_await write_stamp(*connection, outcome);
  });
}

Task<> serve_retry(PortPtr port, RcConnection& connection, const bool& replaced) {
  Stamp seen = 0;
  Instant changed = Clock::now();
  while (co_await port->rest_until(tick_in(5s)) && !replaced) {
    Stamp stamp = 0;
    std::memcpy(&stamp, connection.channel().buffer().bytes().data(), sizeof stamp);
    if (std::exchange(seen, stamp) != stamp) {
      changed = Clock::now();
    } else if (Clock::now() - changed > kStandingLease) {
      break;
    }
  }
}

}  // namespace ibmedic::probes
