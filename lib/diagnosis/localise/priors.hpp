#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "lib/diagnosis/localise/crossings.hpp"
#include "lib/fabric/counters.hpp"

namespace ibmedic::localise {

// How unlikely each suspect is before the probes are seen, in natural logarithms of odds.
class Priors {
 public:
  Priors(const paths::PathModel& model, paths::Endpoints endpoints, const Trials& trials,
         double evidence, const fabric::ErrorGrowth& errors,
         std::span<const paths::Part> believed = {});

  [[nodiscard]] bool is_believed(const paths::Part& part) const {
    return std::ranges::count(believed_, part) > 0;
  }

  // What a suspect must gain in likelihood to be blamed, by the number of its kind.
  [[nodiscard]] double cost(const Suspect& suspect) const;

  // What comes off that cost where its counters account for `lost` probes.
  [[nodiscard]] double credit(const paths::Part& part, double lost) const;

  // What the counters of a cable gained or, where many of them did, of a switch's cables.
  [[nodiscard]] std::uint64_t errors(const paths::Part& part) const;

  // What a cable's ports dropped. A full queue does that too, so it does not count against it.
  [[nodiscard]] std::uint64_t discards(const paths::Part& part) const;

  // The packets that a cable damaged, in ten minutes at most. Congestion cannot cause these.
  [[nodiscard]] std::uint64_t damaged(const paths::Part& part) const;

 private:
  void charge_switches();
  [[nodiscard]] fabric::LinkId cable_of(const paths::Part& part) const;

  const paths::PathModel& model_;
  paths::Endpoints endpoints_;
  std::span<const paths::Part> believed_;
  double cable_;
  double switch_;
  double pair_;
  std::vector<std::uint64_t> by_link_;
  std::vector<std::uint64_t> damaged_;
  std::vector<std::uint64_t> discards_;
  std::vector<std::uint64_t> by_switch_;
  std::vector<std::uint64_t> ranking_;  // by_link_ without its zeroes, ascending
};

}  // namespace ibmedic::localise
