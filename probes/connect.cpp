#include "probes/connect.hpp"

#include <fmt/format.h>

#include "probes/measure.hpp"

namespace ibmedic::probes {
namespace {

Task<Duration> write(RcConnection& connection, std::string what, Duration limit) {
  return connection.perform(std::move(what),
                            rdma::rdma_request(IBV_WR_RDMA_WRITE, connection.remote_memory()),
                            kSmallWriteBytes, limit);
}

Task<Duration> quickest_round_trip(RcConnection& connection, Duration limit) {
  constexpr int kWrites = 8;
  Duration quickest = Duration::max();
  for (int count = 0; count < kWrites; ++count) {
    quickest = std::min(quickest, co_await write(connection, "an RC write", limit));
  }
  co_return quickest;
}

}  // namespace

Task<Outcome> probe_connect(Target target, Duration limit, bool spin) {
  co_return co_await run_probe(Probe::kConnect, target, [&](Outcome& outcome) -> Task<> {
    const auto connection = co_await RcConnection::open(target, Purpose::kConnect, {});
    const Duration setup = Clock::now() - outcome.started;
    const Duration first = co_await write(*connection, "the first message", limit);
    const Duration warm = co_await (spin ? median_round_trip(target.port, *connection, limit)
                                         : quickest_round_trip(*connection, limit));
    outcome.detail = fmt::format("set-up {}, first message {}, warm {}", format_duration(setup),
                                 format_duration(first), format_duration(warm));
    outcome.figures = {{"setup_us", to_microseconds(setup)},
                       {"first_message_us", to_microseconds(first)},
                       {"warm_us", to_microseconds(warm)}};
  });
}

}  // namespace ibmedic::probes
