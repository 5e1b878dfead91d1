#include "daemon/agent/collector_client.hpp"

#include <spdlog/spdlog.h>

#include "daemon/agent/agent.hpp"
#include "daemon/protocol/calls.hpp"
#include "lib/base/random.hpp"

namespace ibmedic::agent {
namespace {

constexpr Duration kBeatEvery = 2s;
constexpr Duration kShortestGap = 200ms;
constexpr Duration kPatience = 8s;

}  // namespace

Task<> CollectorClient::run() {
  std::string last_failure;
  for (Duration pause = 500ms;; pause = std::min<Duration>(2 * pause, 4s)) {
    try {
      co_await converse();
    } catch (const Error& error) {
      if (connected_) {
        pause = 500ms;
      }
      if (std::exchange(last_failure, error.what()) != error.what() || connected_) {
        spdlog::warn("collector {}: {}", collector_.host, error.what());
      }
    }
    connected_ = false;
    // Spread out, since a whole cluster loses its collector at once.
    co_await sleep_for(pause / 2 + pause * static_cast<int>(random_number() % 100) / 100);
  }
}

Task<> CollectorClient::converse() {
  const net::Connection connection =
      co_await agent_.cluster().dial(collector_.host, collector_.port, Clock::now() + kPatience);
  std::shared_ptr<const HostStatus> told;
  knows_used_ports_ = false;
  for (int quick_beats = 0;;) {
    drop_old();
    protocol::Beat beat = std::exchange(next_, {});
    beat.host = agent_.config().agent.name;
    beat.instance = agent_.instance();
    beat.attentive_since = agent_.attentive_since();
    beat.peers_version = peers_version_;
    beat.knows_used_ports = knows_used_ports_;
    beat.asks_name = agent_.lacks_name();
    beat.leaving = agent_.leaving();
    for (const Pings& pings : agent_.inventory().live_ports()) {
      beat.progress.push_back(pings->progress());
    }
    beat.counted_until = Clock::now() - kLossDeadline;
    // A new port is followed by new peers, which are worth fetching soon.
    if (told != agent_.inventory().status() || !beat.reached.empty()) {
      beat.status = told = agent_.inventory().status();
      quick_beats = 3;
    }
    urgent_ = false;
    const Instant sent = Clock::now();
    auto ack = protocol::expect<protocol::Ack>(
        co_await protocol::exchange(connection.channel, std::move(beat), kPatience));
    if (!ack.name.empty() && agent_.lacks_name()) {
      agent_.learn_name(ack.name);
      continue;
    }
    if (!std::exchange(connected_, true)) {
      spdlog::info("reporting to collector {}", collector_.host);
      agent_.pass_on_traces(true);
    }
    take(std::move(ack));
    quick_beats = std::max(quick_beats - 1, -1);
    if (!urgent_) {
      co_await hurried_.wait_until(tick_in(quick_beats >= 0 ? kBeatEvery / 4 : kBeatEvery, sent));
    }
    if (Clock::now() < sent + kShortestGap) {
      co_await sleep_until(sent + kShortestGap);
    }
  }
}

void CollectorClient::take(protocol::Ack ack) {
  if (ack.forget_ports) {
    agent_.inventory().forget_unused();
  } else if (ack.used_ports) {
    agent_.inventory().remember(*ack.used_ports);
  }
  knows_used_ports_ = true;
  if (ack.expected_ports && agent_.follows(*this)) {
    agent_.inventory().expect(*ack.expected_ports);
  }
  if (ack.peers) {
    for (auto& [port, peers] : *ack.peers) {
      for (Peer& peer : peers) {
        peer.agent_address = peer.agent_address.empty() ? collector_.host : peer.agent_address;
      }
    }
    peers_ = std::make_shared<const PeerLists>(std::move(*ack.peers));
    peers_version_ = ack.peers_version;
  }
  orders_ = std::move(ack);
  answered_.notify();
}

Task<bool> CollectorClient::renew_orders(Instant deadline) {
  hurry();
  return answered_.wait_until(deadline);
}

void CollectorClient::add(const TallyBatch& batch) {
  drop_old();
  next_.batches.push_back(batch);
  if (!batch.clean()) {
    hurry();
  }
}

void CollectorClient::add(const Outcome& outcome) {
  drop_old();
  next_.outcomes.push_back(outcome);
  if (outcome.failed()) {
    hurry();
  }
}

void CollectorClient::add(const protocol::Growth& growth) {
  // Later, the collector would put it at the wrong time.
  if (connected_) {
    next_.growth.push_back(growth);
  }
}

void CollectorClient::add(const PortCongestion& congestion) {
  if (connected_) {
    next_.congestion.push_back(congestion);
  }
}

void CollectorClient::add(const FlowTrace& trace) {
  if (connected_) {
    next_.traces.push_back(trace);
  }
}

void CollectorClient::add_reached(Epoch port, Epoch peer) {
  if (connected_) {
    next_.reached.emplace_back(port, peer);
    hurry();
  }
}

void CollectorClient::hurry() {
  urgent_ = true;
  hurried_.notify();
}

void CollectorClient::drop_old() {
  const Instant now = Clock::now();
  std::erase_if(next_.batches, [now](const TallyBatch& old) { return now - old.last > 15s; });
  std::erase_if(next_.outcomes, [now](const Outcome& old) { return now - old.ended > 1min; });
}

}  // namespace ibmedic::agent
