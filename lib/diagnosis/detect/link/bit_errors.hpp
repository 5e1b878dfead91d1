#pragma once

#include "lib/diagnosis/detect/link/link_health.hpp"

namespace ibmedic {

// One end's bit error rates, beside its limits.
struct SignalVerdict {
  struct Figure {
    double rate = 0;
    double limit = 0;
    double seconds = 0;     // that it was measured over; 0: since the last clear
    bool past = false;      // its limit, with enough errors to be sure
    bool repeated = false;  // even without its worst reading
  };
  std::array<std::optional<Figure>, fabric::kAllBitErrors.size()> figures;

  [[nodiscard]] fabric::ByBitError rates() const;
  [[nodiscard]] double times_limit() const;  // of the worst kind
};

// A kind whose growth is not known is judged by its rate since the last clear, unless `live` sweeps
// are about to tell its growth.
SignalVerdict judge_signal(const SignalHistory& signal, bool live);

std::optional<Finding> find_bit_errors(const LinkHistory& history, const Subject& link, bool trunk,
                                       double now, const LinkOptions& options);

// "5e-4", "1.8e-10", "0".
std::string format_error_rate(double rate);

}  // namespace ibmedic
