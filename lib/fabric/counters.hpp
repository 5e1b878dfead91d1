#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "lib/fabric/topology.hpp"

namespace ibmedic::fabric {

// The error counters of the PortCounters attribute.
enum class Counter : std::uint8_t {
  kSymbolErrors,
  kLinkRecoveries,
  kLinkDowned,
  kReceiveErrors,
  kRemotePhysicalErrors,  // the packet arrived already marked bad, so the fault is upstream
  kSwitchRelayErrors,
  kTransmitDiscards,
  kTransmitConstraintErrors,
  kReceiveConstraintErrors,
  kLinkIntegrityErrors,
  kBufferOverruns,
  kVl15Dropped,
};
inline constexpr std::size_t kCounterCount = 12;
inline constexpr auto kAllCounters = [] {
  std::array<Counter, kCounterCount> all{};
  for (std::size_t index = 0; index < all.size(); ++index) {
    all.at(index) = static_cast<Counter>(index);
  }
  return all;
}();

// As perfquery names it: "SymbolErrorCounter".
std::string_view counter_name(Counter counter);

struct CounterValues {
  std::array<std::uint64_t, kCounterCount> values{};

  std::uint64_t& operator[](Counter counter) { return values[static_cast<std::size_t>(counter)]; }
  std::uint64_t operator[](Counter counter) const {
    return values[static_cast<std::size_t>(counter)];
  }
  bool operator==(const CounterValues&) const = default;
};

// One reading of one port.
struct PortCounters : CounterValues {
  bool wide = false;  // 64-bit counters from PortCountersExtended, which never fill up
  // 0 where they were not read.
  std::uint64_t sent_bytes = 0;
  std::uint64_t waits = 0;  // ticks in which it had a packet and could not send it

  // Stuck at its maximum, so that it hides any further error.
  [[nodiscard]] bool saturated(Counter counter) const;
  bool operator==(const PortCounters&) const = default;
};

// Names a port across sweeps: Topology::guid_of, and the port's number.
struct PortKey {
  Guid guid = 0;
  PortNumber port = 0;

  auto operator<=>(const PortKey&) const = default;
};

inline PortKey key_of(const Topology& topology, PortRef ref) {
  return {.guid = topology.guid_of(ref), .port = ref.port};
}

// A port that did not answer has no entry.
using Counters = std::map<PortKey, PortCounters>;

// What each counter gained between two readings. One that fell was reset, and gained its new value.
CounterValues growth(const PortCounters& before, const PortCounters& after);

// What the counters say of the traffic that crossed a cable in one direction.
struct DirectionErrors {
  // False where the receiving port was not read both times, or its error counters are saturated.
  // No growth then proves nothing.
  bool known = false;
  // Shares of the time, from 0 to 1. They are negative where the sender's counters cannot tell.
  float sending = -1;
  float waiting = -1;
  std::uint64_t damaged = 0;     // symbol, receive, integrity and overrun errors at the receiver
  std::uint64_t discarded = 0;   // dropped by the sender: congestion does this as well as damage
  std::uint64_t retrained = 0;   // link recoveries and downs at the receiver
  std::uint64_t bit_errors = 0;  // the same, of the gravest kind that is past its limit

  // Each port waits a little, for its turn.
  [[nodiscard]] bool waits() const { return waiting >= 0.1F; }
};

struct ErrorGrowth {
  double seconds = 0;  // the time that the growth took
  // links[link][direction], where a direction is the end that sends. Empty where there are no
  // counters.
  std::vector<std::array<DirectionErrors, 2>> links;
};

ErrorGrowth error_growth(const Topology& topology, const Counters& before, const Counters& after,
                         double seconds);

}  // namespace ibmedic::fabric
