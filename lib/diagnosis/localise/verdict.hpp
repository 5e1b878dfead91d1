#pragma once

#include <span>

#include "lib/diagnosis/localise/explanation.hpp"

namespace ibmedic::localise {

// One call's input.
struct Window {
  const paths::PathModel& model;
  paths::Endpoints endpoints;
  std::span<const PairCount> tallies;
  const Trials& trials;
  const Priors& priors;
  const Strictness& strictness;
};

// Turns the likeliest explanation into faults, and holds back those that rest on the model more
// than on the probes.
Localisation pass_verdict(const Window& window, const Explanation& explanation, bool by_tables);

}  // namespace ibmedic::localise
