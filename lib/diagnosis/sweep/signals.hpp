#pragma once

#include <functional>

#include "lib/diagnosis/detect/link/link_health.hpp"
#include "lib/diagnosis/sweep/known_links.hpp"

// The physical layer as the report and the endpoints show it.
namespace ibmedic::fabric {

struct Signal {
  ReadingPtr reading;  // the last, also of a port that is down now
  ByBitError rates;
  float seconds = 0;  // that the raw rate was measured over; 0: since the last clear
  float times_limit = 0;
  std::uint64_t errors = 0;  // of the last window, as DirectionErrors::bit_errors
};
using Signals = std::map<PortKey, Signal>;

void add_signals(const KnownLinks& links, const LinkOptions& options, Signals& signals);

// Lets bit errors choose among the cables that lost pings may have crossed.
void add_bit_errors(const Topology& topology, const Signals& signals, ErrorGrowth& errors);

// Gives the finding's cables their serials, and says what to order. `guid_of` finds a host's port.
void add_serials(const Signals& signals, const std::function<Guid(const Subject&)>& guid_of,
                 Finding& finding);

// Says which of the cabled ports have no reading; empty where all have.
std::string note_unread(const Topology& topology, const Signals& signals);

}  // namespace ibmedic::fabric
