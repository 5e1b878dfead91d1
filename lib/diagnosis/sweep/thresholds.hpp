#pragma once

#include <cstdint>

// When a cable's error counters accuse it, whether the sweep or the host's agent reads them.
namespace ibmedic::fabric {

// Both must hold: a rate alone would make much of one error in a short time.
struct Threshold {
  std::uint64_t count = 0;  // 0: never
  double per_hour = 0;

  [[nodiscard]] bool met(std::uint64_t gained, double seconds) const {
    return count > 0 && gained >= count && static_cast<double>(gained) * 3600 >= per_hour * seconds;
  }
};

struct Thresholds {
  Threshold raise;
  Threshold critical;
};

inline constexpr Thresholds kForSymbolErrors{{4, 15}, {120, 120}};
inline constexpr Thresholds kForReceiveErrors{{10, 50}, {300, 36'000}};
inline constexpr Thresholds kForLinkRecoveries{{3, 15}, {10, 300}};
inline constexpr Thresholds kForIntegrityErrors{{1, 0}, {5, 25}};
// Never critical: healthy NDR adapters have been seen to fill this counter.
inline constexpr Thresholds kForBufferOverruns{{1, 0}};

}  // namespace ibmedic::fabric
