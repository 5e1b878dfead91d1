#pragma once

#include "lib/diagnosis/detect/link/link_health.hpp"
#include "lib/host/port.hpp"
#include "lib/host/sysfs.hpp"

namespace ibmedic::audit {

// Feeds the history of a port's cable from what its own host sees. It has no clock.
class PortHistory {
 public:
  // An old total is never a fault: a counter's first reading is only its baseline. `gbps` is the
  // port's rate, for a driver that does not count the bits that it receives.
  void take(const host::CounterReading& reading, Instant now, double gbps = 0);

  // The port has left the active state, if only for a moment, and was then found in `state`.
  void note_down(Instant now, PortState state, bool booting);

  std::vector<Finding> findings(const LinkEnd& end, Duration clear_after, Instant now) const;

 private:
  struct Reading {
    std::uint64_t value = 0;
    double time = 0;
  };

  void measure_corrections(const host::CounterReading& reading, double time, double gbps);

  std::map<std::string, Reading> readings_;
  std::optional<double> raw_rate_;  // of bit errors that FEC corrected, while it left others
  LinkHistory link_;
};

}  // namespace ibmedic::audit
