#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <span>
#include <vector>

#include "lib/diagnosis/localise/likelihood.hpp"
#include "lib/diagnosis/paths/part.hpp"
#include "lib/diagnosis/paths/traffic.hpp"

namespace ibmedic::localise {

// A trunk may fail one way. Every round trip crosses its hosts' own cables both ways.
enum class Direction : std::uint8_t { kFromFirstEnd, kFromSecondEnd, kBoth };

struct Suspect {
  paths::Part part;
  Direction direction = Direction::kBoth;

  auto operator<=>(const Suspect&) const = default;
};

// Which trials cross which parts, under one belief about the routing.
class Crossings {
 public:
  struct Options {
    bool by_tables =
        false;  // or traces, where they lead both ways; all else takes any shortest path
    // A pair's quickest round trip shows only the parts that no path avoids.
    bool unavoidable_only = false;
    std::size_t twins_from = 256;  // leaves; among fewer, each is its own only twin
  };

  Crossings(const paths::PathModel& model, paths::Endpoints endpoints, const Trials& trials,
            Options options);

  [[nodiscard]] const paths::PathModel& model() const { return model_; }
  [[nodiscard]] const Trials& trials() const { return trials_; }
  [[nodiscard]] bool by_tables() const { return options_.by_tables; }

  [[nodiscard]] std::vector<Exposure> exposures_of(const Suspect& suspect) const;

  // Slots number the arcs, then the switches, then the own cables.
  using Slot = std::uint32_t;
  [[nodiscard]] Slot switch_slot(paths::SwitchId id) const { return model_.arc_count() + id; }
  [[nodiscard]] Slot cable_slot(paths::EndpointId id) const {
    return model_.arc_count() + model_.switch_count() + id;
  }
  [[nodiscard]] Slot slot_count() const { return crosser_starts_.size() - 1; }

  // What a trial is sure to cross; a switch on both legs comes twice.
  [[nodiscard]] std::span<const Slot> slots_of(TrialId id) const {
    return std::span(slots_).subspan(slot_starts_[id], slot_starts_[id + 1] - slot_starts_[id]);
  }

  // The trials between two leaves that take any shortest path.
  struct Bundle {
    paths::SwitchId low = 0;
    paths::SwitchId high = 0;
    std::vector<TrialId> trials;
  };
  [[nodiscard]] std::span<const Bundle> bundles() const { return bundles_; }
  [[nodiscard]] std::span<const std::uint32_t> bundles_at(paths::SwitchId leaf) const {
    return bundles_at_[leaf];
  }

  // Leaves with the same neighbours. The shortest paths to them differ only in the last cable, so
  // on a large fabric they are served together.
  using Twins = std::vector<paths::SwitchId>;
  [[nodiscard]] std::span<const Twins> twins() const { return twins_; }

 private:
  // False where the trial is left to the shortest paths.
  bool add_route(const Trial& trial, const paths::Endpoint& a, const paths::Endpoint& b,
                 std::vector<paths::Exit>& path);
  void index_crossers(Slot count);
  void find_twins();
  [[nodiscard]] std::span<const TrialId> crossers_of(Slot slot) const;
  [[nodiscard]] std::vector<Exposure> certain_exposures(std::span<const Slot> slots) const;
  using Legs = std::vector<std::array<float, 2>>;  // for each bundle, out and back
  void add_legs(std::span<const paths::SwitchId> leaves,
                std::span<const paths::SpreadShares::Share> shares, Legs& legs) const;
  void add_spread_exposures(const Suspect& suspect, std::vector<Exposure>& exposures) const;

  const paths::PathModel& model_;
  const Trials& trials_;
  Options options_;
  std::vector<Slot> slots_;
  std::vector<std::uint32_t> slot_starts_;
  std::vector<TrialId> crossers_;
  std::vector<std::uint32_t> crosser_starts_;
  std::vector<Bundle> bundles_;
  std::vector<std::vector<std::uint32_t>> bundles_at_;
  std::vector<Twins> twins_;
};

// The arcs of a suspect trunk.
std::vector<paths::ArcId> arcs_of(const Suspect& suspect);

}  // namespace ibmedic::localise
