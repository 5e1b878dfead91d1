#include "lib/diagnosis/audit/port_history.hpp"

#include "lib/diagnosis/audit/audit.hpp"

namespace ibmedic::audit {

void PortHistory::take(const host::CounterReading& reading, Instant now) {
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
}

void PortHistory::note_down(Instant now, bool excused) {
  constexpr double kOneFlap = 5;  // a link may bounce as it trains, and drivers repeat events
  // A link counts errors as it goes down and trains, which say nothing of it once it is up.
  readings_.clear();
  const double time = to_seconds(now.time_since_epoch());
  if (!excused && (link_.flaps.gains.empty() || time - link_.flaps.gains.back().to >= kOneFlap)) {
    link_.note_flaps(1, time, time);
  }
}

std::vector<Finding> PortHistory::findings(const LinkEnd& end, Duration clear_after,
                                           Instant now) const {
  return judge_link(link_, own_link(end), false, to_seconds(now.time_since_epoch()),
                    {.clear_after = to_seconds(clear_after)});
}

}  // namespace ibmedic::audit
