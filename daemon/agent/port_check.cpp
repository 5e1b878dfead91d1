#include "daemon/agent/port_check.hpp"

#include <algorithm>

#include "daemon/agent/agent.hpp"
#include "daemon/agent/peer_calls.hpp"
#include "probes/connect.hpp"
#include "probes/connect_cm.hpp"
#include "probes/retry.hpp"
#include "probes/transfer.hpp"

namespace ibmedic::agent {
namespace {

// Enough to see a loss of 5% 998 times in 1,000.
constexpr std::size_t kPings = 120;
constexpr Duration kStall = 2500ms;

}  // namespace

PortChecker::PortChecker(Agent& agent, Pings pings, const std::vector<Peer>& peers,
                         std::size_t largest_transfer, Instant deadline)
    : agent_(agent),
      pings_(std::move(pings)),
      largest_transfer_(largest_transfer),
      deadline_(deadline),
      check_{.end = end_of(agent.config().agent.name, pings_->port()->info),
             .mtu = pings_->port()->info.address.mtu,
             .busy = pings_->port()->is_loaded()} {
  for (const Peer& peer : peers) {
    check_.peers.push_back({.peer = peer});
  }
}

Task<> PortChecker::run() {
  std::vector<Peer> peers;
  std::ranges::transform(check_.peers, std::back_inserter(peers), &PeerCheck::peer);
  co_await burst_.send(pings_, peers, kPings, Clock::now() + (deadline_ - Clock::now()) / 5);
  co_await burst_.wait(pings_, Clock::now() + 500ms);

  // A ping is lost only after seconds, which the other probes need not wait for.
  std::vector<Task<>> tasks;
  std::vector<PeerCheck*> answering;
  const bool all_silent = burst_.tally(pings_->port()->epoch).tallies.empty();
  for (PeerCheck& peer : check_.peers) {
    if (burst_.all_answered_by(peer.peer.epoch)) {
      answering.push_back(&peer);
    } else if (!peer.peer.trial) {
      tasks.push_back(question(peer));
      if (all_silent) {
        tasks.push_back(confirm_silence(peer));
      }
    }
  }
  if (answering.empty()) {
    tasks.push_back(transfer_to_late_peers());
  } else {
    tasks.push_back(burst_.wait(pings_, deadline_));
    tasks.push_back(connect_and_transfer(answering));
  }
  co_await run_together(std::move(tasks));
  for (const PeerCheck& peer : check_.peers) {
    for (const Outcome& outcome : peer.outcomes) {
      agent_.record(outcome);
    }
  }
}

// On a loaded host, every peer's last reply may be late.
Task<> PortChecker::transfer_to_late_peers() {
  co_await burst_.wait(pings_, deadline_);
  std::vector<PeerCheck*> answering;
  for (PeerCheck& peer : check_.peers) {
    if (burst_.all_answered_by(peer.peer.epoch)) {
      answering.push_back(&peer);
    }
  }
  co_await connect_and_transfer(answering);
}

Task<> PortChecker::question(PeerCheck& peer) {
  try {
    peer.testimony = co_await ask_testimony(agent_.cluster(), peer.peer, check_.end.host);
  } catch (const Error&) {
    // With its agent away, the peer's silence says nothing of the fabric.
  }
}

// An agent that stops or restarts takes its QPs along, which is no fault of the path.
Task<> PortChecker::note(PeerCheck& peer, Outcome outcome) {
  const std::size_t index = peer.outcomes.size();
  peer.outcomes.push_back(outcome);
  if (!outcome.failed()) {
    co_return;
  }
  HostStatus status;
  try {
    status =
        co_await ask_status(agent_.cluster(), peer.peer.agent_address, peer.peer.agent_port, 4s);
  } catch (const Error&) {
    // Then it has no such port.
  }
  if (std::ranges::count(status.ports, peer.peer.epoch, &PortStatus::epoch) == 0) {
    peer.outcomes[index].result = Result::kSkipped;
    peer.outcomes[index].detail = "the peer's agent has stopped, or its port was reset";
  }
}

Task<> PortChecker::confirm_silence(PeerCheck& peer) {
  co_await note(peer, co_await probes::probe_retry(agent_.target(pings_->port(), peer.peer)));
}

Task<> PortChecker::connect_and_transfer(std::vector<PeerCheck*> peers) {
  std::vector<Task<>> tasks;
  tasks.push_back(escalate(peers, [](probes::Target target, bool) {
    return probes::probe_connect(std::move(target), kStall);
  }));
  tasks.push_back(escalate(peers, [](probes::Target target, bool) {
    return probes::probe_connect_cm(std::move(target), kStall);
  }));
  tasks.push_back(escalate(peers, std::bind_front(&PortChecker::transfer, this)));
  co_await run_together(std::move(tasks));
}

// One peer is enough where it passes. Where it fails, or is about to, two more tell whose fault it
// is. They also stand in for one that cannot take the probe.
Task<> PortChecker::escalate(std::vector<PeerCheck*> peers, Attempt attempt) {
  constexpr std::size_t kMostPeers = 3;
  Signal first_ended;
  std::optional<Result> first_result;
  const auto visit = [&](PeerCheck* peer, bool first) -> Task<> {
    if (!first && !first_result) {
      co_await first_ended.wait_until(Clock::now() + kStall);
    }
    if (!first && first_result == Result::kOk) {
      co_return;
    }
    Outcome outcome = co_await attempt(agent_.target(pings_->port(), peer->peer), first);
    if (first) {
      first_result = outcome.result;
      first_ended.notify();
    }
    co_await note(*peer, std::move(outcome));
  };
  if (peers.size() > kMostPeers) {
    std::partition(peers.begin() + 1, peers.end(), [](const auto* one) { return one->peer.near; });
    peers.resize(kMostPeers);
  }
  std::vector<Task<>> tasks;
  tasks.reserve(peers.size());
  for (PeerCheck* peer : peers) {
    tasks.push_back(visit(peer, tasks.empty()));
  }
  co_await run_together(std::move(tasks));
}

Task<Outcome> PortChecker::transfer(probes::Target target, bool first) {
  // A transfer that stalls holds the host's buffer, so those that follow it up have their own.
  probes::TransferBuffers spare;
  co_return co_await probes::probe_transfer(
      std::move(target), first ? agent_.transfer_buffers() : spare,
      {.largest = largest_transfer_, .stall = kStall, .start_by = deadline_, .requested = true});
}

PortCheck PortChecker::results() const {
  PortCheck check = check_;
  for (const Tally& tally : burst_.tally(pings_->port()->epoch).tallies) {
    std::ranges::find(check.peers, tally.peer, [](const PeerCheck& one) {
      return one.peer.epoch;
    })->tally = tally;
  }
  // What a port sent before it was reset says nothing of its cable.
  if (pings_->port()->closed) {
    check.peers.clear();
  }
  return check;
}

}  // namespace ibmedic::agent
