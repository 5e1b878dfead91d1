#pragma once

#include <vector>

#include "lib/diagnosis/cabling/compare.hpp"
#include "lib/diagnosis/sweep/signals.hpp"
#include "lib/fabric/fabric.hpp"
#include "lib/report/finding.hpp"

namespace ibmedic::fabric {

// What files or a snapshot show of the fabric itself, judged at once with no hold times. An
// `earlier` snapshot adds what changed since: links and switches lost, flaps and growing errors.
// Throws Error where that is newer, or of another fabric.
struct Judgement {
  std::vector<Finding> findings;
  Signals signals;
  std::shared_ptr<const Comparison> comparison;  // null with no plan
};
Judgement judge_fabric(const Fabric& fabric, const Fabric* earlier = nullptr,
                       std::shared_ptr<const CablingPlan> plan = nullptr);

inline std::vector<Finding> fabric_findings(const Fabric& fabric, const Fabric* earlier = nullptr) {
  return judge_fabric(fabric, earlier).findings;
}

}  // namespace ibmedic::fabric
