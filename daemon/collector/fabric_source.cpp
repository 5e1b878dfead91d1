#include "daemon/collector/fabric_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "daemon/collector/file_changes.hpp"
#include "daemon/common/service.hpp"
#include "daemon/common/sweep_port.hpp"
#include "lib/base/error.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/sweep/sweep_history.hpp"
#include "lib/fabric/load.hpp"
#include "lib/fabric/names.hpp"
#include "lib/mad/sweeper.hpp"
#include "lib/mad/umad_wire.hpp"

namespace ibmedic {
namespace {

using fabric::Fabric;
using Depth = mad::Sweeper::Depth;

constexpr Duration kFilePoll = 1s;
constexpr Duration kSecondLook = 5s;
// Extra sweeps leave the fabric alone for this many times as long as the last one took.
constexpr int kRestFactor = 3;
constexpr double kGrowthSeconds = 60;

}  // namespace

class FabricSource::Worker {
 public:
  Worker(const Config& config, std::string_view known_links)
      : settings_(config.sweep),
        port_(sweep_port(config)),
        files_{.topology = config.collector.topology,
               .routes = config.collector.routes,
               .node_name_map = config.collector.node_name_map},
        changes_({files_.topology, files_.routes, files_.node_name_map}),
        history_({.clear_after = to_seconds(config.collector.clear_after)}) {
    restore(known_links);
    read_files();
    if (files_.topology.empty() && !settings_.enabled) {
      sweep_note_ =
          "Switches and cables were not checked: sweep.enabled is false, and collector.topology is "
          "not set.";
    } else if (files_.topology.empty()) {
      draft_.stale = true;
      sweep_note_ = "Switches and cables have not been checked yet: the first sweep is under way.";
    }
    publish();
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  }

  std::shared_ptr<const FabricView> view() const {
    const std::lock_guard lock(mutex_);
    return view_;
  }

  // What the collector has told.
  struct Told {
    std::vector<fabric::AgentPort> ports;
    std::shared_ptr<const HostStates> hosts;
    bool hurry = false;
  };

  template <typename Value>
  void tell(Value Told::* member, Value value) {
    const std::lock_guard lock(mutex_);
    if (told_.*member != value) {
      told_.*member = std::move(value);
      news_ = true;
      wake_.notify_one();
    }
  }

  std::vector<Subject> forget(std::string_view end, int port) {
    const std::lock_guard lock(judging_);
    std::vector<Subject> links = history_.forget(end, port);
    if (!links.empty()) {
      save_links();
      publish();
    }
    return links;
  }

 private:
  void restore(std::string_view known_links) {
    try {
      if (!known_links.empty()) {
        history_.restore(known_links);
        restored_ = true;
      }
    } catch (const Error& error) {
      restore_note_ = fmt::format(
          "Links that went down before the collector started are unknown: {}.", error.what());
    }
  }

  void run(const std::stop_token& stop) {
    yield_to_loop();
    Instant next_poll = Clock::now() + kFilePoll;
    while (!stop.stop_requested()) {
      const bool hurry = take_news();
      const Instant now = Clock::now();
      if (now >= next_poll) {
        next_poll = now + kFilePoll;
        reread_files();
      }
      const bool early = hurry && now >= next_hurry_ && now >= rested_at_;
      if (files_.topology.empty() && settings_.enabled && (early || now >= next_sweep_)) {
        if (hurry) {
          tell(&Told::hurry, false);
        }
        next_hurry_ = early ? now + settings_.counter_interval : next_hurry_;
        sweep(early ? Depth::kTables : Depth::kChanges, stop);
      }
      std::unique_lock lock(mutex_);
      wake_.wait_until(lock, stop, next_poll, [&] { return news_; });
    }
  }

  // Applies what the collector has told, and returns whether it wants a sweep.
  bool take_news() {
    std::unique_lock lock(mutex_);
    if (!std::exchange(news_, false)) {
      return told_.hurry;
    }
    Told told = told_;
    lock.unlock();
    if (told.hosts != hosts_ || told.ports != agent_ports_) {
      const std::lock_guard judging(judging_);
      hosts_ = told.hosts;
      history_.set_hosts(hosts_ ? *hosts_ : HostStates());
      if (std::exchange(agent_ports_, told.ports) != told.ports) {
        rename();
      }
      publish();
    }
    return told.hurry;
  }

  void read_files() {
    if (!files_.topology.empty()) {
      Fabric read = fabric::load_fabric(files_);
      read.swept = false;  // a snapshot's managers and counters are of the past
      read.counters.clear();
      const std::lock_guard lock(judging_);
      take(std::move(read));
    } else if (!files_.node_name_map.empty()) {
      names_ = fabric::read_node_name_map(files_.node_name_map);
      const std::lock_guard lock(judging_);
      rename();
    }
  }

  void reread_files() {
    if (!changes_.settled_change()) {
      return;
    }
    std::string note;
    try {
      read_files();
    } catch (const std::exception& error) {
      note = fmt::format("A changed file was refused, so its last good content is in use: {}.",
                         error.what());
    }
    const std::lock_guard lock(judging_);
    file_note_ = note;
    publish();
  }

  void sweep(Depth depth, const std::stop_token& stop) {
    const Instant start = Clock::now();
    std::optional<Fabric> swept;
    std::string failure;
    try {
      if (!sweeper_) {
        wire_ = mad::open_umad(port_, settings_.m_key_file);
        sweeper_.emplace(*wire_, stop);
      }
      swept = sweeper_->sweep(depth);
      swept->time = wall_at_start_ + to_seconds(Clock::now() - started_);
    } catch (const std::exception& error) {
      failure = error.what();
      sweeper_.reset();
      wire_.reset();
    }
    const Instant end = Clock::now();
    rested_at_ = end + kRestFactor * (end - start);
    next_sweep_ = std::max(start + settings_.counter_interval, end + (end - start));
    take_news();  // a host may have said goodbye meanwhile

    const std::lock_guard lock(judging_);
    // Where no sweep has ever worked, as on Ethernet, none is waited for.
    draft_.stale = !swept && (draft_.generation != 0 || restored_);
    if (swept) {
      const std::uint64_t generation = draft_.generation;
      sweep_note_.clear();
      take(std::move(*swept));
      measure_growth();
      if (history_.undecided() || (generation != 0 && generation != draft_.generation)) {
        next_sweep_ = std::min(next_sweep_, std::max(end + kSecondLook, rested_at_));
      }
    } else {
      draft_.errors = {};
      sweep_note_ = fabric_ ? fmt::format(
                                  "What is said of switches and cables may be stale, as the last "
                                  "sweep failed: {}.",
                                  failure)
                            : fmt::format(
                                  "Switches and cables were not checked: {}. To name them, set "
                                  "collector.topology.",
                                  failure);
    }
    publish();
  }

  // The functions below need judging_.

  void name_nodes(fabric::Topology& topology, bool swept) const {
    fabric::apply_node_name_map(topology, names_);
    if (swept) {
      fabric::separate_namesakes(topology);
    }
    fabric::adopt_agent_names(topology, agent_ports_);
  }

  void take(Fabric fabric) {
    given_names_.clear();
    for (fabric::Node& node : fabric.topology.nodes) {
      std::vector<fabric::Port> ports = std::exchange(node.ports, {});
      given_names_.push_back(node);
      node.ports = std::move(ports);
    }
    name_nodes(fabric.topology, fabric.swept);
    judge(std::make_shared<const Fabric>(std::move(fabric)));
  }

  // Views share the newest fabric, so new names need a copy of it. They are rare.
  void rename() {
    if (!fabric_) {
      return;
    }
    fabric::Topology topology{.nodes = given_names_,
                              .links = fabric_->topology.links,
                              .physical = fabric_->topology.physical};
    for (std::size_t id = 0; id < topology.nodes.size(); ++id) {
      topology.nodes[id].ports = fabric_->topology.nodes[id].ports;
    }
    name_nodes(topology, fabric_->swept);
    if (topology != fabric_->topology) {
      auto renamed = std::make_shared<Fabric>(*fabric_);
      renamed->topology = std::move(topology);
      judge(std::move(renamed));
    }
  }

  void judge(std::shared_ptr<const Fabric> named) {
    const bool rerouted = named->routes != *draft_.routes;
    if (rerouted || named->topology != *draft_.topology) {
      if (rerouted && draft_.generation != 0) {
        draft_.routes_changed_at = Clock::now();
      }
      ++draft_.generation;
    }
    draft_.topology = {named, &named->topology};
    draft_.routes = {named, &named->routes};
    draft_.counters = {named, &named->counters};
    fabric_ = named;
    history_.observe(std::move(named));
    save_links();
  }

  void measure_growth() {
    if (!newer_reading_ || fabric_->time - newer_reading_->time >= kGrowthSeconds) {
      older_reading_ = std::exchange(newer_reading_,
                                     Reading{.counters = fabric_->counters, .time = fabric_->time});
    }
    const Reading& base = older_reading_ ? *older_reading_ : *newer_reading_;
    draft_.errors = base.time < fabric_->time
                        ? fabric::error_growth(*draft_.topology, base.counters, fabric_->counters,
                                               fabric_->time - base.time)
                        : fabric::ErrorGrowth{};
  }

  void save_links() {
    if (!files_.topology.empty()) {
      return;
    }
    if (std::string known_links = history_.save();
        !draft_.known_links || *draft_.known_links != known_links) {
      draft_.known_links = std::make_shared<const std::string>(std::move(known_links));
    }
  }

  void publish() {
    auto view = std::make_shared<FabricView>(draft_);
    view->findings = history_.findings();
    view->note = trim(fmt::format("{} {}", trim(sweep_note_ + " " + file_note_), restore_note_));
    const std::lock_guard lock(mutex_);
    view_ = std::move(view);
  }

  struct Reading {
    fabric::Counters counters;
    double time = 0;
  };

  const Config::Sweep settings_;
  const mad::PortChoice port_;
  const fabric::FabricFiles files_;
  // Sweeps are timed from these, so that a clock that is set distorts no rate and no wait.
  const Instant started_ = Clock::now();
  const double wall_at_start_ = static_cast<double>(unix_now());

  // The thread's own.
  FileChanges changes_;
  fabric::NodeNameMap names_;
  std::vector<fabric::AgentPort> agent_ports_;
  std::shared_ptr<const HostStates> hosts_;
  std::unique_ptr<mad::Wire> wire_;
  std::optional<mad::Sweeper> sweeper_;
  std::shared_ptr<const Fabric> fabric_;   // the newest, with its nodes named
  std::vector<fabric::Node> given_names_;  // its nodes as read or swept, without their ports
  std::optional<Reading> older_reading_;
  std::optional<Reading> newer_reading_;
  bool restored_ = false;
  Instant next_sweep_;
  Instant next_hurry_;
  Instant rested_at_;

  std::mutex judging_;  // taken before mutex_
  fabric::SweepHistory history_;
  FabricView draft_;
  std::string sweep_note_;
  std::string file_note_;
  std::string restore_note_;

  mutable std::mutex mutex_;  // held only for moments
  std::condition_variable_any wake_;
  Told told_;
  bool news_ = false;
  std::shared_ptr<const FabricView> view_;

  std::jthread thread_;  // last, so that it stops first
};

FabricSource::FabricSource(const Config& config, std::string_view known_links)
    : worker_(std::make_unique<Worker>(config, known_links)) {}

FabricSource::~FabricSource() = default;

std::shared_ptr<const FabricView> FabricSource::view() const { return worker_->view(); }

void FabricSource::sweep_soon() { worker_->tell(&Worker::Told::hurry, true); }

void FabricSource::set_agent_ports(std::vector<fabric::AgentPort> ports) {
  worker_->tell(&Worker::Told::ports, std::move(ports));
}

void FabricSource::set_hosts(std::shared_ptr<const HostStates> hosts) {
  worker_->tell(&Worker::Told::hosts, std::move(hosts));
}

std::vector<Subject> FabricSource::forget(std::string_view end, int port) {
  return worker_->forget(end, port);
}

}  // namespace ibmedic
