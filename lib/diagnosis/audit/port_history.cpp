#include "lib/diagnosis/audit/port_history.hpp"

#include <algorithm>
#include <utility>

#include "lib/diagnosis/audit/audit.hpp"
#include "lib/diagnosis/detect/link/bit_errors.hpp"

namespace ibmedic::audit {

// Corrected bits are normal, and only evidence. The rate is kept from when errors were last seen,
// so that the host's status does not change with each reading.
void PortHistory::measure_corrections(const host::CounterReading& reading, double time,
                                      double gbps) {
  double seconds = 0;
  const auto gain = [&](const char* name) -> std::optional<double> {
    const auto value = reading.find(name);
    if (value == reading.end()) {
      return std::nullopt;
    }
    const Reading last = std::exchange(readings_[name], {value->second, time});
    seconds = time - last.time;
    return last.time > 0 && value->second >= last.value
               ? std::optional<double>(value->second - last.value)
               : std::nullopt;
  };
  const std::optional<double> bits = gain("rx_bits_phy");
  const std::optional<double> corrected = gain(
      reading.contains("rx_corrected_bits_phy") ? "rx_corrected_bits_phy" : "fec_corrected_bits");
  const bool erring = std::ranges::any_of(
      link_.counters, [&](const CounterHistory& one) { return one.gains.back().to == time; });
  if (const double all = bits.value_or(seconds * gbps * 1e9); erring && corrected && all > 0) {
    raw_rate_ = *corrected / all;
  }
}

void PortHistory::take(const host::CounterReading& reading, Instant now, double gbps) {
  const double time = to_seconds(now.time_since_epoch());
  for (const auto& [name, value] : reading) {
    if (is_judged(name)) {
      Reading& last = readings_.try_emplace(name, Reading{value, time}).first->second;
      // One that fell was cleared, or has wrapped, and what it gained meanwhile is unknown.
      const Gain gain{.count = value - std::min(last.value, value), .from = last.time, .to = time};
      link_.note_reading(0, name, gain, !host::saturated_counters({{name, value}}).empty());
      last = {value, time};
    }
  }
  measure_corrections(reading, time, gbps);
}

void PortHistory::note_down(Instant now, PortState state, bool booting) {
  constexpr double kOneFlap = 5;  // a link may bounce as it trains, and drivers repeat events
  // A link counts errors as it goes down and trains, which say nothing of it once it is up.
  readings_.clear();
  const double time = to_seconds(now.time_since_epoch());
  // A link takes seconds to train, so one that is up already was reset by its subnet manager.
  const bool excused = booting || state == PortState::kInit || state == PortState::kArmed;
  if (!excused && (link_.flaps.gains.empty() || time - link_.flaps.gains.back().to >= kOneFlap)) {
    link_.note_flaps(1, time, time);
  }
}

std::vector<Finding> PortHistory::findings(const LinkEnd& end, Duration clear_after,
                                           Instant now) const {
  std::vector<Finding> findings =
      judge_link(link_, own_link(end), false, to_seconds(now.time_since_epoch()),
                 {.clear_after = to_seconds(clear_after)});
  for (Finding& finding : findings) {
    if (finding.code == "link_errors" && raw_rate_) {
      finding.evidence.push_back("The raw bit error rate was " + format_error_rate(*raw_rate_) +
                                 " then.");
      finding.bit_error_rates = {{{"raw", *raw_rate_}}};
    }
  }
  return findings;
}

}  // namespace ibmedic::audit
