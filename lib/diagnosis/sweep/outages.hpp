#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "lib/diagnosis/sweep/known_links.hpp"

namespace ibmedic::fabric {

// One cause of remembered links being absent from a sweep.
struct Outage {
  enum class Kind : std::uint8_t {
    kLinkDown,
    kLinkSilent,  // up at both ends, and passes nothing
    kSwitchDown,
    kSwitchSilent,
    kSwitchIsolated,  // the sweep's own side has lost all the rest
  };

  Kind kind = Kind::kLinkDown;
  Subject subject;
  std::vector<Subject> alternatives;
  std::vector<const KnownLink*> links;  // those that lead from what was seen to what was not
  std::set<std::string> cut_off_hosts;
};

using PortIndex = std::map<PortKey, PortRef>;

// Every port that a sweep reached.
PortIndex index_ports(const Topology& topology);

// Groups the links that have an Absence by their cause.
std::vector<Outage> find_outages(const KnownLinks& known_links, const Topology& topology,
                                 const PortIndex& ports);

}  // namespace ibmedic::fabric
