#pragma once

#include <optional>

#include "lib/diagnosis/sweep/known_links.hpp"

// Errors and flaps of one cable over time.
namespace ibmedic::fabric {

struct SweepOptions {
  // Sweeps follow each other closely, and may be waited for. Otherwise they are snapshots.
  bool live = true;
  double linger = 300;  // seconds without a new error before a finding ends
};

// Whether a counter's growth speaks against the port's own cable, rather than of congestion,
// routing, partitions or damage done upstream.
bool tells_of_cable(Counter counter);

// Notes that a sweep found the link up. `departed`: its host has said goodbye.
void note_presence(KnownLink& link, const Counters& counters, double now, bool departed,
                   const SweepOptions& options);

std::optional<Finding> error_finding(const KnownLink& link, double now,
                                     const SweepOptions& options);
std::optional<Finding> flap_finding(const KnownLink& link, double now, const SweepOptions& options);

// "40 s", "2.5 h".
std::string format_seconds(double seconds);

}  // namespace ibmedic::fabric
