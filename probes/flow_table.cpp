#include "probes/flow_table.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace ibmedic::probes {
namespace {

constexpr std::size_t kMostPeers = 1024;
constexpr int kMostTries = 3;
// Linux answers a sender once a second.
constexpr Duration kRetryAfter = 1s;
constexpr Duration kRenewAfter = 30s;
constexpr Duration kRenewLossyAfter = 10s;
// So long after its last loss, a flow's trace shows whether it was mended or has moved.
constexpr Duration kLossMatters = 40s;
constexpr Duration kUnusedAfter = 1min;

bool has_gap(const std::vector<std::string>& hops) { return std::ranges::count(hops, "") > 0; }

std::uint8_t if_traceable(int hops) { return std::cmp_less_equal(hops, kMostHops) ? hops : 0; }

}  // namespace

void FlowTable::note_sent(Epoch peer, const Gid& to, Flow flow, Instant now) {
  if (peers_.size() < kMostPeers || peers_.contains(peer)) {
    peers_[peer].address = to;
    peers_[peer].flows[flow].used = now;
  }
}

void FlowTable::note_loss(Epoch peer, Flow flow, Instant now) {
  if (const auto known = peers_.find(peer); known != peers_.end()) {
    known->second.flows[flow].lost = now;
  }
}

bool FlowTable::has_just_lost(Epoch peer, Flow flow, Instant now) const {
  const auto known = peers_.find(peer);
  return known != peers_.end() && known->second.flows.contains(flow) &&
         now - known->second.flows.at(flow).lost < kRenewLossyAfter;
}

void FlowTable::note_arrival(Epoch peer, int hops_here, int hops_there, Instant now) {
  const auto known = peers_.find(peer);
  if (known == peers_.end()) {
    return;
  }
  Peer& own = known->second;
  own.hops_here = if_traceable(hops_here);
  if (hops_there == 0) {
    return;
  }
  own.heard = now;
  if (std::exchange(own.hops_there, if_traceable(hops_there)) != own.hops_there) {
    for (auto& [flow, state] : own.flows) {
      state = {.used = state.used, .lost = state.lost};
    }
  }
}

std::uint8_t FlowTable::hops_from(Epoch peer) const {
  const auto known = peers_.find(peer);
  return known == peers_.end() ? 0 : known->second.hops_here;
}

FlowTable::Step FlowTable::step_of(Epoch epoch, const Peer& peer, Flow flow, const State& state) {
  const bool is_new = state.traced == Instant();
  const bool lossy = state.lost != Instant() && state.traced - state.lost < kLossMatters;
  const bool incomplete = state.failures > 0 && state.failures < kMostTries;
  Step step{epoch, peer.address, flow, static_cast<int>(state.answers.size()) + 2};
  step.urgent = is_new || state.in_doubt || lossy || incomplete;
  if (state.tries > 0) {
    step.due = state.tried + kRetryAfter;
  } else if (state.answers.empty() && !is_new && !state.in_doubt) {
    step.due = state.traced + (step.urgent ? kRenewLossyAfter : kRenewAfter);
  }
  return step;
}

std::optional<FlowTable::Step> FlowTable::next(Instant now) {
  std::optional<Step> best;
  for (auto& [epoch, peer] : peers_) {
    std::erase_if(peer.flows,
                  [&](const auto& one) { return now - one.second.used > kUnusedAfter; });
    if (peer.hops_there == 0 || peer.flows.empty()) {
      continue;
    }
    if (now >= gateway_due_) {
      return Step{epoch, peer.address, peer.flows.begin()->first,
                  1,     gateway_due_, gateway_.empty()};
    }
    for (auto& [flow, state] : peer.flows) {
      const Step step = step_of(epoch, peer, flow, state);
      if (step.due > now) {
        continue;
      }
      if (peer.hops_there == 1) {
        finish(peer, state, now);
      } else if (!best || step.comes_before(*best)) {
        best = step;
      }
    }
  }
  std::erase_if(peers_, [](const auto& one) { return one.second.flows.empty(); });
  return best;
}

void FlowTable::take(const Step& step, const std::string& address, Instant now) {
  if (step.hop == 1) {
    gateway_ = address.empty() ? gateway_ : address;
    gateway_due_ = now + (gateway_.empty() ? 3 * kRetryAfter : 2 * kRenewAfter);
    return;
  }
  const auto peer = peers_.find(step.peer);
  if (peer == peers_.end() || !peer->second.flows.contains(step.flow)) {
    return;
  }
  State& state = peer->second.flows[step.flow];
  if (std::ssize(state.answers) + 2 != step.hop) {
    return;  // the way has got another length meanwhile
  }
  state.tried = now;
  state.tries = address.empty() ? state.tries + 1 : 0;
  if (!address.empty()) {
    state.answers.push_back(address);
  }
  if (address.empty() ? state.tries == kMostTries : step.hop == peer->second.hops_there) {
    finish(peer->second, state, now);
  }
}

// A silent hop stays as it was, unless another has changed: silence is no news.
void FlowTable::finish(const Peer& peer, State& state, Instant now) {
  std::vector<std::string> hops = std::exchange(state.answers, {});
  state.hops.resize(peer.hops_there - 1);
  const bool moved = !std::ranges::equal(
      hops, std::span(state.hops).first(hops.size()),
      [](const std::string& fresh, const std::string& old) { return old.empty() || fresh == old; });
  if (moved) {
    doubt_all(now);
    std::ranges::fill(state.hops, "");
  }
  std::ranges::move(hops, state.hops.begin());
  state.failures = has_gap(state.hops) ? state.failures + 1 : 0;
  state.traced = now;
  state.tries = 0;
  state.in_doubt = state.told = false;
}

// When a link comes or goes, routers deal many flows anew.
void FlowTable::doubt_all(Instant now) {
  // Those that the last doubt has had traced may find that they have moved too.
  if (now - doubted_ < kRenewAfter) {
    return;
  }
  doubted_ = now;
  for (auto& [epoch, peer] : peers_) {
    for (auto& [flow, state] : peer.flows) {
      state.in_doubt = true;
    }
  }
}

std::vector<FlowTrace> FlowTable::take_traces(bool all) {
  std::vector<FlowTrace> traces;
  for (auto& [epoch, peer] : peers_) {
    for (auto& [flow, state] : peer.flows) {
      // Only the peer's next word shows that the last hop was still its leaf.
      if (!gateway_.empty() && state.traced != Instant() &&
          (state.told ? all : peer.heard > state.traced)) {
        state.told = true;
        FlowTrace& trace = traces.emplace_back(port_, epoch, flow, false, state.traced, state.hops);
        trace.hops.insert(trace.hops.begin(), gateway_);
      }
    }
  }
  return traces;
}

}  // namespace ibmedic::probes
