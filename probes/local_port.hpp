#pragma once

#include <memory>

#include "lib/async/tick.hpp"
#include "lib/async/worker.hpp"
#include "lib/diagnosis/observations.hpp"
#include "lib/rdma/device.hpp"
#include "probes/activity.hpp"

namespace ibmedic::probes {

// An active port of this host, for the length of one epoch.
struct LocalPort {
  std::shared_ptr<const rdma::Device> device;
  Worker worker;
  Worker resolver;  // apart, since a dead neighbour holds a thread for a second
  PortInfo info;
  rdma::PathOptions path;
  Epoch epoch = 0;

  bool busy = false;            // it carries a job's traffic
  bool load_unknown = true;     // it may do so unseen
  Activity transfers;           // the probes' own, to or from it
  Activity streams;             // those of them that fill the link for a while
  Activity loads;               // of `accept` and `verify`
  std::uint64_t datagrams = 0;  // pings and replies, either way, since `busy` was judged
  bool closed = false;
  Signal closing;

  // Loss and rates then mean what they do under a job.
  bool is_loaded() const { return busy || loads.since(Clock::now() - 5s); }

  // False where the port has closed, which ends the wait.
  Task<bool> rest_until(Instant when) {
    if (!closed) {
      co_await closing.wait_until(when);
    }
    co_return !closed;
  }

  void close() {
    closed = true;
    closing.notify();
  }
};

using PortPtr = std::shared_ptr<LocalPort>;

// Since when the event loop has run without a long gap. What this process sent or was sent before
// then may have gone unanswered through no fault of the fabric.
class Attention {
 public:
  // Must be called several times a second.
  Instant since(Instant now = Clock::now()) {
    constexpr Duration kLongestGap = 2s;
    if (now - last_call_ > kLongestGap) {
      since_ = now;
    }
    last_call_ = now;
    return since_;
  }

 private:
  Instant since_ = Clock::now();
  Instant last_call_ = since_;
};

}  // namespace ibmedic::probes
