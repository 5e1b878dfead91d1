#pragma once

#include <fmt/format.h>

#include <deque>
#include <functional>
#include <random>

#include "lib/diagnosis/pipeline.hpp"
#include "probes/ledger.hpp"

namespace ibmedic {

// Agents on paper, with the real ledger, reporting to the real pipeline by a clock of their own.
// It reaches the sizes and the odds that the lab cannot.
class PaperCluster {
 public:
  struct Host {
    HostStatus status;
    bool running = true;  // its agent answers pings
    bool reports = true;
    bool leaving = false;
    bool is_old = false;  // of 0.1.0, which tells neither its progress nor its load
    Load load = Load::kIdle;
    float ecn_marks = 0;
    std::vector<Outcome> outcomes;

    std::shared_ptr<const HostStatus> told;
    std::unique_ptr<probes::Ledger> ledger;
    std::vector<Peer> peers;
    std::vector<TallyBatch> batches;
    std::vector<std::pair<Epoch, Epoch>> reached;
    std::uint64_t peers_version = 0;
    std::size_t turn = 0;
    Instant reported;

    PortStatus& port() { return status.ports[0]; }
  };

  PaperCluster(int size, unsigned seed, diagnosis::Settings settings = {.clear_after = 10s})
      : pipeline(settings, now), settings_(std::move(settings)), random_(seed) {
    for (int number = 0; number < size; ++number) {
      const PortInfo info{.device = "mlx5_0",
                          .number = 1,
                          .state = PortState::kActive,
                          .address = {.pkey = 0xffff, .mtu = 4096},
                          .ip = fmt::format("10.0.0.{}", number),
                          .subnet = "10.0.0.0/16"};
      hosts.push_back({.status = {.name = name(number), .ports = {{.info = info, .in_use = true}}},
                       .turn = random_(),
                       .reported = now - static_cast<int>(random_() % 2000) * 1ms});
      new_epoch(number);
    }
  }

  static std::string name(int number) { return fmt::format("h{}", number); }

  // As a topology.conf gives it: leaf1 and up, of so many hosts each, under spine1.
  void know_leaves(int size) {
    fabric::Topology topology{.cabled = false};
    const auto add = [&](fabric::NodeKind kind, const std::string& label, fabric::NodeId above) {
      const fabric::NodeId node = topology.add_node(kind, 0, label, 0);
      const auto free = static_cast<fabric::PortNumber>(topology.nodes[above].ports.size());
      topology.connect({node, 1}, {above, free});
      return node;
    };
    const fabric::NodeId spine = topology.add_node(fabric::NodeKind::kSwitch, 0, "spine1", 0);
    for (int first = 0; first < std::ssize(hosts); first += size) {
      const auto leaf =
          add(fabric::NodeKind::kSwitch, fmt::format("leaf{}", first / size + 1), spine);
      for (int host = first; host < first + size; ++host) {
        const fabric::NodeId adapter = add(fabric::NodeKind::kAdapter, "", leaf);
        topology.nodes[adapter].host = topology.nodes[adapter].name = name(host);
      }
    }
    fabric.model = std::make_shared<paths::PathModel>(topology, fabric::Routes());
  }

  void new_epoch(int number) {
    Host& host = hosts[number];
    host.port().epoch = ++epochs_ << 16 | number;
    host.port().info.state = PortState::kActive;
    host.ledger = std::make_unique<probes::Ledger>(host.port().epoch);
    host.told = nullptr;
  }

  void port_down(int number, PortState state = PortState::kDown) {
    hosts[number].port().epoch = 0;
    hosts[number].port().info.state = state;
    hosts[number].told = nullptr;
  }

  void finish(int from, int to, Probe probe, Result result, std::uint64_t size = 0) {
    hosts[from].outcomes.push_back({probe, result, hosts[from].port().epoch, hosts[to].port().epoch,
                                    now - 1s, now, size, "what happened"});
  }

  // Returns the time that passed until `done`, or nothing.
  std::optional<Duration> run(Duration span, const std::function<bool()>& done = nullptr) {
    for (const Instant began = now; now - began < span;) {
      ping_all();
      for (int number = 0; number < std::ssize(hosts); ++number) {
        report_in(number);
      }
      diagnosis_ = pipeline.diagnose(fabric, now, paused);
      for (const std::string& fault : faults()) {
        ever.insert(fault);
      }
      for (const Finding& finding : report().findings) {
        ids.insert(finding.id);
      }
      std::ranges::copy(report().bad_hosts(), std::inserter(ever_bad, ever_bad.end()));
      if (done && done()) {
        return now - began;
      }
    }
    return std::nullopt;
  }

  // The agents go on, and the collector is away.
  void run_unheard(Duration span) {
    for (const Instant began = now; now - began < span;) {
      ping_all();
    }
  }

  // A new collector takes over, with what the last one had stored.
  void restart_collector() {
    std::map<std::string, diagnosis::SavedHost> saved(pipeline.evidence().hosts().begin(),
                                                      pipeline.evidence().hosts().end());
    std::destroy_at(&pipeline);
    std::construct_at(&pipeline, settings_, now, 1);
    pipeline.restore(saved, {}, now);
    for (const Finding& open : report().findings) {
      pipeline.restore(open, now);
    }
  }

  const Report& report() const { return diagnosis_.report; }

  // As "CODE SUBJECT", with a mark where there are alternatives.
  std::set<std::string> faults() const {
    std::set<std::string> all;
    for (const Finding& finding : report().findings) {
      const std::string host = finding.subject.own_host();
      all.insert(fmt::format("{} {}{}", finding.code,
                             host.empty() ? describe(finding.subject) : host,
                             finding.alternatives.empty() ? "" : " or another"));
    }
    return all;
  }

  Instant now = Instant() + 1h;
  bool paused = false;
  std::deque<Host> hosts;
  diagnosis::Pipeline pipeline;
  diagnosis::FabricState fabric;
  std::function<double(int, int, bool)> loss = [](int, int, bool) { return 0.0; };
  std::function<double(int, int)> rtt_us = [](int, int) { return 5.0; };
  std::set<std::string> ever;  // every fault that has been in the report
  std::set<std::string> ever_bad;
  std::set<std::string> ids;

 private:
  void ping_all() {
    for (int tick = 0; tick < 5; ++tick, now += 50ms) {
      for (int number = 0; number < std::ssize(hosts); ++number) {
        ping(number);
      }
    }
  }

  void ping(int number) {
    Host& host = hosts[number];
    if (paused || !host.running || host.peers.empty() || host.port().epoch == 0) {
      return;
    }
    const std::size_t turn = host.turn++;
    ping(number, host.peers[turn % host.peers.size()], turn / host.peers.size() % 2 == 0);
    for (const Peer& peer : host.peers) {
      if (peer.faster && !host.is_old && turn % 5 == 0) {
        ping(number, peer, turn % 2 == 0);
      }
    }
  }

  void ping(int number, const Peer& peer, bool large) {
    constexpr double kBackgroundLoss = 1e-4;
    Host& host = hosts[number];
    const int other = static_cast<int>(peer.epoch & 0xffff);
    const auto sent =
        host.ledger->add({.peer = peer.epoch, .large = large, .trial = peer.trial, .sent = now});
    std::bernoulli_distribution lost(std::max(loss(number, other, large), kBackgroundLoss));
    if (hosts[other].running && hosts[other].port().epoch == peer.epoch && !lost(random_)) {
      sent->rtt_us = rtt_us(number, other);
      if (peer.trial) {
        host.reached.emplace_back(host.port().epoch, peer.epoch);
      }
    }
  }

  void report_in(int number) {
    Host& host = hosts[number];
    host.ledger->settle(now, Instant());
    std::ranges::move(host.ledger->take_batches(), std::back_inserter(host.batches));
    const bool urgent = !host.told || !std::ranges::all_of(host.batches, &TallyBatch::clean);
    if (!host.running || !host.reports || (!urgent && now - host.reported < 2s)) {
      return;
    }
    if (!host.told) {
      host.told = std::make_shared<HostStatus>(host.status);
    }
    host.reported = now;
    pipeline.evidence().take(
        {.host = host.status.name,
         .instance = 1,
         .status = host.told,
         .batches = std::exchange(host.batches, {}),
         .progress = host.is_old
                         ? std::vector<PortProgress>()
                         : std::vector{PortProgress{host.port().epoch, host.ledger->unlisted(),
                                                    host.load, true}},
         .counted_until = now - kLossDeadline,
         .outcomes = std::exchange(host.outcomes, {}),
         .reached = std::exchange(host.reached, {}),
         .leaving = host.leaving,
         .congestion = {{.port = host.port().epoch, .marks = host.ecn_marks}}},
        name(number), now);
    host.running = !host.leaving;
    const std::uint64_t version = diagnosis_.assignments->version_of(host.status.name);
    if (std::exchange(host.peers_version, version) != version && version != 0) {
      host.peers = diagnosis_.assignments->lists_of(host.status.name).begin()->second;
    }
  }

  diagnosis::Settings settings_;
  std::mt19937 random_;
  Epoch epochs_ = 0;
  diagnosis::Diagnosis diagnosis_;
};

}  // namespace ibmedic
