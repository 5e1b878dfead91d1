#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "lib/base/text.hpp"
#include "lib/diagnosis/cabling/fellows.hpp"
#include "lib/diagnosis/sweep/checks.hpp"
#include "lib/fabric/cabling/plan.hpp"
#include "lib/fabric/subjects.hpp"

namespace ibmedic::fabric {
namespace {

constexpr int kNoTier = -1;

// A switch, or a director with all of its chips.
struct Chassis {
  NodeId node = kNoNode;
  std::size_t hosts = 0;
  std::map<std::size_t, std::size_t> cables;  // to each other chassis
  std::map<std::size_t, std::size_t> uplinks;
  int tier = kNoTier;
  bool has_gap = false;
};

std::size_t sum_of(const std::map<std::size_t, std::size_t>& cables) {
  return std::accumulate(cables.begin(), cables.end(), std::size_t{0},
                         [](std::size_t sum, const auto& one) { return sum + one.second; });
}

std::size_t downlinks_of(const Chassis& one) {
  return one.hosts + sum_of(one.cables) - sum_of(one.uplinks);
}

class Tiers {
 public:
  explicit Tiers(const Topology& topology) : topology_(topology), index_(topology.nodes.size()) {
    std::map<std::string_view, std::size_t> by_name;
    for (NodeId id = 0; id < topology.nodes.size(); ++id) {
      if (const Node& node = topology.nodes[id]; node.is_switch()) {
        index_[id] = by_name.try_emplace(chassis_of(node), all_.size()).first->second;
        all_.resize(by_name.size(), {.node = id});
        all_[index_[id]].has_gap |= std::ranges::any_of(node.ports, &Port::silent);
      }
    }
    for (LinkId id = 0; id < topology.links.size(); ++id) {
      const auto [one, other] = topology.links[id].ends;
      if (is_internal(topology, id) || !topology.nodes[other.node].is_switch()) {
        continue;
      }
      if (topology.is_trunk(id)) {
        ++all_[index_[one.node]].cables[index_[other.node]];
        ++all_[index_[other.node]].cables[index_[one.node]];
      } else {
        ++all_[index_[other.node]].hosts;
      }
    }
    find_tiers();
  }

  void add_uneven(std::vector<Finding>& findings) const {
    for (const Chassis& own : all_) {
      const std::vector<const Chassis*> fellows = fellows_of(own);
      if (own.has_gap || fellows.size() < 2 || is_built_smaller(own, fellows)) {
        continue;
      }
      std::vector<std::string> lines;
      std::size_t lacking = 0;
      for (const auto& [above, usual] : usual_uplinks(fellows)) {
        if (const std::size_t has = own.uplinks.contains(above) ? own.uplinks.at(above) : 0;
            has < usual) {
          lacking += usual - has;
          lines.push_back(fmt::format("It has {} to {}, and they have {}.",
                                      has == 0 ? "none" : std::to_string(has),
                                      chassis_of(topology_.nodes[all_[above].node]), usual));
        }
      }
      if (lacking > 0) {
        findings.push_back({.code = "uplinks_uneven",
                            .severity = Severity::kWarning,
                            .subject = switch_subject(topology_, own.node),
                            .summary = fmt::format(
                                "{} has {}, and lacks {} that most of its {} fellows have.",
                                chassis_of(topology_.nodes[own.node]),
                                count_of(sum_of(own.uplinks), "uplink"), lacking, fellows.size()),
                            .evidence = abridged(std::move(lines))});
      }
    }
  }

  void add_between_leaves(std::vector<Finding>& findings) const {
    const auto is_leaf_of_tree = [&](PortRef end) {
      return all_[index_[end.node]].tier == 0 && !all_[index_[end.node]].uplinks.empty();
    };
    std::size_t uplinks = 0;
    std::size_t across = 0;
    for (const Chassis& one : all_) {
      uplinks += one.tier == 0 ? sum_of(one.uplinks) : 0;
      across += one.tier == 0 ? sum_of(one.cables) - sum_of(one.uplinks) : 0;
    }
    for (LinkId id = 0; id < topology_.links.size() && 2 * across <= uplinks; ++id) {
      if (topology_.is_trunk(id) && !is_internal(topology_, id) &&
          std::ranges::all_of(topology_.links[id].ends, is_leaf_of_tree)) {
        findings.push_back(
            {.code = "cable_between_leaves",
             .severity = Severity::kWarning,
             .subject = link_subject(topology_, id),
             .summary = fmt::format("The cable joins two leaves, in a tree whose leaves have {}.",
                                    count_of(uplinks, "uplink"))});
      }
    }
  }

 private:
  void find_tiers() {
    std::vector<std::size_t> order;
    for (std::size_t id = 0; id < all_.size(); ++id) {
      // A spine may have a manager's host, or a few of storage.
      if (all_[id].hosts > 0 && 4 * all_[id].hosts >= sum_of(all_[id].cables)) {
        all_[id].tier = 0;
        order.push_back(id);
      }
    }
    for (std::size_t next = 0; next < order.size(); ++next) {
      Chassis& own = all_[order[next]];
      for (const auto& [other, count] : own.cables) {
        if (all_[other].tier == kNoTier) {
          all_[other].tier = own.tier + 1;
          order.push_back(other);
        }
        if (all_[other].tier > own.tier) {
          own.uplinks[other] = count;
        }
      }
    }
  }

  // They lead to all the switches that this one does, or to more than half of each other's.
  [[nodiscard]] std::vector<const Chassis*> fellows_of(const Chassis& own) const {
    std::map<std::size_t, std::size_t> shared;
    for (const auto& [above, count] : own.uplinks) {
      for (const auto& [other, cables] : all_[above].cables) {
        ++shared[other];
      }
    }
    std::vector<const Chassis*> fellows;
    for (const auto& [id, count] : shared) {
      const Chassis& other = all_[id];
      if (&other != &own && other.tier == own.tier &&
          (count == own.uplinks.size() ||
           2 * count > std::max(own.uplinks.size(), other.uplinks.size()))) {
        fellows.push_back(&other);
      }
    }
    return fellows;
  }

  static bool is_built_smaller(const Chassis& own, const std::vector<const Chassis*>& fellows) {
    return 2 * std::ranges::count_if(fellows,
                                     [&](const Chassis* other) {
                                       return 2 * sum_of(own.uplinks) <= sum_of(other->uplinks) &&
                                              2 * downlinks_of(own) <= downlinks_of(*other);
                                     }) >
           std::ssize(fellows);
  }

  // The cables to each switch above that two thirds of them have, at least.
  static std::map<std::size_t, std::size_t> usual_uplinks(
      const std::vector<const Chassis*>& fellows) {
    std::map<std::size_t, std::vector<std::size_t>> counts;
    for (const Chassis* fellow : fellows) {
      for (const auto& [above, count] : fellow->uplinks) {
        counts[above].push_back(count);
      }
    }
    const std::size_t needed = ((2 * fellows.size()) + 2) / 3;
    std::map<std::size_t, std::size_t> usual;
    for (auto& [above, all] : counts) {
      if (all.size() >= needed) {
        std::ranges::sort(all, std::greater());
        usual[above] = all[needed - 1];
      }
    }
    return usual;
  }

  const Topology& topology_;
  std::vector<std::size_t> index_;  // of each switch's chassis, by node
  std::vector<Chassis> all_;
};

}  // namespace

std::vector<Finding> trunk_findings(const Topology& topology) {
  std::vector<Finding> findings;
  if (topology.cabled) {
    const Tiers tiers(topology);
    tiers.add_uneven(findings);
    tiers.add_between_leaves(findings);
  }
  return findings;
}

}  // namespace ibmedic::fabric
