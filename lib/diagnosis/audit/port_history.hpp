#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/diagnosis/observations.hpp"
#include "lib/host/sysfs.hpp"

namespace ibmedic::audit {

// What shows of one port only over time: counters that grow, and flaps. It has no clock.
class PortHistory {
 public:
  // An old total is never a fault: a counter's first reading is only its baseline.
  void take(const host::CounterReading& reading, Instant now);

  // The port has left the active state, if only for a moment. While `excused`, as at boot, that is
  // no flap.
  void note_down(Instant now, bool excused);

  // A finding lasts until `clear_after` has passed clean, and is marked as clearing meanwhile. Its
  // text changes only with new evidence.
  std::vector<Finding> findings(const LinkEnd& end, Duration clear_after, Instant now) const;

 private:
  struct Gain {
    std::uint64_t count = 0;
    Instant from;
    Instant to;
  };
  struct Alarm {
    Severity severity = Severity::kInfo;
    std::string fact;
    Instant raised;
  };
  struct Counter {
    std::optional<std::uint64_t> value;
    Instant read;
    std::deque<Gain> gains;
    std::optional<Alarm> alarm;
  };

  static void judge(const std::string& name, Counter& counter);
  std::optional<Finding> flapping(const LinkEnd& end, Duration clear_after, Instant now) const;

  std::map<std::string, Counter> counters_;
  Instant last_reading_;
  std::deque<Instant> flaps_;
};

}  // namespace ibmedic::audit
