#include "lib/diagnosis/detect/loss/unplaced.hpp"

#include <map>
#include <set>

#include "lib/diagnosis/detect/loss/figures.hpp"
#include "lib/fabric/subjects.hpp"

namespace ibmedic::diagnosis {
namespace {

using Found = localise::Fault;
using paths::kNoSwitch;
using paths::Part;
using paths::SwitchId;

void unite(std::vector<std::size_t>& indices, const std::vector<std::size_t>& more) {
  std::vector<std::size_t> all;
  std::ranges::set_union(indices, more, std::back_inserter(all));
  indices = std::move(all);
}

Found sum_of(const Window& window, std::span<const Found> faults) {
  Found sum;
  for (const Found& fault : faults) {
    unite(sum.explains, fault.explains);
    unite(sum.crosses, fault.crosses);
  }
  sum.lost = failed_in(window, sum);
  sum.pairs = sum.explains.size();
  for (const std::size_t index : sum.crosses) {
    sum.crossed += window.counts[index].sent;
  }
  sum.rate = static_cast<double>(sum.lost) / static_cast<double>(sum.crossed);
  return sum;
}

// The leaf that nearly all of these losses enter or leave.
SwitchId common_leaf(const Scope& scope, const Window& window, const Found& fault) {
  std::map<SwitchId, std::uint64_t> losses;
  for (const std::size_t index : fault.explains) {
    const localise::PairCount& count = window.counts[index];
    losses[scope.leaf_of(count.src)] += count.lost;
    losses[scope.leaf_of(count.dst)] += count.lost;
  }
  const auto most = std::ranges::max_element(losses, {}, [](auto& one) { return one.second; });
  return most != losses.end() && 5 * most->second >= 4 * failed_in(window, fault) ? most->first
                                                                                  : kNoSwitch;
}

std::vector<Subject> uplinks_of(const paths::PathModel& model, SwitchId leaf) {
  std::vector<Subject> uplinks;
  for (const paths::Exit& exit :
       leaf == kNoSwitch ? std::span<const paths::Exit>() : model.exits(leaf)) {
    uplinks.push_back(fabric::link_subject(model.topology(), paths::link_of(exit.arc)));
  }
  return uplinks;
}

bool has_suspect_uplinks(const Scope& scope, std::span<const Symptom> known, SwitchId leaf) {
  const std::vector<Subject> uplinks = uplinks_of(scope.model(), leaf);
  return !uplinks.empty() && std::ranges::any_of(known, [&](const Symptom& one) {
    return std::ranges::all_of(uplinks, [&](const Subject& uplink) {
      return part_id(one.subject) == part_id(uplink) || one.has_alternative(uplink);
    });
  });
}

// Leaves that each have a bad uplink are not the fabric. All but one must be known for it, since
// the first signs of a bad spine are on a few leaves too.
std::map<SwitchId, std::vector<Found>> split_by_leaf(const Scope& scope, const Window& window,
                                                     std::span<const Symptom> known,
                                                     const std::vector<Found>& faults) {
  std::map<SwitchId, std::vector<Found>> leaves;
  std::vector<Found> rest;
  for (const Found& fault : faults) {
    const SwitchId leaf = fault.part.kind == Part::Kind::kOwnCable
                              ? scope.leaf_of(fault.part.id)
                              : common_leaf(scope, window, fault);
    (has_suspect_uplinks(scope, known, leaf) ? leaves[leaf] : rest).push_back(fault);
  }
  if (!rest.empty()) {
    const SwitchId leaf = common_leaf(scope, window, sum_of(window, rest));
    if (leaf == kNoSwitch) {
      return {{common_leaf(scope, window, sum_of(window, faults)), faults}};
    }
    std::ranges::move(rest, std::back_inserter(leaves[leaf]));
  }
  return leaves;
}

Symptom on_hosts(const Scope& scope, const Window& window, Found sum, LossFigures::Place place,
                 const std::set<std::string>& hosts) {
  Symptom symptom = symptom_of(scope, window, std::move(sum));
  auto& figures = std::get<LossFigures>(symptom.figures);
  figures.place = place;
  figures.hosts.assign(hosts.begin(), hosts.end());
  return symptom;
}

Symptom on_routes(const Scope& scope, const Window& window, std::span<const Found> cables) {
  Found sum = sum_of(window, cables);
  std::set<std::string> hosts;
  std::set<std::string> cut_off;
  for (const Found& cable : cables) {
    hosts.insert(cable.subject.own_host());
    if (cable.rate >= kMayBeDead) {
      cut_off.insert(cable.subject.own_host());
    }
  }
  sum.cut_off_hosts.assign(cut_off.begin(), cut_off.end());
  return on_hosts(scope, window, std::move(sum), LossFigures::Place::kRoutes, hosts);
}

Symptom on_uplinks(const Scope& scope, const Window& window, Found sum,
                   std::span<const Subject> uplinks) {
  sum.subject = uplinks.front();
  sum.alternatives.assign(uplinks.begin() + 1, uplinks.end());
  // Beyond a leaf's uplinks there may be more tiers.
  sum.alternatives.emplace_back();
  return symptom_of(scope, window, std::move(sum));
}

Symptom on_fabric(const Scope& scope, const Window& window, Found sum,
                  std::span<const Found> sharing) {
  // Where routes are fixed, a dead uplink cuts off the odd host, and a dead switch all of them.
  const auto may_be_dead = [](const Found& cable) { return cable.rate >= kMayBeDead; };
  sum.total = std::ranges::count_if(sharing, may_be_dead) > 1 &&
              std::ranges::any_of(sharing, [&](const Found& one) { return is_total(window, one); });
  std::set<std::string> hosts;
  for (const Found& cable : sharing) {
    if (!sum.total || may_be_dead(cable)) {
      hosts.insert(cable.subject.own_host());
    }
  }
  for (const std::size_t index : sharing.empty() ? sum.explains : std::vector<std::size_t>()) {
    hosts.insert(scope.group().endpoints[window.counts[index].src].end.host);
    hosts.insert(scope.group().endpoints[window.counts[index].dst].end.host);
  }
  sum.cut_off_hosts.assign(sum.total ? hosts.begin() : hosts.end(), hosts.end());
  return on_hosts(scope, window, std::move(sum),
                  sharing.empty() ? LossFigures::Place::kUnknown : LossFigures::Place::kNeighbours,
                  hosts);
}

}  // namespace

void unplace(const Window& window, std::vector<Found>& named,
             const std::function<bool(const Found&)>& test, std::vector<Found>& unplaced) {
  const auto moves = [&](const Found& fault) {
    return test(fault) && !window.believes(fault.part);
  };
  std::ranges::copy_if(named, std::back_inserter(unplaced), moves);
  std::erase_if(named, moves);
}

std::vector<Symptom> name_unplaced(const Scope& scope, const Window& window,
                                   std::span<const Symptom> known, Unplaced unplaced,
                                   std::vector<Found>& named) {
  std::vector<Symptom> symptoms;
  if (unplaced.faults.empty()) {
    if (!unplaced.unrouted.empty()) {
      symptoms.push_back(on_routes(scope, window, unplaced.unrouted));
    }
    return symptoms;
  }
  std::ranges::move(unplaced.unrouted, std::back_inserter(unplaced.faults));
  for (auto& [leaf, faults] : split_by_leaf(scope, window, known, unplaced.faults)) {
    const std::vector<Subject> uplinks = uplinks_of(scope.model(), leaf);
    const auto is_in_doubt = [&](const Found& fault) {
      return fault.part.kind == Part::Kind::kPair || fault.part.kind == Part::Kind::kFabric ||
             (fault.part.kind != Part::Kind::kOwnCable && !window.found.by_tables &&
              (uplinks.empty() || common_leaf(scope, window, fault) == leaf));
    };
    unplace(window, named, is_in_doubt, faults);
    Found sum = sum_of(window, faults);
    symptoms.push_back(uplinks.empty() ? on_fabric(scope, window, std::move(sum), unplaced.sharing)
                                       : on_uplinks(scope, window, std::move(sum), uplinks));
  }
  return symptoms;
}

}  // namespace ibmedic::diagnosis
