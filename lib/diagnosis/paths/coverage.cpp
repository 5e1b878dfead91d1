#include "lib/diagnosis/paths/coverage.hpp"

namespace ibmedic::paths {

std::vector<bool> crossed_arcs(const PathModel& model, Endpoints endpoints,
                               std::span<const Pair> pairs, bool by_tables) {
  std::vector<bool> crossed(model.arc_count());
  std::vector<std::vector<SwitchId>> untraced(model.switch_count());
  std::vector<Exit> path;
  for (const auto [src, dst, flow] : pairs) {
    const SwitchId from = model.leaf_of(endpoints[src].place);
    const SwitchId to = model.leaf_of(endpoints[dst].place);
    if (from == kNoSwitch || to == kNoSwitch || model.distances_to(to)[from] == kUnreachable) {
      continue;
    }
    path.clear();
    if (by_tables && model.trace(from, *endpoints[dst].place, path) == fabric::TraceEnd::kArrived &&
        model.trace(to, *endpoints[src].place, path) == fabric::TraceEnd::kArrived) {
      for (const Exit& exit : path) {
        crossed[exit.arc] = true;
      }
    } else {
      untraced[to].push_back(from);
    }
  }
  std::vector<double> load(model.switch_count());
  for (const SwitchId to : model.leaves()) {
    for (const SwitchId from : untraced[to]) {
      load[from] = 1;
    }
    // The shortest paths back are the same ones.
    model.spread(
        to, load, [](SwitchId, double) {},
        [&](ArcId arc, double) { crossed[arc] = crossed[reverse_of(arc)] = true; });
  }
  return crossed;
}

}  // namespace ibmedic::paths
