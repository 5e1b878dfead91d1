#include "tests/bench/live_world/world.hpp"

#include "lib/diagnosis/pipeline.hpp"
#include "lib/diagnosis/sweep/sweep_history.hpp"
#include "lib/diagnosis/traces/trace_map.hpp"
#include "tests/bench/live_world/agents.hpp"

namespace ibmedic::live {
namespace {

constexpr Instant kStart = Instant() + 24h;

// A state that follows the script, some time behind.
class Playback {
 public:
  Playback(const Site& site, const Script& script, Duration lag)
      : state{.hosts = std::vector<State::Host>(site.host_count()),
              .link_loss = std::vector<double>(site.topology().links.size()),
              .link_withdrawn = std::vector<bool>(site.topology().links.size()),
              .switch_loss = std::vector<double>(site.topology().nodes.size()),
              .switch_off = std::vector<bool>(site.topology().nodes.size())},
        script_(script),
        next_(script.changes.begin()),
        lag_(lag) {}

  bool advance(Duration time) {
    const auto first = next_;
    for (; next_ != script_.changes.end() && next_->first + lag_ <= time; ++next_) {
      next_->second(state);
    }
    return next_ != first;
  }

  State state;

 private:
  const Script& script_;
  std::multimap<Duration, Script::Change>::const_iterator next_;
  Duration lag_;
};

// Sweeps as the collector schedules them: each 30 s, and once more in that time where probes fail.
class Sweeps {
 public:
  explicit Sweeps(const Site& site) : site_(site), errors_(site.topology().links.size()) {}

  void tick(const State& state, const diagnosis::Evidence& evidence, bool hurry, Instant now,
            diagnosis::FabricState& known) {
    // Each lost packet is counted, of the probes and of the little that idle hosts send.
    constexpr double kPacketsPerSecond = 100;
    if (now.time_since_epoch() % 1s == 0s) {
      for (std::size_t link = 0; link < errors_.size(); ++link) {
        errors_[link] += state.link_loss[link] * kPacketsPerSecond;
      }
    }
    const bool early = hurry && now - hurried_ >= 30s;
    if (!early && now - swept_ < 30s) {
      return;
    }
    hurried_ = early ? now : hurried_;
    swept_ = now;
    history_.set_hosts(*evidence.host_states(nullptr, now));
    sweep(state, now, known);
  }

  [[nodiscard]] Instant swept() const { return swept_; }

 private:
  void sweep(const State& state, Instant now, diagnosis::FabricState& known) {
    const fabric::Topology& topology = site_.topology();
    std::vector<bool> down;
    down.reserve(topology.links.size());
    std::vector<int> downs(topology.links.size());
    for (const fabric::Link& link : topology.links) {
      down.push_back(state.switch_off[link.ends[0].node] || state.switch_off[link.ends[1].node]);
    }
    for (int host = 0; host < site_.host_count(); ++host) {
      const fabric::LinkId cable = site_.cable(host);
      down[cable] = down[cable] || state.hosts[host].port == PortState::kDown;
      downs[cable] = state.hosts[host].downs;
    }
    if (std::exchange(down_, down) != down) {
      cabling_ = site_.without(down);
      known.model = std::make_shared<paths::PathModel>(cabling_.topology, cabling_.routes);
    }
    auto seen = std::make_shared<fabric::Fabric>(cabling_);
    seen->time = to_seconds(now.time_since_epoch());
    for (fabric::LinkId link = 0; link < down.size(); ++link) {
      for (const fabric::PortRef end : topology.links[link].ends) {
        if (!down[link]) {
          fabric::PortCounters& counters = seen->counters[key_of(topology, end)];
          counters.wide = true;
          counters[fabric::Counter::kReceiveErrors] = static_cast<std::uint64_t>(errors_[link] / 2);
          counters[fabric::Counter::kLinkDowned] = downs[link];
        }
      }
    }
    readings_.push_back(seen);
    while (readings_.size() > 2 && seen->time - readings_[1]->time >= 90) {
      readings_.pop_front();
    }
    known.errors = fabric::error_growth(seen->topology, readings_[0]->counters, seen->counters,
                                        seen->time - readings_[0]->time);
    history_.observe(std::move(seen));
    known.findings = history_.findings();
  }

  const Site& site_;
  std::vector<double> errors_;
  std::vector<bool> down_;
  fabric::Fabric cabling_;
  std::deque<std::shared_ptr<const fabric::Fabric>> readings_;
  fabric::SweepHistory history_;
  Instant swept_;
  Instant hurried_;
};

// Builds the topology of routers as the collector does. Their names are only for the score: with no
// labels, they join no two addresses.
class Traces {
 public:
  explicit Traces(const Site& site) {
    traces::Names names;
    for (const fabric::Link& link : site.topology().links) {
      for (const fabric::PortRef end : link.ends) {
        names.of_address[Routers::address_of(site.topology(), end)] = {
            site.topology().nodes[end.node].name};
      }
    }
    names_ = std::make_shared<const traces::Names>(std::move(names));
  }

  bool tick(const diagnosis::Evidence& evidence, Instant now, diagnosis::FabricState& known) {
    const auto& topology = map_.follow(evidence, names_, now);
    if (topology.get() == &known.model->topology()) {
      return false;
    }
    known.model = std::make_shared<paths::PathModel>(topology, std::vector<fabric::SubnetRoutes>());
    return true;
  }

 private:
  std::shared_ptr<const traces::Names> names_;
  traces::TraceMap map_;
};

}  // namespace

void play(const Site& site, const Script& script, Knows knows, Random& random,
          const std::function<void(Duration, const Report&)>& show, BundleCheck* check) {
  diagnosis::Pipeline collector({.routed = script.routed}, kStart);
  diagnosis::FabricState known;
  if (knows == Knows::kTopologyConf) {
    known.model = std::make_shared<paths::PathModel>(site.topology_conf());
  } else if (knows == Knows::kRoutes) {
    known.model = std::make_shared<paths::PathModel>(site.topology(), site.fabric().routes);
  }
  Playback now(site, script, 0s);
  Playback then(site, script, kLossDeadline + kTick);
  Sweeps sweeps(site);
  std::optional<Routers> routers;
  if (knows == Knows::kTraces) {
    routers.emplace(site, random());
  }
  Traces traces(site);
  std::deque<Agent> agents;
  for (int host = 0; host < site.host_count(); ++host) {
    agents.emplace_back(site, routers ? &*routers : nullptr, host, routers || script.routed,
                        random);
  }
  diagnosis::Diagnosis last;
  recording::Recorder recorder(kStart, 64 << 20);
  Instant recorded;
  bool paused = false;
  for (Duration time = 0s; time < script.length; time += kTick) {
    bool changed = now.advance(time);
    changed = then.advance(time) || changed || time == 0s;
    const Moment moment{kStart + time, now.state, then.state, changed};
    if (routers) {
      routers->follow(then.state);
    }
    for (int host = 0; host < site.host_count(); ++host) {
      const State::Host& own = now.state.hosts[host];
      if (auto beat = agents[host].tick(moment)) {
        const std::string& name = site.name(host);
        if (check != nullptr) {
          recorder.take(*beat, name, moment.time);
        }
        collector.evidence().take(std::move(*beat), name, moment.time);
        if (const auto version = last.assignments->version_of(name);
            version != 0 && version != agents[host].peers_version()) {
          agents[host].take_peers(last.assignments->lists_of(name).begin()->second, version,
                                  moment.time);
        }
      } else if (time % 3s == 0s && (own.agent != State::Agent::kRuns || !own.managed) &&
                 moment.time - collector.evidence().hosts().at(site.name(host)).heard > 8s) {
        const bool answered = own.managed && own.agent != State::Agent::kOff;
        recorder.take_knock(site.name(host), answered, moment.time);
        collector.evidence().take_knock(site.name(host), answered, moment.time);
      }
    }
    if (knows == Knows::kSweep) {
      sweeps.tick(now.state, collector.evidence(), last.probes_fail, moment.time, known);
    }
    const bool retraced = routers && traces.tick(collector.evidence(), moment.time, known);
    last = collector.diagnose(known, moment.time, now.state.paused);
    show(time, last.report);
    if (check == nullptr) {
      continue;
    }
    if (std::exchange(paused, now.state.paused) != now.state.paused || time == 0s || retraced ||
        sweeps.swept() > recorded) {
      recorded = moment.time;
      recorder.take(known, paused, moment.time);
    }
    recorder.expire(moment.time);
    if (check->take(recorder, collector, last.report, time, moment.time)) {
      return;
    }
  }
}

}  // namespace ibmedic::live
