#include "probes/transfer.hpp"

#include <fmt/format.h>

#include <cstring>

#include "lib/base/random.hpp"
#include "lib/base/text.hpp"
#include "probes/measure.hpp"

namespace ibmedic::probes {
namespace {

Task<> check_atomics(RcConnection& connection, Duration stall) {
  const rdma::Bytes word = connection.channel().buffer().bytes().first(sizeof(std::uint64_t));
  // Adapters differ in the byte order of atomics, and these values read the same in both.
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  const auto expect_old = [&](std::string what, ibv_send_wr request, std::uint64_t old) -> Task<> {
    co_await connection.perform(what, request, word.size(), stall);
    if (std::memcmp(word.data(), &old, word.size()) != 0) {
      throw ProbeFailure(Result::kCorrupt, what + " returned a wrong value");
    }
  };
  std::memcpy(word.data(), &kOnes, word.size());
  const rdma::RemoteMemory remote = connection.remote_memory();
  co_await connection.perform("an RDMA write of 8 B", rdma::rdma_request(IBV_WR_RDMA_WRITE, remote),
                              word.size(), stall);
  co_await expect_old("an atomic compare-and-swap",
                      rdma::atomic_request(IBV_WR_ATOMIC_CMP_AND_SWP, remote, kOnes, 2 * kOnes),
                      kOnes);
  for (const std::uint64_t old : {2 * kOnes, 5 * kOnes}) {
    co_await expect_old("an atomic fetch-and-add",
                        rdma::atomic_request(IBV_WR_ATOMIC_FETCH_AND_ADD, remote, 3 * kOnes, 0),
                        old);
  }
}

// One request is over before a fast link has shown its rate, so those get a queue of them.
std::uint32_t window_for(Duration one_request) {
  return std::min<std::int64_t>(kConnectionDepth, 20ms / std::max<Duration>(one_request, 1us));
}

// `one_write` is the time of a write of the outcome's size.
Task<> measure_rates(RcConnection& connection, TransferLimits limits, Duration one_write,
                     Outcome& outcome) {
  const Duration stall = std::max(limits.stall, 8 * one_write);
  double& gbps = outcome.figures["gbps"];
  gbps = to_gbps(outcome.size, one_write);
  if (limits.streams) {
    constexpr std::size_t kStreamedBytes = 1 << 20;
    const std::size_t size = std::min<std::size_t>(kStreamedBytes, outcome.size);
    const std::uint32_t window =
        std::max(window_for(one_write / static_cast<int>(outcome.size / size)), 2U);
    gbps = co_await stream_gbps(connection, {IBV_WR_RDMA_WRITE, size, window, 500ms}, stall);
    const double read_gbps =
        co_await stream_gbps(connection, {IBV_WR_RDMA_READ, size, window, 500ms}, stall);
    outcome.figures["read_gbps"] = read_gbps;
  } else if (const std::uint32_t window = window_for(one_write); window > 0) {
    gbps = std::max(
        gbps, co_await stream_gbps(connection, {IBV_WR_RDMA_WRITE, outcome.size, window}, stall));
  }
}

// Below this rate a CPU may be the limit, as on Soft-RoCE, and a shortfall says nothing.
constexpr double kSlowestJudgedLink = 25;
constexpr double kLeastShare = 0.4;

Task<> transfer(const Target& target, TransferBuffers& buffers, TransferLimits limits,
                Outcome& outcome) {
  const auto connection = co_await RcConnection::open(
      target, Purpose::kTransfer,
      {limits.largest, co_await buffers.take(limits.requested, limits.start_by), kLongestSession,
       limits.streams, limits.requested});
  const bool idle = !target.port->is_loaded() && !connection->remote().busy;
  if (!idle && !limits.requested) {
    throw Error("a port is busy");
  }
  const bool atomics =
      connection->remote().atomics && target.port->device->limits().atomic_cap != IBV_ATOMIC_NONE;
  Duration last_write = 0s;
  try {
    outcome.size = sizeof(std::uint64_t);
    if (atomics) {
      co_await check_atomics(*connection, limits.stall);
    }
    for (std::size_t size = 1; size <= limits.largest; size *= 4) {
      outcome.size = size;
      // A slow path is not a stalled one, so the limit grows with what the last size took.
      last_write =
          co_await write_and_read_back(*connection, size, std::max(limits.stall, 8 * last_write));
    }
    co_await measure_rates(*connection, limits, last_write, outcome);
  } catch (const ProbeFailure& failure) {
    outcome.figures.clear();
    if (!idle && failure.result() != Result::kCorrupt) {
      throw Error(fmt::format("on a busy port, {}", failure.what()));
    }
    throw;
  }
  const double gbps = outcome.figures["gbps"];
  outcome.figures["largest_bytes"] = static_cast<double>(outcome.size);
  outcome.detail = fmt::format(
      "write and read of 1 B to {}{} verified; {:.3g} Gb/s{}{}", format_bytes(outcome.size),
      atomics ? " and atomics" : "", gbps,
      limits.streams ? fmt::format(" written, {:.3g} Gb/s read", outcome.figures["read_gbps"]) : "",
      atomics ? "" : "; atomics skipped: an adapter has none");
  if (!idle || target.port->load_unknown || connection->remote().load_unknown) {
    outcome.figures[kSharedFigure] = 1;
    co_return;
  }
  const double link_gbps = std::min(target.port->info.gbps, target.peer.gbps);
  if (link_gbps >= kSlowestJudgedLink && outcome.size == kLargestTransfer &&
      gbps < kLeastShare * link_gbps) {
    throw ProbeFailure(Result::kSlow, fmt::format("RDMA writes ran at {:.3g} Gb/s between idle "
                                                  "ports of {:g} Gb/s",
                                                  gbps, link_gbps));
  }
}

}  // namespace

Task<Duration> write_and_read_back(RcConnection& connection, std::size_t size, Duration stall) {
  const rdma::Bytes bytes = connection.channel().buffer().bytes().first(size);
  const std::uint64_t seed = random_number();
  rdma::fill_pattern(bytes, seed);
  const Duration written = co_await connection.perform(
      name_request(IBV_WR_RDMA_WRITE, size),
      rdma::rdma_request(IBV_WR_RDMA_WRITE, connection.remote_memory()), size, stall);
  rdma::fill_pattern(bytes, ~seed);
  co_await connection.perform(name_request(IBV_WR_RDMA_READ, size),
                              rdma::rdma_request(IBV_WR_RDMA_READ, connection.remote_memory()),
                              size, std::max(stall, 4 * written));
  if (const auto offset = rdma::first_mismatch(bytes, seed)) {
    throw ProbeFailure(Result::kCorrupt, fmt::format("{} written and read back differ at byte {}",
                                                     format_bytes(size), *offset));
  }
  co_return written;
}

Task<Outcome> probe_transfer(Target target, TransferBuffers& buffers, TransferLimits limits) {
  co_return co_await run_probe(Probe::kTransfer, target, [&](Outcome& outcome) {
    return transfer(target, buffers, limits, outcome);
  });
}

}  // namespace ibmedic::probes
