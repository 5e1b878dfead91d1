#pragma once

#include "daemon/collector/fabric_view.hpp"
#include "lib/config/config.hpp"
#include "lib/diagnosis/sweep/sweep_history.hpp"
#include "lib/fabric/join.hpp"
#include "lib/fabric/names.hpp"

namespace ibmedic {

// Names the nodes of one fabric as it is read again and again, judges it, and keeps its view.
class FabricJudge {
 public:
  // Its links are saved under `key`. It takes those of `saved` that are this fabric's, since a
  // subnet may be reached by another port than before.
  FabricJudge(std::string key, SavedFabrics saved, Duration clear_after, double expected_gbps);

  // Counters that it lacks stay as they were.
  void take(fabric::Fabric fabric);
  void forget_growth() { growth_ = {}; }
  void set_plan(std::shared_ptr<const fabric::CablingPlan> plan) {
    draft_.readings[0].plan = plan;
    history_.set_plan(std::move(plan));
  }
  void set_names(fabric::NodeNameMap names);
  void set_agent_ports(std::shared_ptr<const std::vector<fabric::AgentPort>> ports);
  void set_hosts(HostStates hosts) { history_.set_hosts(std::move(hosts)); }
  std::vector<Subject> forget(std::string_view end, int port);

  [[nodiscard]] FabricView view() const;
  [[nodiscard]] std::uint64_t generation() const { return draft_.generation; }
  [[nodiscard]] const std::shared_ptr<const fabric::Fabric>& latest() const { return fabric_; }
  [[nodiscard]] bool undecided() const { return history_.undecided(); }
  [[nodiscard]] bool has_saved_links() const { return restored_; }

 private:
  struct Reading {
    fabric::Counters counters;
    double time = 0;
  };

  bool restore(const std::string& text);
  void adopt_saved_links(const fabric::Topology& topology);
  void name_nodes(fabric::Topology& topology, bool swept) const;
  void rename();
  void judge(std::shared_ptr<const fabric::Fabric> named);
  void measure_growth();
  void save_links();

  const std::string key_;
  SavedFabrics candidates_;  // until the fabric has been read
  bool adopted_ = false;
  bool restored_ = false;
  fabric::NodeNameMap names_;
  std::shared_ptr<const std::vector<fabric::AgentPort>> agent_ports_;  // may be null
  std::shared_ptr<const fabric::Fabric> fabric_;  // the newest, with its nodes named
  std::vector<fabric::Node> given_names_;         // its nodes as read or swept, without their ports
  std::optional<Reading> older_reading_;
  std::optional<Reading> newer_reading_;
  fabric::ErrorGrowth growth_;
  fabric::SweepHistory history_;
  FabricView draft_;
  std::string restore_note_;
  std::string unread_note_;
};

}  // namespace ibmedic
