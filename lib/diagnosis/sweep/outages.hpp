#pragma once

#include <set>
#include <string>
#include <vector>

#include "lib/diagnosis/evidence/host_states.hpp"
#include "lib/diagnosis/sweep/checks.hpp"
#include "lib/diagnosis/sweep/known_links.hpp"

namespace ibmedic::fabric {

// One cause of known links being absent from a sweep.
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
  bool host_has_link = false;  // the host of the first link has another that is up
};

// Groups the links that are not up by their cause.
std::vector<Outage> find_outages(const KnownLinks& known_links, const Topology& topology,
                                 const PortIndex& ports);

std::vector<Finding> outage_findings(const std::vector<Outage>& outages, const HostStates& hosts,
                                     double now, bool live);

}  // namespace ibmedic::fabric
