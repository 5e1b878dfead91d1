#pragma once

#include <functional>
#include <memory>

#include "probes/ping_pong.hpp"
#include "probes/rc_connection.hpp"

namespace ibmedic::probes {

// A responder frees a standing connection that has been idle this long.
inline constexpr Duration kStandingLease = 40s;

// The standing probes of one peer, retry and RNR, and what they share.
struct StandingProbes {
  Target target;
  std::shared_ptr<PingPong> pings;
  std::function<void(Outcome)> record;
  bool cancelled = false;
  Instant acknowledged;  // when the peer's adapter last took a write

  bool wanted() const {
    return !cancelled && !target.port->closed && !pings->has_left(target.peer.epoch);
  }

  // Whether a connection may be used again after a pause. If this process was stopped meanwhile,
  // the responder may have freed its end, and the next request would fail for no fault.
  Task<bool> pause(Duration span) const {
    const Instant until = tick_in(span);
    co_await target.port->rest_until(until);
    co_return wanted() && Clock::now() - until < kStandingLease / 4;
  }
};

// Keeps a standing connection while it is wanted, and hands it to `use` until that
// returns or throws. The first failure is tried again at once, and later ones less and less often.
Task<> keep_standing(std::shared_ptr<StandingProbes> standing, Purpose purpose,
                     std::function<Task<>(StandingProbes&, RcConnection&)> use);

}  // namespace ibmedic::probes
