#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "lib/diagnosis/evidence/signal_history.hpp"

namespace ibmedic {

// What one counter gained between two readings. Times are seconds on the reader's clock.
struct Gain {
  std::uint64_t count = 0;
  double from = 0;
  double to = 0;
  bool across_bounce = false;  // the link went down meanwhile, which makes errors by itself
};

struct CounterHistory {
  std::size_t end = 0;      // of the cable, as in its subject
  std::string name;         // as its reader knows it
  std::vector<Gain> gains;  // oldest first
  double read_at = 0;
  bool saturated = false;  // so that it cannot show that the errors have stopped
};

// The errors, flaps and signals of one cable, whether a sweep or a host's agent saw them.
struct LinkHistory {
  // Seconds before the newest of their kind.
  static constexpr double kGainsKept = 3600;
  static constexpr double kFlapsKept = 12 * 3600;

  std::vector<CounterHistory> counters;  // only those that have grown
  // Each is a gain of one at an instant. Their absence needs no reading to show it.
  CounterHistory flaps{.read_at = std::numeric_limits<double>::infinity()};

  std::vector<SignalHistory> signals;  // of both ends; none where neither has been read
  std::string last_down;               // a sentence on why, where a port knew

  // Clean readings count too: they show that errors have stopped.
  void note_reading(std::size_t end, std::string_view name, const Gain& gain, bool saturated);
  // When in the interval they fell is unknown, so they are spread over it.
  void note_flaps(std::uint64_t count, double from, double to);
  // Drops what can no longer bear on a finding.
  void expire(double now, double clear_after);

  // Whether it has nothing against the cable. A module may be failing all the same.
  [[nodiscard]] bool empty() const;
};

}  // namespace ibmedic
