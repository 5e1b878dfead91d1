#pragma once

#include <optional>
#include <vector>

#include "lib/fabric/physical/limits.hpp"

namespace ibmedic {

// The bit errors between two readings. Times are seconds on the reader's clock.
struct BitErrorWindow {
  double from = 0;
  double to = 0;
  double bits = 0;
  fabric::ByBitError errors;

  [[nodiscard]] std::optional<double> rate(fabric::BitError kind) const;
};

// What one end of a cable has received.
struct SignalHistory {
  fabric::ReadingPtr reading;  // the last; null where there was none
  fabric::Signalling signalling;
  double read_at = 0;                   // its totals
  double watched_since = 0;             // with no window left out
  bool retrained = false;               // since then, which makes errors by itself
  std::optional<BitErrorWindow> last;   // that could be measured
  std::vector<BitErrorWindow> notable;  // those with a tenth of a limit or more, the oldest first
  fabric::ByBitError usual;             // the rates since the last clear, until the notable ones

  // Of the last window: the lane with most of the raw errors, and FEC's greatest correction.
  std::optional<std::size_t> worst_lane;
  std::size_t most_corrected = 0;

  void note(fabric::ReadingPtr next, fabric::Rate rate, std::uint16_t device_id, double now);

  // Since the last clear.
  [[nodiscard]] BitErrorWindow total() const;
  [[nodiscard]] fabric::ByBitError average() const;
};

// The one lane of several that has nearly all of them.
std::optional<std::size_t> worst_lane(const std::vector<double>& errors);
std::size_t most_corrected(const std::vector<double>& histogram);

}  // namespace ibmedic
