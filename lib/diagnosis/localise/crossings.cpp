#include "lib/diagnosis/localise/crossings.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <numeric>
#include <unordered_map>

namespace ibmedic::localise {

using paths::Part;
using paths::SwitchId;

std::vector<paths::ArcId> arcs_of(const Suspect& suspect) {
  if (suspect.direction == Direction::kBoth) {
    return {paths::arc_of(suspect.part.id, 0), paths::arc_of(suspect.part.id, 1)};
  }
  return {paths::arc_of(suspect.part.id, static_cast<unsigned>(suspect.direction))};
}

Crossings::Crossings(const paths::PathModel& model, paths::Endpoints endpoints,
                     const Trials& trials, Options options)
    : model_(model), trials_(trials), options_(options), bundles_at_(model.switch_count()) {
  std::unordered_map<std::uint64_t, std::uint32_t> bundle_ids;
  std::vector<paths::Exit> path;
  for (TrialId id = 0; id < trials.size(); ++id) {
    const Trial& trial = trials[id];
    slot_starts_.push_back(slots_.size());
    if (add_route(trial, endpoints[trial.a], endpoints[trial.b], path)) {
      continue;
    }
    const SwitchId a = model.leaf_of(endpoints[trial.a].place);
    const SwitchId b = model.leaf_of(endpoints[trial.b].place);
    const auto [low, high] = std::minmax(a, b);
    const auto [entry, added] =
        bundle_ids.try_emplace((std::uint64_t{low} << 32U) | high, bundles_.size());
    if (added) {
      bundles_.push_back({.low = low, .high = high});
      bundles_at_[low].push_back(entry->second);
      bundles_at_[high].push_back(entry->second);
    }
    bundles_[entry->second].trials.push_back(id);
  }
  slot_starts_.push_back(slots_.size());
  index_crossers(cable_slot(endpoints.size()));
  if (!bundles_.empty()) {
    find_twins();
  }
}

void Crossings::find_twins() {
  std::map<std::vector<SwitchId>, std::size_t> known;
  for (const SwitchId leaf : model_.leaves()) {
    std::vector<SwitchId> neighbours;
    std::ranges::transform(model_.exits(leaf), std::back_inserter(neighbours), &paths::Exit::to);
    std::ranges::sort(neighbours);
    const bool may_share = model_.leaves().size() >= options_.twins_from && !neighbours.empty();
    const std::size_t index =
        may_share ? known.try_emplace(neighbours, twins_.size()).first->second : twins_.size();
    (index == twins_.size() ? twins_.emplace_back() : twins_[index]).push_back(leaf);
  }
}

bool Crossings::add_route(const Trial& trial, const paths::Endpoint& a, const paths::Endpoint& b,
                          std::vector<paths::Exit>& path) {
  slots_.push_back(cable_slot(trial.a));
  slots_.push_back(cable_slot(trial.b));
  const SwitchId from = model_.leaf_of(a.place);
  const SwitchId to = model_.leaf_of(b.place);
  if (!a.place || !b.place || from == to || from == paths::kNoSwitch || to == paths::kNoSwitch ||
      model_.distances_to(to)[from] == paths::kUnreachable) {
    // No trunk is crossed, or none that is known.
    for (const SwitchId leaf : {from, from == to ? paths::kNoSwitch : to}) {
      if (leaf != paths::kNoSwitch) {
        slots_.insert(slots_.end(), 2, switch_slot(leaf));
      }
    }
    return true;
  }
  path.assign(trial.path.begin(), trial.path.end());
  if (!options_.by_tables ||
      (path.empty() && (model_.trace(from, *b.place, path) != fabric::TraceEnd::kArrived ||
                        model_.trace(to, *a.place, path) != fabric::TraceEnd::kArrived))) {
    return false;
  }
  slots_.push_back(switch_slot(from));
  slots_.push_back(switch_slot(to));
  for (const paths::Exit& exit : path) {
    slots_.push_back(exit.arc);
    slots_.push_back(switch_slot(exit.to));
  }
  return true;
}

void Crossings::index_crossers(Slot count) {
  crosser_starts_.assign(count + 1, 0);
  for (const Slot slot : slots_) {
    ++crosser_starts_[slot + 1];
  }
  std::partial_sum(crosser_starts_.begin(), crosser_starts_.end(), crosser_starts_.begin());
  std::vector<std::uint32_t> next = crosser_starts_;
  crossers_.resize(slots_.size());
  for (TrialId id = 0; id < trials_.size(); ++id) {
    for (const Slot slot : slots_of(id)) {
      crossers_[next[slot]++] = id;
    }
  }
}

std::span<const TrialId> Crossings::crossers_of(Slot slot) const {
  return std::span(crossers_).subspan(crosser_starts_[slot],
                                      crosser_starts_[slot + 1] - crosser_starts_[slot]);
}

std::vector<Exposure> Crossings::certain_exposures(std::span<const Slot> slots) const {
  std::vector<TrialId> crossers;
  std::ranges::merge(crossers_of(slots.front()),
                     slots.size() > 1 ? crossers_of(slots.back()) : std::span<const TrialId>(),
                     std::back_inserter(crossers));
  std::vector<Exposure> exposures;
  exposures.reserve(crossers.size());
  for (const TrialId id : crossers) {
    if (!exposures.empty() && exposures.back().trial == id) {
      exposures.back().back = 1;
    } else {
      exposures.push_back({.trial = id, .out = 1});
    }
  }
  return exposures;
}

void Crossings::add_legs(std::span<const SwitchId> leaves,
                         std::span<const paths::SpreadShares::Share> shares, Legs& legs) const {
  if (shares.empty()) {
    return;
  }
  std::vector<float> from(model_.switch_count());
  for (const auto& [source, share] : shares) {
    from[source] = options_.unavoidable_only && share < 0.999 ? 0 : static_cast<float>(share);
  }
  // The shares are those towards the first twin, which sends to the others as they do to it.
  from[leaves.front()] = from[leaves.back()];
  for (const SwitchId leaf : leaves) {
    for (const std::uint32_t id : bundles_at_[leaf]) {
      const bool outward = bundles_[id].high == leaf;
      legs[id].at(outward ? 0 : 1) += from[outward ? bundles_[id].low : bundles_[id].high];
    }
  }
}

void Crossings::add_spread_exposures(const Suspect& suspect,
                                     std::vector<Exposure>& exposures) const {
  if (bundles_.empty()) {
    return;
  }
  paths::SpreadShares shares(model_);
  Legs legs(bundles_.size());
  const std::vector<paths::ArcId> arcs =
      suspect.part.kind == Part::Kind::kTrunk ? arcs_of(suspect) : std::vector<paths::ArcId>();
  const auto serve = [&](std::span<const SwitchId> leaves) {
    if (std::ranges::all_of(leaves, [&](SwitchId leaf) { return bundles_at_[leaf].empty(); })) {
      return;
    }
    if (arcs.empty()) {
      add_legs(leaves, shares.through_switch(suspect.part.id, leaves.front()), legs);
    }
    for (const paths::ArcId arc : arcs) {
      add_legs(leaves, shares.through_arc(arc, leaves.front()), legs);
    }
  };
  const SwitchId tail = arcs.empty() ? suspect.part.id : model_.tail_of(arcs.front());
  const SwitchId head = arcs.empty() ? suspect.part.id : model_.head_of(arcs.front());
  for (const Twins& twins : twins_) {
    if (std::ranges::count(twins, tail) + std::ranges::count(twins, head) == 0) {
      serve(twins);
      continue;
    }
    for (const SwitchId& leaf : twins) {
      serve({&leaf, 1});
    }
  }
  for (std::size_t id = 0; id < bundles_.size(); ++id) {
    const auto [back, out] = std::minmax(legs[id][0], legs[id][1]);
    if (out > 0) {
      for (const TrialId trial : bundles_[id].trials) {
        exposures.push_back(
            {.trial = trial, .out = std::min(out, 1.0F), .back = std::min(back, 1.0F)});
      }
    }
  }
}

std::vector<Exposure> Crossings::exposures_of(const Suspect& suspect) const {
  const Part& part = suspect.part;
  std::vector<Exposure> exposures;
  switch (part.kind) {
    case Part::Kind::kOwnCable:
      return certain_exposures(std::array{cable_slot(part.id)});
    case Part::Kind::kPair:
      for (TrialId id = trials_.find(part.id, part.other);
           id < trials_.size() && trials_[id].a == part.id && trials_[id].b == part.other; ++id) {
        exposures.push_back({.trial = id, .out = 1});
      }
      return exposures;
    case Part::Kind::kFabric:
      exposures.reserve(trials_.size());
      for (TrialId id = 0; id < trials_.size(); ++id) {
        exposures.push_back({.trial = id, .out = 1});
      }
      return exposures;
    case Part::Kind::kTrunk:
      exposures = certain_exposures(arcs_of(suspect));
      break;
    case Part::Kind::kSwitch:
      exposures = certain_exposures(std::array{switch_slot(part.id)});
      break;
  }
  add_spread_exposures(suspect, exposures);
  return exposures;
}

}  // namespace ibmedic::localise
