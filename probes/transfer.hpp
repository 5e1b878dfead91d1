#pragma once

#include "probes/rc_connection.hpp"

namespace ibmedic::probes {

struct TransferLimits {
  std::size_t largest = kLargestTransfer;
  Duration stall = 6s;  // an operation that takes longer has stalled; status 12 comes before
  Instant start_by = Clock::now() + 10s;
  bool requested = false;  // a command waits for it, so it runs on a busy port too
  bool streams = false;    // ends with half a second each of writes and reads, which fill the link
};

// RDMA writes and reads of growing size, and atomics, all verified. It stops at the first that
// fails.
Task<Outcome> probe_transfer(Target target, TransferBuffers& buffers, TransferLimits limits);

// Writes `size` bytes, reads them back and compares them. Throws ProbeFailure, and returns the
// write's time.
Task<Duration> write_and_read_back(RcConnection& connection, std::size_t size, Duration stall);

}  // namespace ibmedic::probes
