#pragma once

#include <algorithm>
#include <boost/container/flat_map.hpp>
#include <map>
#include <memory>

#include "daemon/common/port_speeds.hpp"
#include "lib/diagnosis/observations.hpp"

// A host as the metrics and the JSON endpoints show it.
namespace ibmedic {

// The pings that a port has sent since the daemon started.
struct PortTotals {
  std::uint64_t sent = 0;
  std::uint64_t lost = 0;
  std::uint64_t corrupt = 0;
  float min_rtt_us = 0;  // in the last batch that had an answer

  void add(const TallyBatch& batch) {
    Tally sum;
    std::ranges::for_each(batch.tallies, [&](const Tally& tally) { sum.add(tally); });
    sent += sum.sent;
    lost += sum.lost;
    corrupt += sum.corrupt;
    min_rtt_us = sum.min_rtt_us > 0 ? sum.min_rtt_us : min_rtt_us;
  }
};
// Flat, since each round copies those of all hosts.
using PortTotalsByKey = boost::container::flat_map<std::string, PortTotals>;

enum class Presence : std::uint8_t { kReporting, kSilent, kDeparted };

struct HostView {
  std::shared_ptr<const HostStatus> status;
  PortTotalsByKey totals;
  Presence presence = Presence::kReporting;
  std::vector<std::string> used_ports;
  std::string address;                       // on the management network
  std::shared_ptr<const HostSpeeds> speeds;  // may be null
  std::vector<PortCongestion> congestion;

  // Null where it has not been measured.
  const PortSpeeds* speeds_of(const PortStatus& port) const {
    return speeds && speeds->contains(port.info.key()) ? &speeds->at(port.info.key()) : nullptr;
  }

  PortTotals totals_of(const PortStatus& port) const {
    const auto known = totals.find(port.info.key());
    return known == totals.end() ? PortTotals() : known->second;
  }
};
using HostViews = std::map<std::string, HostView, std::less<>>;

}  // namespace ibmedic
