#include "lib/fabric/counters.hpp"

#include <algorithm>

namespace ibmedic::fabric {
namespace {

struct CounterFacts {
  std::string_view name;
  unsigned bits;  // in PortCounters
};

// In the order of Counter.
constexpr std::array<CounterFacts, kCounterCount> kFacts{{
    {"SymbolErrorCounter", 16},
    {"LinkErrorRecoveryCounter", 8},
    {"LinkDownedCounter", 8},
    {"PortRcvErrors", 16},
    {"PortRcvRemotePhysicalErrors", 16},
    {"PortRcvSwitchRelayErrors", 16},
    {"PortXmitDiscards", 16},
    {"PortXmitConstraintErrors", 8},
    {"PortRcvConstraintErrors", 8},
    {"LocalLinkIntegrityErrors", 4},
    {"ExcessiveBufferOverrunErrors", 4},
    {"VL15Dropped", 16},
}};

const CounterFacts& facts(Counter counter) { return kFacts.at(static_cast<std::size_t>(counter)); }

// A tick's length is the device's own. This is the shortest that it can state.
constexpr double kTickSeconds = 5e-9;

void add_traffic(const PortCounters& before, const PortCounters& after, double gbps, double seconds,
                 DirectionErrors& outward) {
  const auto share = [&](std::uint64_t count, double seconds_each) {
    return static_cast<float>(std::min(static_cast<double>(count) * seconds_each / seconds, 1.0));
  };
  if (seconds <= 0 || before.wide != after.wide) {
    return;
  }
  if (gbps > 0 && before.sent_bytes > 0 && after.sent_bytes >= before.sent_bytes) {
    outward.sending = share(after.sent_bytes - before.sent_bytes, 8e-9 / gbps);
  }
  if (after.waits >= before.waits && (before.wide || before.waits != UINT32_MAX)) {
    outward.waiting = share(after.waits - before.waits, kTickSeconds);
  }
}

}  // namespace

std::string_view counter_name(Counter counter) { return facts(counter).name; }

bool PortCounters::saturated(Counter counter) const {
  return !wide && (*this)[counter] == (std::uint64_t{1} << facts(counter).bits) - 1;
}

CounterValues growth(const PortCounters& before, const PortCounters& after) {
  CounterValues gained;
  if (before.wide != after.wide) {
    return gained;  // the narrow and the wide set are cleared apart, so they do not compare
  }
  for (const Counter counter : kAllCounters) {
    gained[counter] = after[counter] - (after[counter] >= before[counter] ? before[counter] : 0);
  }
  return gained;
}

ErrorGrowth error_growth(const Topology& topology, const Counters& before, const Counters& after,
                         double seconds) {
  ErrorGrowth result{.seconds = seconds};
  if (before.empty() || after.empty()) {
    return result;
  }
  result.links.resize(topology.links.size());
  for (LinkId id = 0; id < topology.links.size(); ++id) {
    for (const std::size_t side : {0U, 1U}) {
      const PortKey key = key_of(topology, topology.links[id].ends.at(side));
      const auto earlier = before.find(key);
      const auto later = after.find(key);
      if (earlier == before.end() || later == after.end()) {
        continue;
      }
      const CounterValues gained = growth(earlier->second, later->second);
      result.links[id].at(side).discarded = gained[Counter::kTransmitDiscards];
      add_traffic(earlier->second, later->second, gigabits(topology.links[id].active), seconds,
                  result.links[id].at(side));
      DirectionErrors& inward = result.links[id].at(1 - side);
      inward.damaged = gained[Counter::kSymbolErrors] + gained[Counter::kReceiveErrors] +
                       gained[Counter::kLinkIntegrityErrors] + gained[Counter::kBufferOverruns];
      inward.retrained = gained[Counter::kLinkRecoveries] + gained[Counter::kLinkDowned];
      const bool blind = later->second.saturated(Counter::kSymbolErrors) ||
                         later->second.saturated(Counter::kReceiveErrors) ||
                         earlier->second.wide != later->second.wide;
      inward.known = inward.damaged > 0 || !blind;
    }
  }
  return result;
}

}  // namespace ibmedic::fabric
