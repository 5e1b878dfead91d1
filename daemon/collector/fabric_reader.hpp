#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "daemon/collector/fabric_judge.hpp"
#include "daemon/collector/followed_files.hpp"
#include "lib/mad/local_port.hpp"
#include "lib/mad/sweeper.hpp"

namespace ibmedic {

// Keeps the view of one fabric fresh, on a thread of its own: from its files, or else by sweeping.
// Any thread may call it.
class FabricReader {
 public:
  struct State {
    std::shared_ptr<const FabricView> view;
    std::string local_port;  // that it sweeps from, where it has found one
    bool awaited = false;    // its first sweep is under way
  };

  // What the collector has told.
  struct Told {
    std::shared_ptr<const std::vector<fabric::AgentPort>> ports;
    std::shared_ptr<const HostStates> hosts;
    bool hurry = false;
    std::uint64_t full_readings = 0;  // that it has asked for
  };

  // Throws Error where a file is wrong. Its thread calls `on_sweep` after each sweep.
  FabricReader(const Config& config, FabricConfig fabric, mad::PortChoice port, SavedFabrics saved,
               std::function<void()> on_sweep);

  [[nodiscard]] const FabricConfig& fabric() const { return fabric_; }
  [[nodiscard]] State state() const;

  template <typename Value>
  void tell(Value Told::* member, Value value) {
    const std::lock_guard lock(mutex_);
    if (told_.*member != value) {
      told_.*member = std::move(value);
      news_ = true;
      wake_.notify_one();
    }
  }

  // The state shows it at once.
  std::vector<Subject> forget(std::string_view end, int port);

 private:
  [[nodiscard]] bool sweeps() const { return fabric_.topology.empty() && fabric_.sweep; }
  void run(const std::stop_token& stop);
  bool take_news();  // returns whether the collector wants a sweep
  void take(FollowedFiles::Content content);
  void follow_files();
  fabric::Fabric read_fabric(mad::Sweeper::Depth depth, const std::stop_token& stop);
  void sweep(mad::Sweeper::Depth depth, const std::stop_token& stop);
  void publish();  // needs judging_

  const Config::Sweep settings_;
  const FabricConfig fabric_;
  const mad::PortChoice port_;
  const std::function<void()> on_sweep_;
  // Sweeps are timed from these, so that a clock that is set distorts no rate and no wait.
  const Instant started_ = Clock::now();
  const double wall_at_start_ = static_cast<double>(unix_now());

  // The thread's own.
  FollowedFiles files_;
  std::vector<fabric::PortRow> rows_;
  Told applied_;
  std::unique_ptr<mad::Wire> wire_;
  std::optional<mad::Sweeper> sweeper_;
  std::string opened_port_;
  bool has_swept_ = false;
  Instant next_sweep_;
  Instant next_hurry_;
  Instant rested_at_;

  std::mutex judging_;  // taken before mutex_
  FabricJudge judge_;
  State draft_;
  bool stale_ = false;
  std::uint64_t full_readings_ = 0;  // that have been tried
  std::shared_ptr<const fabric::Fabric> full_;
  Instant full_until_;
  std::string sweep_note_;
  std::string file_note_;
  std::vector<std::string> overdue_;

  mutable std::mutex mutex_;  // held only for moments
  std::condition_variable_any wake_;
  Told told_;
  bool news_ = false;
  State state_;

  std::jthread thread_;  // last, so that it stops first
};

}  // namespace ibmedic
