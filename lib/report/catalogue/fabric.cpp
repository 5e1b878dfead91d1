// What only a sweep shows: silent nodes, subnet managers, addresses and routes.

#include "lib/report/catalogue/entries.hpp"

namespace ibmedic::entries {

std::vector<CatalogueEntry> fabric() {
  return {
      {.code = "switch_silent",
       .kind = Kind::kErrors,
       .severity = kWarning,
       .meaning = "A switch answers no management packet.",
       .remedy = "Look at the switch's console.",
       .cases = {{kSweep, kWarning,
                  "A known switch has a link up and answers nothing. No host counts as cut off."}}},
      {.code = "link_silent",
       .kind = Kind::kErrors,
       .severity = kWarning,
       .meaning = "A link is up, and passes no management packet.",
       .remedy = "Reset the port, and replace the cable if that does not help.",
       .cases = {{kSweep, kWarning,
                  "A known cable is up and both its nodes answer, but not across it."}}},
      {.code = "sweep_gap",
       .severity = kInfo,
       .meaning = "A part of the fabric did not answer the sweep, and was not checked.",
       .remedy = "Look at the nodes there, and set `sweep.m_key_file` if the fabric has an M_Key.",
       .cases = {{kSweep, kInfo,
                  "Nothing answers behind a port, and no other finding tells why. The collector "
                  "waits 3 s."}}},
      {.code = "no_subnet_manager",
       .kind = Kind::kUnmanaged,
       .severity = kWarning,
       .meaning = "No subnet manager is master.",
       .remedy = "Start the subnet manager.",
       .cases = {{kSweep, kWarning,
                  "No manager is master, and there is no gap that could hide one. The collector "
                  "waits 90 s while one is on standby or discovering, else 3 s."},
                 {kSweep, kCritical, "The same, and a link is up but not active."},
                 {kLog, kCritical, "A port has a link and is not active. This convicts no host."},
                 {kLog, kWarning,
                  "The same of a port in a listing, where its host has an active one."},
                 {kSweep, kCritical, "In a file, no port has a LID."}}},
      {.code = "lid_missing",
       .severity = kWarning,
       .meaning = "Ports have a link, and no LID.",
       .remedy = "Read the subnet manager's log, and have it sweep.",
       .cases = {{kSweep, kWarning,
                  "A sweep or a file shows such ports beside others that have one. The collector "
                  "waits 30 s."}}},
      {.code = "multiple_subnet_managers",
       .severity = kCritical,
       .meaning = "Several subnet managers are master at once.",
       .remedy = "Stop all but one, and give them one SM_Key.",
       .cases = {{kSweep, kCritical, "Two or more are master. The collector waits 30 s."}}},
      {.code = "duplicate_guid",
       .severity = kCritical,
       .meaning = "Two nodes have the same GUID.",
       .remedy =
           "Unplug one of the two, and give it a GUID of its own with the vendor's firmware tool.",
       .cases = {{kSweep, kCritical,
                  "Two nodes give one GUID, for themselves or a port. The planes of one adapter "
                  "may. The collector waits 3 s."}}},
      {.code = "duplicate_lid",
       .severity = kCritical,
       .meaning = "Two nodes have the same LID.",
       .remedy = "Make sure that one subnet manager is master, and have it sweep the whole fabric.",
       .cases = {{kSweep, kCritical,
                  "Active ports of two nodes own one LID, LMC ranges included. The collector waits "
                  "30 s."}}},
      {.code = "route_loop",
       .severity = kCritical,
       .meaning = "Routes run in a loop.",
       .remedy = "Have the subnet manager route the fabric again, and read its log.",
       .cases = {{kSweep, kCritical,
                  "A route from a switch with hosts to a host passes a switch twice. The collector "
                  "waits 30 s with unchanged tables."}}},
      {.code = "route_dead_end",
       .severity = kCritical,
       .meaning = "Routes stop short of their host.",
       .remedy = "Have the subnet manager route the fabric again, and read its log.",
       .cases = {{kSweep, kCritical,
                  "A route from a switch with hosts to a host meets no entry, a port with no link, "
                  "or the wrong adapter. The collector waits 30 s with unchanged tables."}}},
  };
}

}  // namespace ibmedic::entries
