#include "lib/diagnosis/sweep/snapshots.hpp"

#include <algorithm>
#include <memory>
#include <unordered_set>

#include "lib/base/error.hpp"
#include "lib/diagnosis/sweep/sweep_history.hpp"

namespace ibmedic::fabric {
namespace {

void require_comparable(const Fabric& fabric, const Fabric& earlier) {
  if (earlier.time > fabric.time) {
    throw Error("the snapshot given with --since is the newer of the two; swap them");
  }
  std::unordered_set<Guid> guids;
  for (const Node& node : earlier.topology.nodes) {
    guids.insert(node.guid);
  }
  if (std::ranges::none_of(fabric.topology.nodes,
                           [&](const Node& node) { return guids.contains(node.guid); })) {
    throw Error("the two snapshots have no node in common, so they are of different fabrics");
  }
}

// The history ends before the fabric does.
std::shared_ptr<const Fabric> borrow(const Fabric& fabric) {
  return {std::shared_ptr<void>(), &fabric};
}

}  // namespace

Judgement judge_fabric(const Fabric& fabric, const Fabric* earlier,
                       std::shared_ptr<const CablingPlan> plan) {
  SweepHistory history({.live = false});
  history.set_plan(std::move(plan));
  if (earlier != nullptr) {
    require_comparable(fabric, *earlier);
    history.observe(borrow(*earlier));
  }
  history.observe(borrow(fabric));
  return {history.findings(), history.signals(), history.comparison()};
}

}  // namespace ibmedic::fabric
