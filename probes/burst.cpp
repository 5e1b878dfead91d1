#include "probes/burst.hpp"

#include <algorithm>

namespace ibmedic::probes {
namespace {

constexpr std::size_t kWindow = 8;
constexpr Duration kOverdue = 100ms;  // no longer holds a place in the window
constexpr std::size_t kMost = 2000;
constexpr std::size_t kEnoughLosses = 48;

}  // namespace

Task<> Burst::send(std::shared_ptr<PingPong> sender, std::vector<Peer> peers, std::size_t count,
                   Instant latest) {
  // The first ping to a peer may wait for its address, so those go side by side.
  const auto ping = [&](const Peer& peer) -> Task<> {
    if (auto sent = co_await sender->ping(peer)) {
      pings_.push_back(std::move(sent));
    }
  };
  std::vector<Task<>> first_round;
  first_round.reserve(peers.size());
  for (const Peer& peer : peers) {
    first_round.push_back(ping(peer));
  }
  co_await run_together(std::move(first_round));

  for (std::size_t turn = 0; !pings_.empty() && turn < kMost && Clock::now() < latest;) {
    const Instant now = Clock::now();
    const std::size_t in_flight = std::ranges::count_if(
        pings_, [now](const auto& sent) { return !sent->rtt_us && now - sent->sent < kOverdue; });
    const bool wanted = turn < count || needs_more();
    if (wanted && in_flight < kWindow) {
      co_await ping(peers[turn++ % peers.size()]);
    } else if (in_flight > 0) {
      co_await sender->answers().wait_until(now + kOverdue / 4);
    } else {
      break;
    }
  }
}

bool Burst::needs_more() const {
  const Instant now = Clock::now();
  std::set<Epoch> answering;
  for (const auto& ping : pings_) {
    if (ping->rtt_us) {
      answering.insert(ping->peer);
    }
  }
  // More pings to a peer that answers none would tell nothing new.
  const std::size_t missing = std::ranges::count_if(pings_, [&](const auto& ping) {
    return !ping->rtt_us && now - ping->sent >= kOverdue && answering.contains(ping->peer);
  });
  return missing > 0 && missing < kEnoughLosses;
}

Task<> Burst::wait(std::shared_ptr<PingPong> sender, Instant latest) const {
  while (!all_answered() && co_await sender->answers().wait_until(
                                std::min(latest, pings_.back()->sent + kLossDeadline))) {
  }
}

bool Burst::all_answered() const {
  return std::ranges::all_of(pings_, [](const auto& ping) { return ping->rtt_us.has_value(); });
}

bool Burst::all_answered_by(Epoch peer) const {
  return std::ranges::none_of(pings_,
                              [peer](const auto& p) { return p->peer == peer && !p->rtt_us; });
}

TallyBatch Burst::tally(Epoch port) const {
  TallyBatch batch{.port = port, .first = pings_.empty() ? Instant() : pings_.front()->sent};
  const Instant now = Clock::now();
  for (const auto& ping : pings_) {
    if (ping->rtt_us || now - ping->sent >= kLossDeadline) {
      Tally tally = ping->tally();
      tally.flow = 0;  // a check judges peers
      batch.add(tally);
      batch.last = ping->sent;
    }
  }
  return batch;
}

}  // namespace ibmedic::probes
