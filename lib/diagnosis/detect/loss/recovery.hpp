#pragma once

#include "lib/diagnosis/detect/loss/window.hpp"

// Follows a symptom by the pings that cross its part, with no search.
namespace ibmedic::diagnosis {

// Below this rate it takes minutes to tell a fault from chance.
inline constexpr double kFaintLoss = 0.008;

struct Course {
  Instant from;                       // as far back as it takes to measure the symptom
  std::vector<PingFailure> failures;  // since then, the newest first
  double expected = 0;                // of them each second, were it to go on
  bool checked = false;               // pings cross its part, and no worse fault hides them
  std::optional<Instant> ended;       // clean pings have shown that it is over
};

Course follow(const Scope& scope, const Symptom& symptom, std::span<const Symptom> others);

// Takes out the symptoms whose part this group's pings cross, and lists those pairs anew where they
// may have changed.
std::vector<Symptom> take_own(const Scope& scope, std::vector<Symptom>& symptoms);

// For those that no ping crosses, as when a port is down or the routes avoid a trunk.
void keep_unprobed(const Inputs& inputs, std::vector<Symptom> symptoms, Detection& detection);

}  // namespace ibmedic::diagnosis
