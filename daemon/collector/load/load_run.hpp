#pragma once

#include "daemon/collector/load/agents.hpp"
#include "daemon/collector/round_result.hpp"
#include "lib/async/worker.hpp"

namespace ibmedic::collector {

// One run of `accept` or `verify`, from the plan of its rounds to its report.
class LoadRun {
 public:
  // What the collector lends it.
  struct Services {
    net::Cluster cluster;
    std::function<Task<load::Site>()> site;
    std::function<Task<std::uint64_t>()> read_fully;
    std::function<const RoundResult&()> result;
    std::function<Task<std::string>(Report)> page;
  };

  // It goes on for as long as it is polled, and the result is held.
  static std::shared_ptr<LoadRun> start(const Executor& executor, Services services,
                                        protocol::RunRequest request, fabric::CablingPlan plan);

  LoadRun(Services services, protocol::RunRequest request, fabric::CablingPlan plan);

  // Throws Error where the run has failed.
  protocol::RunState poll();
  [[nodiscard]] bool has_ended() const { return ended_; }

 private:
  static Task<> run(std::shared_ptr<LoadRun> self);
  [[nodiscard]] bool is_stopped() const;
  void show(std::string step);  // throws Error once it is stopped

  Task<> conduct();
  void choose_ports();
  Task<> compare_cabling();
  Task<> read_fabric(bool before);
  Task<> play_rounds();
  Task<> retest();
  Task<Report> judge();
  Task<> record_pass(const Report& report);

  Services services_;
  protocol::RunRequest request_;
  std::shared_ptr<const fabric::CablingPlan> plan_;
  std::shared_ptr<load::Run> run_ = std::make_shared<load::Run>();  // a worker may outlast this
  LoadAgents agents_;
  Worker worker_{1};
  std::optional<load::Target> target_;
  std::shared_ptr<const fabric::Comparison> comparison_;

  protocol::RunState state_;
  std::string failure_;
  std::optional<Instant> round_ends_;
  Duration after_round_ = 0s;
  Instant polled_ = Clock::now();
  bool abandoned_ = false;
  bool ended_ = false;
};

}  // namespace ibmedic::collector
