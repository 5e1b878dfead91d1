#pragma once

#include "lib/diagnosis/cabling/compare.hpp"
#include "lib/diagnosis/evidence/host_states.hpp"
#include "lib/diagnosis/sweep/known_links.hpp"

namespace ibmedic::fabric {

// Holds a fabric to its plan or, with none, each part to its fellows. A cable that was seen up and
// is down now has a finding of its own, and gets no other here.
class CablingCheck {
 public:
  void set_plan(std::shared_ptr<const CablingPlan> plan) { plan_ = std::move(plan); }
  // `forgotten` are gone on purpose, which only a plan can gainsay.
  void update(const Topology& topology, const KnownLinks& links, const KnownLinks& forgotten,
              double now);

  [[nodiscard]] std::vector<Finding> findings(const HostStates& hosts, double now, bool live) const;
  // Null with no plan.
  [[nodiscard]] const std::shared_ptr<const Comparison>& comparison() const { return comparison_; }

 private:
  std::shared_ptr<const CablingPlan> plan_;
  std::shared_ptr<const Comparison> comparison_;
  std::vector<Finding> findings_;
  std::map<Subject, double> rail_missing_since_;
};

}  // namespace ibmedic::fabric
