#pragma once

#include "lib/diagnosis/evidence/link_history.hpp"
#include "lib/fabric/counters.hpp"
#include "lib/report/finding.hpp"

namespace ibmedic {

struct LinkOptions {
  // Readings follow each other closely, and may be waited for. Otherwise they are snapshots.
  bool live = true;
  double clear_after = 300;  // seconds
};

// What a cable's counters, flaps, bit errors and modules show. A fault that has stopped is marked
// as clearing, and is given until `clear_after` has passed since its last event. Text changes only
// with new evidence. `link` may have just a host's end. A `trunk` joins two switches.
std::vector<Finding> judge_link(const LinkHistory& history, const Subject& link, bool trunk,
                                double now, const LinkOptions& options);

// Whether judge_link has a threshold for the counter of this name.
bool is_judged(const std::string& counter);

// Whether a counter's growth speaks against the port's own cable, rather than of congestion,
// routing, partitions or damage done upstream.
bool tells_of_cable(fabric::Counter counter);

// "40 s", "2.5 h".
std::string format_seconds(double seconds);

}  // namespace ibmedic
