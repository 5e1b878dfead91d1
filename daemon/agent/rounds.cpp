#include "daemon/agent/rounds.hpp"

#include <algorithm>
#include <random>

#include "daemon/agent/agent.hpp"
#include "lib/base/random.hpp"
#include "probes/connect.hpp"
#include "probes/connect_cm.hpp"
#include "probes/transfer.hpp"

namespace ibmedic::agent {
namespace {

constexpr Duration kRetestEvery = 15s;
constexpr std::size_t kMostSuspects = 2;

// Within a tenth either way, so that hosts that started together drift apart.
Duration about(Duration span) { return span * static_cast<int>(90 + random_number() % 21) / 100; }

}  // namespace

Rounds::Rounds(Agent& agent, Pings pings)
    : agent_(agent),
      pings_(std::move(pings)),
      routines_{{{Probe::kConnect, 1min}, {Probe::kConnectCm, 1min}, {Probe::kTransfer, 5min}}} {
  for (Routine& routine : routines_) {
    routine.due = Clock::now() + 2s + static_cast<int>(random_number() % 6000) * 1ms;
  }
}

void Rounds::note(const Outcome& outcome) {
  const Probe probe = outcome.probe == Probe::kSoak ? Probe::kTransfer : outcome.probe;
  auto* const routine = std::ranges::find(routines_, probe, &Routine::probe);
  if (routine == routines_.end()) {
    if (outcome.result == Result::kRetryExceeded) {
      routines_.front().failing.insert(outcome.to);
    }
  } else if (outcome.failed()) {
    routine->failing.insert(outcome.to);
  } else if (outcome.result == Result::kOk) {
    routine->failing.erase(outcome.to);
  }
}

// Pings already say all that there is to say of the others.
std::vector<Peer> Rounds::answering_peers() const {
  std::vector<Peer> peers = agent_.peers_of(pings_->port()->info);
  std::erase_if(peers, [&](const Peer& peer) {
    return peer.trial || pings_->has_left(peer.epoch) ||
           Clock::now() - pings_->answered_at(peer.epoch) > 2s;
  });
  std::ranges::shuffle(peers, std::minstd_rand(random_number()));
  return peers;
}

Task<> Rounds::run(std::shared_ptr<Rounds> self) {
  const probes::PortPtr port = self->pings_->port();
  while (co_await port->rest_until(tick_in(2s))) {
    for (Routine& routine : self->routines_) {
      std::vector<Peer> peers = self->answering_peers();
      const bool trouble = std::ranges::any_of(peers, [&](const Peer& peer) {
        return peer.retest || routine.failing.contains(peer.epoch);
      });
      const Instant due =
          trouble ? std::min(routine.due, routine.last + kRetestEvery) : routine.due;
      if (!peers.empty() && Clock::now() >= due && !port->closed && !self->agent_.leaving() &&
          !self->agent_.paused() && !(routine.probe == Probe::kTransfer && port->is_loaded())) {
        co_await self->visit(routine, std::move(peers));
      }
    }
  }
}

Task<> Rounds::visit(Routine& routine, std::vector<Peer> peers) {
  const auto others = std::ranges::partition(
      peers, [&](const Peer& peer) { return peer.retest || routine.failing.contains(peer.epoch); });
  const std::size_t first_count =
      std::clamp<std::size_t>(others.begin() - peers.begin(), 1, kMostSuspects);
  routine.failing.clear();
  std::vector<Outcome> outcomes;
  for (const Peer& peer : std::span(peers).first(first_count)) {
    outcomes.push_back(co_await attempt(routine, peer));
    if (outcomes.back().failed()) {
      outcomes.push_back(co_await attempt(routine, peer));
    }
  }
  // A near peer comes last: if that one passes, this port is not to blame.
  peers.erase(peers.begin(), peers.begin() + static_cast<std::ptrdiff_t>(first_count));
  std::ranges::partition(peers, &Peer::near);
  if (!routine.failing.empty() && peers.size() > 1) {
    outcomes.push_back(co_await attempt(routine, peers.back()));
  }
  if (!routine.failing.empty() && !peers.empty()) {
    outcomes.push_back(co_await attempt(routine, peers.front()));
  }
  for (const Outcome& outcome : outcomes) {
    agent_.record(outcome);
  }
  const bool ran = outcomes.front().result != Result::kSkipped;
  routine.last = Clock::now();
  routine.due = routine.last + about(ran ? routine.every : std::min<Duration>(routine.every, 1min));
}

Task<Outcome> Rounds::attempt(Routine& routine, Peer peer) {
  const probes::Target target = agent_.target(pings_->port(), peer);
  const Duration limit = rdma::RcTimers().longest_wait();
  Outcome outcome;
  if (routine.probe == Probe::kConnect) {
    outcome = co_await probes::probe_connect(target, limit);
  } else if (routine.probe == Probe::kConnectCm) {
    outcome = co_await probes::probe_connect_cm(target, 5s);
  } else {
    outcome = co_await probes::probe_transfer(target, agent_.transfer_buffers(), {});
  }
  note(outcome);
  co_return outcome;
}

}  // namespace ibmedic::agent
