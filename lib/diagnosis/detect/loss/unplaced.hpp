#pragma once

#include "lib/diagnosis/detect/loss/window.hpp"

// Losses that are sure, and for which the part that the localiser blames does not stand.
namespace ibmedic::diagnosis {

struct Unplaced {
  std::vector<localise::Fault> faults;
  std::vector<localise::Fault> sharing;   // of those, the cables whose neighbours suffer too
  std::vector<localise::Fault> unrouted;  // cables that lose only beyond their traced leaf
};

// Moves to `unplaced` those of `named` that pass the test, unless they were proved before.
void unplace(const Window& window, std::vector<localise::Fault>& named,
             const std::function<bool(const localise::Fault&)>& test,
             std::vector<localise::Fault>& unplaced);

// Puts them on a leaf's uplinks, or on the fabric. The model is wrong for these losses, so whatever
// else it blames for them is taken out of `named`.
std::vector<Symptom> name_unplaced(const Scope& scope, const Window& window,
                                   std::span<const Symptom> known, Unplaced unplaced,
                                   std::vector<localise::Fault>& named);

}  // namespace ibmedic::diagnosis
