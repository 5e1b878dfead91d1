#pragma once

#include <span>
#include <vector>

#include "lib/diagnosis/localise/crossings.hpp"

namespace ibmedic::localise {

// Sends an amount for each bundle over the shortest paths both ways, and adds them up for each arc
// and switch.
// What reaches one of several twins is taken to come evenly over its cables, as it does in a
// regular tree.
class Spreader {
 public:
  explicit Spreader(const Crossings& crossings)
      : crossings_(crossings), model_(crossings.model()) {}

  template <typename Amount>
  [[nodiscard]] std::vector<Amount> spread(const std::vector<Amount>& amounts) const {
    std::vector<Amount> sums(crossings_.cable_slot(0));
    std::vector<Amount> sources(model_.switch_count());
    for (const Crossings::Twins& twins : crossings_.twins()) {
      const paths::SwitchId first = twins.front();
      const bool alone = twins.size() == 1;
      bool any = false;
      for (const paths::SwitchId leaf : twins) {
        Amount arriving{};
        for (const std::uint32_t id : crossings_.bundles_at(leaf)) {
          const Crossings::Bundle& bundle = crossings_.bundles()[id];
          sources[bundle.low == leaf ? bundle.high : bundle.low] += amounts[id];
          arriving += amounts[id];
          any = any || amounts[id] != Amount{};
        }
        if (!alone) {
          arrive(leaf, arriving, sums);
        }
      }
      if (any && alone) {
        flow_to(first, sources, sums);
      } else if (any) {
        flow_to_neighbours(first, sources, sums);
      }
    }
    return sums;
  }

 private:
  template <typename Amount>
  void flow_to(paths::SwitchId leaf, std::vector<Amount>& sources,
               std::vector<Amount>& sums) const {
    model_.spread(
        leaf, sources,
        [&](paths::SwitchId id, const Amount& amount) {
          sums[crossings_.switch_slot(id)] += amount;
        },
        [&](paths::ArcId arc, const Amount& amount) { sums[arc] += amount; });
  }

  // The same without the last cable. What `leaf` itself sends is for its twins.
  template <typename Amount>
  void flow_to_neighbours(paths::SwitchId leaf, std::vector<Amount>& sources,
                          std::vector<Amount>& sums) const {
    const std::span<const paths::Exit> exits = model_.exits(leaf);
    const Amount own = sources[leaf];
    const Amount share = own / static_cast<double>(exits.size());
    Amount at_leaf = sums[crossings_.switch_slot(leaf)];
    std::vector<Amount> inward;
    for (const paths::Exit& exit : exits) {
      inward.push_back(sums[paths::reverse_of(exit.arc)]);
      sums[exit.arc] += share;
      sources[exit.to] += share;
    }
    flow_to(leaf, sources, sums);
    sums[crossings_.switch_slot(leaf)] = at_leaf += own;
    for (std::size_t index = 0; index < exits.size(); ++index) {
      sums[paths::reverse_of(exits[index].arc)] = inward[index];
    }
  }

  template <typename Amount>
  void arrive(paths::SwitchId leaf, const Amount& amount, std::vector<Amount>& sums) const {
    sums[crossings_.switch_slot(leaf)] += amount;
    for (const paths::Exit& exit : model_.exits(leaf)) {
      sums[paths::reverse_of(exit.arc)] += amount / static_cast<double>(model_.exits(leaf).size());
    }
  }

  const Crossings& crossings_;
  const paths::PathModel& model_;
};

}  // namespace ibmedic::localise
