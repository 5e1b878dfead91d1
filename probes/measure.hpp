#pragma once

#include "probes/rc_connection.hpp"

// Latency and bandwidth of a connection. These throw ProbeFailure where a request fails, or takes
// longer than `stall`.
namespace ibmedic::probes {

inline constexpr std::size_t kSmallWriteBytes = 8;

// The median time from posting a small write to its completion. It spins on the port's worker, for
// half a second at most, and so is not for the background.
Task<Duration> median_round_trip(PortPtr port, RcConnection& connection, Duration stall);

struct Stream {
  ibv_wr_opcode opcode = IBV_WR_RDMA_WRITE;
  std::size_t size = 0;
  std::uint32_t window = 0;  // requests outstanding, at most kConnectionDepth
  Duration length = 0s;      // for so long, each that completes is followed by another
};

Task<double> stream_gbps(RcConnection& connection, Stream stream, Duration stall);

}  // namespace ibmedic::probes
