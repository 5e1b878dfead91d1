#include "daemon/agent/agent.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "daemon/agent/peer_calls.hpp"
#include "daemon/agent/prober.hpp"
#include "daemon/agent/requests.hpp"
#include "daemon/agent/rounds.hpp"
#include "daemon/agent/route_check.hpp"
#include "daemon/agent/saved_state.hpp"
#include "daemon/agent/tracer.hpp"
#include "daemon/common/metrics.hpp"
#include "daemon/protocol/calls.hpp"
#include "lib/base/random.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/audit/congestion_counters.hpp"
#include "lib/diagnosis/host_findings.hpp"
#include "version.hpp"

namespace ibmedic::agent {
namespace {

// Time for each peer to hear that this agent is leaving, and to close its connections.
constexpr Duration kLinger = 2s;

}  // namespace

Agent::Agent(Config config, net::Secrets keys, Executor executor)
    : config_(std::move(config)),
      executor_(std::move(executor)),
      cluster_(std::move(keys)),
      instance_(random_number()),
      inventory_(config_, hooks()) {}

Adapter::Hooks Agent::hooks() {
  return {.changed = [this] { note_change(); },
          .opened = [this](Pings pings) { start_probing(*this, std::move(pings)); },
          .paused = [this] { return paused(); },
          .transport_read = std::bind_front(&Agent::record_growth, this)};
}

void Agent::serve_operators() {
  net::serve_http(executor_, config_.agent.http_port, agent_http_access(config_),
                  {{"/v1/health", [this](std::string_view) { return health_reply(health()); }},
                   {"/metrics", [this](std::string_view) { return metrics(); }}});
  serve_commands(*this);
}

void Agent::start() {
  config_.agent.cluster_port = serve_peers(*this);
  spdlog::info("ibmedic {}: agent for {}", kVersion, config_.agent.name);
  if (config_.collectors.empty()) {
    spdlog::warn("no collector is configured, so this agent learns of no peers");
  }
  spawn(executor_, keep_state());
  spawn(executor_, inventory_.run());
  spawn(executor_, count_pings());
  spawn(executor_, refresh_silent_peers());
  spawn(executor_, keep_checking_routes(*this));
  if (config_.probes.trace) {
    spawn(executor_, keep_tracing(*this));
  }
}

Task<> Agent::stop() {
  spdlog::info("saying goodbye");
  leaving_ = true;
  for (const Pings& pings : inventory_.live_ports()) {
    pings->announce_leaving();
  }
  std::ranges::for_each(clients_, &CollectorClient::hurry);
  changed_.notify();
  co_await sleep_for(kLinger);
}

void Agent::note_change() {
  if (clients_.empty()) {
    for (const HostPort& collector : config_.collectors) {
      spawn(executor_, clients_.emplace_back(*this, collector).run());
    }
  }
  std::ranges::for_each(clients_, &CollectorClient::hurry);
  std::vector<Finding> findings = judge_host(*inventory_.status());
  log_changes(logged_, findings);
  logged_ = std::move(findings);
  changed_.notify();
}

Task<> Agent::count_pings() {
  for (;; co_await sleep_until(tick_in(kTick))) {
    const Instant since = attention_.since();
    if (const CollectorClient* client = leader(); client != nullptr && client->peers()) {
      peer_lists_ = client->peers();
    }
    pass_on_traces(false);
    for (const Pings& pings : inventory_.live_ports()) {
      const std::vector<TallyBatch> batches = pings->settle(since);
      const std::set<Epoch> reached = pings->take_reached();
      for (const TallyBatch& batch : batches) {
        totals_[pings->port()->info.key()].add(batch);
        if (!batch.clean()) {
          inventory_.note_loss(batch.port);
        }
      }
      for (CollectorClient& client : clients_) {
        for (const TallyBatch& batch : batches) {
          client.add(batch);
        }
        for (const Epoch peer : reached) {
          client.add_reached(pings->port()->epoch, peer);
        }
      }
    }
  }
}

void Agent::pass_on_traces(bool all) {
  for (const FlowTrace& trace : take_traces(*this, all)) {
    for (CollectorClient& client : clients_) {
      client.add(trace);
    }
  }
}

Task<> Agent::keep_state() {
  const Worker disk(1);
  const auto file = co_await disk.run(
      "opening the state", [config = config_] { return std::make_shared<SavedState>(config); },
      1min);
  // What was saved must not be written over before it has been read.
  std::optional<protocol::AgentState> saved;
  for (; !saved; co_await sleep_for(saved ? 0s : 5s)) {
    saved = co_await disk.run("reading the state", [file] { return file->load(); }, 1min);
    has_read_disk_ = true;
  }
  inventory_.remember(saved->used_ports, saved->roles);
  if (lacks_name() && !saved->slurm_name.empty()) {
    learn_name(saved->slurm_name);
  }
  if (peer_lists_->empty()) {
    peer_lists_ = std::make_shared<const PeerLists>(saved->peers);
  }
  // The first write puts this host's name on the file.
  for (bool first = true;; first = false) {
    const auto& status = inventory_.status();
    protocol::AgentState state{.used_ports = status ? status->used_ports : saved->used_ports,
                               .peers = *peer_lists_,
                               .slurm_name = slurm_name_,
                               .roles = inventory_.roles()};
    if (first || state != *saved) {
      disk.post([file, state] { file->save(state); });
      saved = std::move(state);
    }
    co_await changed_.wait_until(tick_in(30s));
  }
}

void Agent::learn_name(const std::string& name) {
  if (config_.agent.named) {
    return;
  }
  slurm_name_ = name;
  if (std::exchange(config_.agent.name, name) != name) {
    spdlog::info("this host is {} in Slurm, and takes that name", printable(name));
    inventory_.follow_name();
  }
}

Task<HostStatus> Agent::settled_status(Instant deadline) {
  const auto is_settled = [this] {
    return inventory_.status() && has_read_disk_ &&
           (has_collector() || config_.collectors.empty() || Clock::now() - started_ > 5s);
  };
  while (!is_settled() && Clock::now() < deadline) {
    co_await sleep_for(50ms);
  }
  if (!inventory_.status()) {
    throw Error("the agent is still starting");
  }
  co_return *inventory_.status();
}

Task<protocol::Ack> Agent::standing(Instant deadline) {
  const auto first = std::ranges::find_if(clients_, &CollectorClient::connected);
  if (first == clients_.end() || !co_await first->renew_orders(deadline)) {
    throw Error("no collector answers");
  }
  co_return protocol::Ack{
      .findings = first->orders().findings,
      .silences = silences(),
      .drained = std::ranges::any_of(
          clients_, [](const CollectorClient& one) { return one.orders().drained; }),
      .observe_only = first->orders().observe_only,
      .awaits_proof = first->orders().awaits_proof};
}

// Only a collector would tell of a peer that has restarted, so with none the peer is asked itself.
Task<> Agent::refresh_silent_peers() {
  for (;; co_await sleep_until(tick_in(15s))) {
    PeerLists lists = *peer_lists_;
    std::map<std::string, HostStatus> asked;
    for (const Pings& pings : inventory_.live_ports()) {
      for (Peer& peer : lists[pings->port()->info.key()]) {
        if (has_collector() || paused() || peer.trial ||
            Clock::now() - pings->answered_at(peer.epoch) < 10s) {
          continue;
        }
        if (!asked.contains(peer.host)) {
          HostStatus& status = asked[peer.host];
          try {
            status = co_await ask_status(cluster_, peer.agent_address, peer.agent_port, 1s);
          } catch (const Error&) {
            // It stays as it was.
          }
        }
        for (const PortStatus& port : asked[peer.host].ports) {
          if (port.epoch != 0 && port.info.device == peer.device && port.info.number == peer.port) {
            std::tie(peer.epoch, peer.qpn, peer.address) =
                std::tie(port.epoch, port.qpn, port.info.address);
          }
        }
      }
    }
    if (!asked.empty() && !has_collector()) {
      peer_lists_ = std::make_shared<const PeerLists>(std::move(lists));
    }
  }
}

const CollectorClient* Agent::leader() const {
  const auto first = std::ranges::find_if(clients_, &CollectorClient::connected);
  return first == clients_.end() ? nullptr : &*first;
}

std::vector<HostPort> Agent::collectors() const {
  std::vector<HostPort> all = config_.collectors;
  if (const CollectorClient* client = leader()) {
    const auto first = std::ranges::find(all, client->collector());
    std::rotate(all.begin(), first, first + 1);
  }
  return all;
}

std::vector<Peer> Agent::peers_of(const PortInfo& port) const {
  const auto list = peer_lists_->find(port.key());
  return list == peer_lists_->end() ? std::vector<Peer>() : list->second;
}

std::span<const Finding> Agent::known_findings() const {
  return has_collector() ? leader()->orders().findings : std::span<const Finding>();
}

std::vector<Silence> Agent::silences() const {
  std::vector<Silence> all;
  for (const CollectorClient& client : clients_) {
    std::ranges::copy_if(client.orders().silences, std::back_inserter(all),
                         [&](const Silence& one) {
                           return (client.connected() || !has_collector()) &&
                                  one.until > unix_now() && std::ranges::count(all, one) == 0;
                         });
  }
  return all;
}

bool Agent::paused() const {
  return std::ranges::any_of(clients_, [this](const CollectorClient& client) {
    return (client.connected() || !has_collector()) && client.orders().paused_until > Clock::now();
  });
}

probes::Target Agent::target(probes::PortPtr port, const Peer& peer) const {
  return {std::move(port), peer, std::bind_front(propose, cluster_, peer)};
}

void Agent::record_growth(const PortInfo& port, const host::CounterReading& reading) {
  const auto [before, read] =
      std::exchange(transport_counters_[port.key()], {reading, Clock::now()});
  auto congestion = audit::measure_congestion(before, reading, to_seconds(Clock::now() - read));
  for (const Pings& pings : inventory_.live_ports()) {
    if (congestion && pings->port()->info.key() == port.key()) {
      congestion->port = pings->port()->epoch;
      for (CollectorClient& client : clients_) {
        client.add(*congestion);
      }
    }
  }
  for (const auto& [counter, total] : reading) {
    if (const auto old = before.find(counter);
        old != before.end() && total > old->second && !audit::grows_under_load(counter)) {
      for (CollectorClient& client : clients_) {
        client.add({config_.agent.name, port.key(), counter,
                    static_cast<std::int64_t>(total - old->second)});
      }
    }
  }
}

void Agent::record(const Outcome& outcome) {
  for (CollectorClient& client : clients_) {
    client.add(outcome);
  }
  if (const auto entry = rounds_.find(outcome.from); entry != rounds_.end()) {
    if (const auto rounds = entry->second.lock()) {
      rounds->note(outcome);
    }
  }
}

void Agent::add_rounds(Epoch port, std::weak_ptr<Rounds> rounds) {
  std::erase_if(rounds_, [](const auto& entry) { return entry.second.expired(); });
  rounds_[port] = std::move(rounds);
}

Report Agent::health() const {
  Report report{.findings = logged_, .silences = silences()};
  for (const Finding& finding : known_findings()) {
    if (!has_alike(logged_, finding)) {
      report.findings.push_back(finding);
    }
  }
  report.has_evidence = std::ranges::any_of(inventory_.live_ports(), [](const Pings& pings) {
    return Clock::now() - pings->last_answer() < 15s;
  });
  report.settle(config_.severity);
  return report;
}

net::HttpReply Agent::metrics() const {
  Metrics metrics;
  metrics.add_report(health(), paused());
  if (inventory_.status()) {
    metrics.add_ports({{config_.agent.name, {.status = inventory_.status(), .totals = totals_}}});
  }
  metrics.gauge("collectors_connected", "Collectors that this agent reports to.",
                static_cast<double>(std::ranges::count_if(clients_, &CollectorClient::connected)));
  return metrics.reply();
}

}  // namespace ibmedic::agent
