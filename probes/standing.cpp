#include "probes/standing.hpp"

#include <spdlog/spdlog.h>

namespace ibmedic::probes {

Task<> keep_standing(std::shared_ptr<StandingProbes> standing, Purpose purpose,
                     std::function<Task<>(StandingProbes&, RcConnection&)> use) {
  constexpr Duration kLongestPause = 30s;
  Duration pause = 0s;
  while (standing->wanted()) {
    const Instant began = Clock::now();
    try {
      const auto connection = co_await RcConnection::open(standing->target, purpose, {});
      connection->end_session();
      co_await use(*standing, *connection);
    } catch (const Error& error) {
      spdlog::debug("standing link to {}: {}", standing->target.peer.host, error.what());
    }
    const Instant ended = Clock::now();
    pause = ended - began > kLongestPause ? 0s : pause;
    // A peer that answers pings again ends the pause, so that it is soon watched again.
    const Epoch peer = standing->target.peer.epoch;
    const bool silent = ended - standing->pings->answered_at(peer) > kLossDeadline;
    while (Clock::now() < ended + pause &&
           !(silent && standing->pings->answered_at(peer) > ended) &&
           co_await standing->pause(500ms)) {
    }
    pause = std::clamp<Duration>(2 * pause, 1s, kLongestPause);
  }
}

}  // namespace ibmedic::probes
