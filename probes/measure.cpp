#include "probes/measure.hpp"

#include <algorithm>

namespace ibmedic::probes {
namespace {

constexpr std::size_t kRoundTrips = 400;
constexpr Duration kLongestSpin = 500ms;

Duration spin_round_trips(rdma::QueueSet& queues, rdma::RemoteMemory remote, Duration stall) {
  ibv_send_wr write = rdma::rdma_request(IBV_WR_RDMA_WRITE, remote);
  if (queues.qp.granted().max_inline_data >= kSmallWriteBytes) {
    write.send_flags = IBV_SEND_INLINE;
  }
  const std::string what = name_request(write.opcode, kSmallWriteBytes);
  std::vector<Duration> times;
  times.reserve(kRoundTrips);
  const Instant end = Clock::now() + kLongestSpin;
  do {
    const Instant posted = Clock::now();
    rdma::post_send(queues.qp.get(), 0, queues.buffer.piece(0, kSmallWriteBytes), write);
    auto completion = queues.cq.poll();
    while (!completion && Clock::now() < end) {
      completion = queues.cq.poll();
    }
    if (!completion) {
      completion = queues.cq.wait_until(posted + stall);
    }
    times.push_back(Clock::now() - posted);
    require_success(what, completion, times.back());
  } while (times.size() < kRoundTrips && Clock::now() < end);
  const auto median = times.begin() + std::ssize(times) / 2;
  std::ranges::nth_element(times, median);
  return *median;
}

}  // namespace

Task<Duration> median_round_trip(PortPtr port, RcConnection& connection, Duration stall) {
  co_return co_await port->worker.run(
      "timing round trips",
      [queues = connection.channel().queues(), remote = connection.remote_memory(), stall] {
        return spin_round_trips(*queues, remote, stall);
      },
      stall + Worker::kLimit);
}

Task<double> stream_gbps(RcConnection& connection, Stream stream, Duration stall) {
  const std::string what = name_request(stream.opcode, stream.size);
  const ibv_send_wr request = rdma::rdma_request(stream.opcode, connection.remote_memory());
  const Instant began = Clock::now();
  std::size_t posted = 0;
  for (; posted < stream.window; ++posted) {
    connection.post(request, stream.size);
  }
  for (std::size_t completed = 0; completed < posted; ++completed) {
    const Instant waiting = Clock::now();
    const auto completion = co_await connection.channel().next(waiting + stall);
    require_success(what, completion, Clock::now() - waiting);
    if (Clock::now() < began + stream.length) {
      connection.post(request, stream.size);
      ++posted;
    }
  }
  co_return to_gbps(posted * stream.size, Clock::now() - began);
}

}  // namespace ibmedic::probes
