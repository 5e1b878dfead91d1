#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lib/diagnosis/localise/localise.hpp"

namespace ibmedic::localise {

using TrialId = std::uint32_t;

// All round trips between two ports, on one flow. They cross the same parts whichever port starts
// them.
struct Trial {
  paths::EndpointId a = 0;  // below b
  paths::EndpointId b = 0;
  double sent = 0;
  double lost = 0;
  std::span<const paths::Exit> path;  // where all its tallies have one
};

// A window's tallies, by pair.
class Trials {
 public:
  // It refers to the tallies. Leaves out those with nothing sent, and those from a port to itself.
  explicit Trials(std::span<const PairCount> tallies);

  [[nodiscard]] TrialId size() const { return trials_.size(); }
  [[nodiscard]] const Trial& operator[](TrialId id) const { return trials_[id]; }
  [[nodiscard]] std::span<const TrialId> lossy() const { return lossy_; }
  [[nodiscard]] bool has_paths() const;

  // The first of that pair's. Those of its other flows follow it.
  [[nodiscard]] TrialId find(paths::EndpointId a, paths::EndpointId b) const;

  // The indices of the tallies that make up a trial.
  [[nodiscard]] std::span<const std::uint32_t> tallies_of(TrialId id) const {
    return std::span(tallies_).subspan(starts_[id], starts_[id + 1] - starts_[id]);
  }

 private:
  std::vector<Trial> trials_;
  std::vector<TrialId> lossy_;
  std::vector<std::uint32_t> tallies_;
  std::vector<std::uint32_t> starts_;
};

}  // namespace ibmedic::localise
