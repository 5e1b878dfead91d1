#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lib/diagnosis/cabling/cabling_check.hpp"
#include "lib/diagnosis/sweep/cables.hpp"
#include "lib/diagnosis/sweep/outages.hpp"
#include "lib/diagnosis/sweep/signals.hpp"

namespace ibmedic::fabric {

// Judges successive sweeps of one fabric. Its only clock is their Fabric::time.
class SweepHistory {
 public:
  // No link should be slower than `expected_gbps`.
  explicit SweepHistory(LinkOptions options = {}, double expected_gbps = 0)
      : options_(options), expected_gbps_(expected_gbps) {}
  // No copies, since its outages point into its links.
  SweepHistory(SweepHistory&&) = default;
  SweepHistory& operator=(SweepHistory&&) = default;

  void observe(std::shared_ptr<const Fabric> fabric);
  void set_hosts(HostStates hosts) { hosts_ = std::move(hosts); }
  // From the next sweep on. Null is none.
  void set_plan(std::shared_ptr<const CablingPlan> plan) {
    cabling_.set_plan(std::move(plan));
    links_edited_ = true;
  }

  // As of the last sweep.
  [[nodiscard]] std::vector<Finding> findings() const;
  [[nodiscard]] Signals signals() const;
  [[nodiscard]] std::vector<AbsentLink> absent_links() const;
  [[nodiscard]] const std::shared_ptr<const Comparison>& comparison() const {
    return cabling_.comparison();
  }

  // Something looks wrong that may be passing, such as a handover. Another sweep will tell.
  [[nodiscard]] bool undecided() const;

  // Drops a link that is absent, and the errors and flaps of one that is not. `end` is the name,
  // host or GUID of either end; port 0 stands for all of its ports. Returns the links concerned.
  std::vector<Subject> forget(std::string_view end, int port);

  [[nodiscard]] std::string save() const {
    return save_links(links_, cables_.removed(), forgotten_);
  }
  void restore(std::string_view saved);  // throws Error
  // Whether what was restored is of this fabric.
  [[nodiscard]] bool knows_any_of(const Topology& topology) const;

 private:
  struct Suspicion {
    Finding finding;
    double since = 0;
    bool confirmed = false;
  };

  void learn_links();
  void note_absences(const Fabric* previous, const PortIndex& earlier);
  void read_signals();
  void renew_suspicions(bool rerouted);
  [[nodiscard]] bool has_lasted(const Suspicion& suspicion) const;
  void add_crossing_hosts(std::vector<Finding>& findings) const;

  LinkOptions options_;
  double expected_gbps_;
  HostStates hosts_;
  KnownLinks links_;
  KnownLinks listed_;  // by a table, and in no topology
  KnownLinks forgotten_;
  Cables cables_;
  CablingCheck cabling_;
  std::shared_ptr<const Fabric> fabric_;
  std::vector<Finding> saturated_;

  // These are worked out again only when what they follow from has changed.
  bool links_edited_ = false;  // since the last sweep
  PortIndex ports_;
  std::vector<Outage> outages_;
  std::vector<Finding> degraded_;
  std::vector<Suspicion> suspicions_;
  mutable std::map<LinkId, std::vector<std::string>> crossing_hosts_;
};

}  // namespace ibmedic::fabric
