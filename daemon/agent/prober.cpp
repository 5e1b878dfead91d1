#include "daemon/agent/prober.hpp"

#include <algorithm>

#include "daemon/agent/agent.hpp"
#include "daemon/agent/rounds.hpp"
#include "lib/base/random.hpp"
#include "lib/diagnosis/pace.hpp"
#include "probes/retry.hpp"
#include "probes/rnr.hpp"

namespace ibmedic::agent {
namespace {

constexpr std::size_t kPingsPerTick = kPingsPerSecond * kTick / 1s;

// The probes that never pause: pings to each peer in turn, and the standing connections.
class Prober {
 public:
  Prober(Agent& agent, Pings pings) : agent_(agent), pings_(std::move(pings)) {}

  static Task<> run(std::unique_ptr<Prober> self) {
    const probes::PortPtr port = self->pings_->port();
    while (co_await port->rest_until(tick_in(kTick)) && !self->agent_.leaving()) {
      self->follow_peer_list();
      self->try_trial_peers();
      self->ping_next();
    }
    for (const auto& [peer, standing] : self->standing_) {
      standing->cancelled = true;
    }
  }

 private:
  // A peer that may be out of reach by design is tried less and less often.
  struct Trial {
    Peer peer;
    Instant due;
    Duration pause = 1s;
  };

  void follow_peer_list() {
    // During a pause it has no peers, which ends the standing connections too.
    const auto lists = agent_.paused() ? nullptr : agent_.peer_lists();
    if (std::exchange(lists_, lists) == lists) {
      return;
    }
    auto old_trials = std::exchange(trials_, {});
    auto old_standing = std::exchange(standing_, {});
    peers_.clear();
    for (const Peer& peer : lists ? agent_.peers_of(pings_->port()->info) : std::vector<Peer>()) {
      if (peer.trial) {
        trials_.insert(old_trials.extract(peer.epoch));
        trials_.try_emplace(peer.epoch, Trial{peer});
        continue;
      }
      peers_.push_back(peer);
      if (peer.standing && !standing_.insert(old_standing.extract(peer.epoch)).inserted) {
        start_standing(peer);
      }
    }
    const auto routed = std::ranges::count_if(peers_, [this](const Peer& peer) {
      return rdma::is_routed(pings_->port()->info, peer.address.gid);
    });
    pings_->set_flow_count(std::clamp<int>(kFlowsOfPort / std::max<int>(routed, 1), 1, kMostFlows));
    for (const auto& [peer, standing] : old_standing) {
      standing->cancelled = true;
    }
  }

  void start_standing(const Peer& peer) {
    const auto record = [&agent = agent_](const Outcome& outcome) { agent.record(outcome); };
    const auto standing = std::make_shared<probes::StandingProbes>(
        probes::StandingProbes{agent_.target(pings_->port(), peer), pings_, record});
    standing_[peer.epoch] = standing;
    spawn(agent_.executor(), probes::keep_probing_retry(standing));
    spawn(agent_.executor(), probes::keep_probing_rnr(standing));
  }

  void try_trial_peers() {
    for (auto& [epoch, trial] : trials_) {
      if (Clock::now() >= trial.due) {
        trial.due = Clock::now() + trial.pause;
        trial.pause = std::min<Duration>(2 * trial.pause, 10min);
        pings_->launch(trial.peer);
      }
    }
  }

  void ping_next() {
    if (peers_.empty()) {
      return;
    }
    // A reply waits until the tick's other pings are sent, so no peer may always be the first.
    const std::size_t first = random_number() % kPingsPerTick;
    for (std::size_t count = 0; count < kPingsPerTick; ++count) {
      const Peer& peer = peers_[(turn_ + (first + count) % kPingsPerTick) % peers_.size()];
      if (!pings_->has_left(peer.epoch)) {
        pings_->launch(peer);
      }
    }
    turn_ += kPingsPerTick;
    int room = kMostFasterPeers;
    for (const Peer& peer : peers_) {
      if (peer.faster && !pings_->has_left(peer.epoch) && room-- > 0) {
        for (int count = 0; count < kFasterPingsPerSecond * kTick / 1s; ++count) {
          pings_->launch(peer);
        }
      }
    }
  }

  Agent& agent_;
  Pings pings_;
  std::shared_ptr<const PeerLists> lists_;
  std::vector<Peer> peers_;
  std::map<Epoch, Trial> trials_;
  std::map<Epoch, std::shared_ptr<probes::StandingProbes>> standing_;
  std::size_t turn_ = random_number() % 1024;
};

}  // namespace

void start_probing(Agent& agent, Pings pings) {
  const auto rounds = std::make_shared<Rounds>(agent, pings);
  agent.add_rounds(pings->port()->epoch, rounds);
  spawn(agent.executor(), Rounds::run(rounds));
  spawn(agent.executor(), Prober::run(std::make_unique<Prober>(agent, std::move(pings))));
}

}  // namespace ibmedic::agent
