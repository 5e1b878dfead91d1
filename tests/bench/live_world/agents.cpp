#include "tests/bench/live_world/agents.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace ibmedic::live {
namespace {

constexpr double kChanceLoss = 1e-4;
constexpr int kPingsInTick = 5;
constexpr Duration kBeatEvery = 2s;

int host_of(Epoch epoch) { return static_cast<int>(epoch & 0xffff); }

}  // namespace

Agent::Agent(const Site& site, Routers* routers, int number, bool roce, Random& random)
    : site_(site),
      routers_(routers),
      number_(number),
      roce_(roce),
      random_(random),
      turn_(random() % 1024),
      luck_(std::exponential_distribution()(random)) {}

Epoch Agent::epoch_in(const State& state, int host) const {
  const State::Host& own = state.hosts[host];
  return own.port == PortState::kActive ? (static_cast<Epoch>(own.life) << 16U) | host : 0;
}

void Agent::describe(const Moment& moment) {
  const fabric::Port& port = site_.port(number_);
  PortInfo info{.device = "mlx5_0",
                .number = 1,
                .infiniband = !roce_,
                .state = seen_.port,
                .guid = port.guid,
                .address = {.pkey = 0xffff, .mtu = 4096}};
  if (routers_ != nullptr) {
    info.ip = Routers::address_of(site_.topology(), site_.topology().links[port.link].ends[0]);
    info.subnet = info.ip + "/31";
  } else if (roce_) {
    info.ip = fmt::format("10.{}.0.{}", seen_.network, number_);
    info.subnet = fmt::format("10.{}.0.0/16", seen_.network);
  } else {
    info.address.lid = port.lid;
    info.sm_guid = 1;
  }
  const std::string& name = site_.name(number_);
  HostStatus status{
      .name = name,
      .booting = seen_.booting,
      .ports = {{.info = info, .epoch = epoch_, .in_use = epoch_ != 0 || !seen_.booting}},
      .findings = history_.findings(end_of(name, info), 5min, moment.time)};
  const auto gist = [](const Finding& one) { return std::tie(one.summary, one.clearing); };
  if (!status_ || status.ports != status_->ports || status.booting != status_->booting ||
      !std::ranges::equal(status.findings, status_->findings, {}, gist, gist)) {
    status_ = std::make_shared<const HostStatus>(std::move(status));
    urgent_ = true;
  }
}

void Agent::follow_state(const Moment& moment) {
  const State::Host before = std::exchange(seen_, moment.now.hosts[number_]);
  if (!status_ || (seen_.agent == State::Agent::kRuns && before.agent != seen_.agent)) {
    attentive_since_ = moment.time;
    reported_ = moment.time - (static_cast<int>(random_() % 8) * kTick);
    if (before.agent != State::Agent::kFrozen) {
      ++instance_;
      history_ = {};
    }
  } else if (before.port == PortState::kActive && seen_.port != before.port) {
    history_.note_down(moment.time, seen_.port, seen_.booting);
  }
  if (std::exchange(epoch_, epoch_in(moment.now, number_)) != epoch_) {
    targets_.clear();
    faster_.clear();
    lists_.clear();
    version_ = open_pings_ = 0;
    if (routers_ != nullptr) {
      routers_->restart(number_);
    }
  }
  describe(moment);
  for (Target& target : targets_) {
    weigh(target, moment.then);
  }
}

void Agent::weigh(Target& target, const State& then) const {
  const int other = host_of(target.peer.epoch);
  const State::Host& own = then.hosts[number_];
  const State::Host& peer = then.hosts[other];
  if (routers_ != nullptr) {
    target.path = routers_->round_trip(number_, other, target.flow);
  }
  double spared = (1 - kChanceLoss) * (1 - own.congestion) * (1 - peer.congestion);
  for (const fabric::LinkId link : target.path.links) {
    spared *= 1 - then.link_loss[link];
  }
  for (const fabric::NodeId node : target.path.switches) {
    spared *= then.switch_off[node] ? 0 : 1 - then.switch_loss[node];
  }
  if (target.path.switches.size() > 1) {
    spared *= own.routed && peer.routed ? 1 - then.loss_between_leaves : 0;
  }
  const bool answers = peer.agent == State::Agent::kRuns && own.network == peer.network &&
                       epoch_in(then, other) == target.peer.epoch;
  target.hazard = answers ? -std::log(spared) : INFINITY;
  target.delayed = own.congestion + peer.congestion > 0 || own.late || peer.late;
}

void Agent::take_peers(const std::vector<Peer>& peers, std::uint64_t version, Instant now) {
  version_ = version;
  lists_.emplace_back(now, peers);
}

void Agent::adopt_peers(const Moment& moment) {
  close_batch();
  std::vector<Target> old = std::exchange(targets_, {});
  const std::vector<Peer>& peers = lists_.front().second;
  const auto count = std::max<std::size_t>(std::ranges::count(peers, false, &Peer::trial), 1);
  flows_ = routers_ == nullptr ? 1 : std::clamp<std::size_t>(16 / count, 1, 8);
  faster_.clear();
  for (std::size_t index = 0; index < peers.size() * flows_; ++index) {
    const Peer& peer = peers[index / flows_];
    const auto flow = static_cast<Flow>(index % flows_);
    const auto known = std::ranges::find_if(
        old, [&](auto& one) { return one.peer.epoch == peer.epoch && one.flow == flow; });
    Target target =
        known != old.end()
            ? *known
            : Target{.flow = flow, .path = site_.round_trip(number_, host_of(peer.epoch))};
    target.peer = peer;
    weigh(target, moment.then);
    if (!peer.trial) {
      faster_.resize(faster_.size() + (peer.faster && flow == 0 ? 1 : 0), targets_.size());
      targets_.push_back(std::move(target));
    } else if (target.hazard < 1) {
      next_.reached.emplace_back(epoch_, peer.epoch);
      urgent_ = true;
    }
  }
  lists_.pop_front();
}

void Agent::ping(Target& target, Instant sent) {
  luck_ -= target.hazard;
  const bool lost = luck_ <= 0;
  if (lost) {
    luck_ = std::exponential_distribution()(random_);
    if (!open_failed_) {
      close_batch();
    }
    open_failed_ = true;
    if (routers_ != nullptr) {
      routers_->note_loss(number_, host_of(target.peer.epoch), target.flow, sent + kLossDeadline);
    }
  }
  opened_ = open_pings_++ == 0 ? sent : opened_;
  last_sent_ = sent;
  open_news_ = open_news_ || (!target.listed && !lost);
  target.large = !target.large;
  Tally& tally = target.open;
  ++tally.sent;
  tally.sent_large += target.large ? 1 : 0;
  tally.lost += lost ? 1 : 0;
  tally.lost_large += lost && target.large ? 1 : 0;
  // That of a lost ping is the next one's, if that came back.
  if (!lost || target.hazard < 1) {
    const float time = target.delayed ? static_cast<float>(600 + (random_() % 2400)) : 4;
    tally.min_rtt_us = tally.min_rtt_us > 0 ? std::min(tally.min_rtt_us, time) : time;
  }
}

void Agent::close_batch() {
  if (std::exchange(open_pings_, 0) == 0) {
    return;
  }
  TallyBatch& batch = next_.batches.emplace_back(TallyBatch{epoch_, opened_, last_sent_});
  batch.tallies.reserve(targets_.size());
  for (Target& target : targets_) {
    if (target.open.sent > 0) {
      target.listed = target.open.lost < target.open.sent;
      target.open.peer = target.peer.epoch;
      target.open.flow = target.flow;
      batch.tallies.push_back(std::exchange(target.open, {}));
      if (routers_ != nullptr && target.listed) {
        routers_->note_use(number_, host_of(target.peer.epoch), target.flow, last_sent_);
      }
    }
  }
  urgent_ = urgent_ || open_failed_;
  open_failed_ = open_news_ = false;
}

void Agent::ping_all(const Moment& moment) {
  const Instant sent = moment.time - kLossDeadline - kTick;
  if (!lists_.empty() && lists_.front().first <= sent) {
    adopt_peers(moment);
  }
  if (!targets_.empty() && !moment.then.paused && sent >= attentive_since_) {
    for (int count = 0; count < kPingsInTick; ++count) {
      turn_ = turn_ + 1 < targets_.size() ? turn_ + 1 : (turn_ + 1) % targets_.size();
      ping(targets_[turn_], sent);
    }
    for (const std::size_t first : faster_) {
      ping(targets_[first + (sent.time_since_epoch() / kTick % flows_)], sent);
    }
  }
  if (open_failed_ || sent - opened_ >= (open_news_ ? 1s : 10s)) {
    close_batch();
  }
}

void Agent::trace(const Moment& moment) {
  auto done = routers_ == nullptr || epoch_ == 0 || moment.now.paused
                  ? std::nullopt
                  : routers_->trace(number_, moment.time);
  if (done && seen_.managed) {
    next_.traces.push_back({epoch_, epoch_in(moment.now, done->to), done->flow, true, moment.time,
                            std::move(done->hops)});
  }
}

// Only those that fail, and the one that passes after them: the other peers wait for their turn.
void Agent::transfer(const Moment& moment) {
  if ((!seen_.corrupts && failed_transfers_ == 0) || moment.time - transferred_ < 15s) {
    return;
  }
  transferred_ = moment.time;
  // The first failure is a stall with one peer, which is no start of what follows.
  const Result result = !seen_.corrupts          ? Result::kOk
                        : failed_transfers_ == 0 ? Result::kStalled
                                                 : Result::kCorrupt;
  int left = result == Result::kCorrupt ? 3 : 1;
  for (const Target& target : targets_) {
    if (target.flow != 0 || left-- <= 0) {
      continue;
    }
    next_.outcomes.push_back({Probe::kTransfer, result, epoch_, target.peer.epoch, moment.time - 1s,
                              moment.time, 1 << 20});
  }
  failed_transfers_ = seen_.corrupts ? failed_transfers_ + 1 : 0;
}

std::optional<Heartbeat> Agent::tick(const Moment& moment) {
  const bool ran = seen_.agent == State::Agent::kRuns;
  if (moment.changed || (!status_->findings.empty() && moment.time - reported_ >= kBeatEvery)) {
    follow_state(moment);
  }
  const bool leaving = ran && seen_.agent == State::Agent::kStopped;
  if (seen_.agent != State::Agent::kRuns && !leaving) {
    return std::nullopt;
  }
  ping_all(moment);
  trace(moment);
  transfer(moment);
  if (!seen_.managed) {
    std::erase_if(next_.batches, [&](const auto& old) { return moment.time - old.last > 15s; });
    return std::nullopt;
  }
  if (!urgent_ && !leaving && moment.time - reported_ < kBeatEvery) {
    return std::nullopt;
  }
  urgent_ = false;
  reported_ = moment.time;
  Heartbeat beat = std::exchange(next_, {});
  beat.host = status_->name;
  beat.instance = instance_;
  beat.status = status_;
  beat.attentive_since = attentive_since_;
  beat.leaving = leaving;
  // An agent learns of a job's traffic some time after it begins.
  const Load load = moment.then.hosts[number_].busy ? Load::kBusy : Load::kIdle;
  beat.progress = {{epoch_, open_pings_, load, true}};
  beat.counted_until = moment.time - kLossDeadline - kTick;
  return beat;
}

}  // namespace ibmedic::live
