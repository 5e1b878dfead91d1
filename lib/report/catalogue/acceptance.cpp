// Whether a fabric was built right, and whether work on it is done.

#include "lib/report/catalogue/entries.hpp"

namespace ibmedic::entries {

std::vector<CatalogueEntry> acceptance() {
  return {
      {.code = "cable_miswired",
       .severity = kWarning,
       .meaning = "A cable has one end where the plan says, and the other elsewhere.",
       .remedy = "Move that end, or correct the plan.",
       .cases = {{kCabling, kWarning, "A cable shares a port with a planned one, and is not it."},
                 {kCabling, kWarning, "Two cables are in each other's ports. They are one finding.",
                  "Swap them."},
                 {kCabling, kCritical, "Either of these, in `accept`."}}},
      {.code = "cable_missing",
       .severity = kWarning,
       .meaning = "A planned cable is not in the fabric.",
       .remedy = "Plug it in, or check that both of its ends have power.",
       .cases =
           {{kCabling, kWarning,
             "No cable is up in either of its ports. Four or more of a host or switch that is "
             "absent are one finding."},
            {kCabling, kWarning,
             "Under a quarter of the planned cables are found. That is one finding.",
             "Check that the plan is this fabric's, and that its names are those of the nodes."},
            {kCabling, kCritical, "Either of these, in `accept`."}},
       .notes = {"A cable that the collector has seen up is `link_down`, and not this."}},
      {.code = "cable_unplanned",
       .severity = kInfo,
       .meaning = "The fabric has a cable that the plan lacks.",
       .remedy = "Add it to the plan, or take it out.",
       .cases = {{kCabling, kInfo,
                  "No planned cable is left for it. More than 10 are one finding."}}},
      {.code = "rail_swapped",
       .severity = kWarning,
       .meaning = "A host's adapter is on another leaf than its fellows have theirs on.",
       .remedy = "Move the cable to that leaf.",
       .cases = {{kCabling, kWarning,
                  "With no plan: three quarters of the host's fellows, and two at least, have that "
                  "adapter on one other leaf."},
                 {kCabling, kWarning,
                  "Two adapters of a host are on each other's leaves. They are one finding.",
                  "Swap the two cables at the host."}}},
      {.code = "rail_missing",
       .severity = kWarning,
       .meaning = "A host lacks a rail that its fellows have.",
       .remedy = "Check that adapter, and its cable.",
       .cases = {{kCabling, kWarning,
                  "With no plan: three quarters of the host's fellows, and three at least, have an "
                  "adapter that it has no link on. Their leaf has no adapter without a name, which "
                  "could be it."}},
       .notes = {"The collector waits 10 minutes, for a host that boots, and leaves a host that "
                 "has an agent to that."}},
      {.code = "uplinks_uneven",
       .severity = kWarning,
       .meaning = "A switch lacks uplinks that its fellows have.",
       .remedy = "Look for the cables that are down, or were never plugged in.",
       .cases = {{kCabling, kWarning,
                  "With no plan: it has fewer cables to a switch above it than two thirds of its "
                  "fellows, and two at least. One that has under half of their uplinks and of "
                  "their downlinks is taken to be built so."}}},
      {.code = "cable_between_leaves",
       .severity = kWarning,
       .meaning = "A cable joins two leaves of a tree.",
       .remedy = "Move one end to a spine, or take the cable out.",
       .cases = {{kCabling, kWarning,
                  "With no plan: both its switches have hosts and uplinks, and the fabric has four "
                  "uplinks or more for each such cable."}}},
      {.code = "verified",
       .severity = kInfo,
       .meaning = "A part has passed `verify`.",
       .remedy = "Do nothing; this is for the history.",
       .cases = {{kLoad, kInfo,
                  "It carried the load with no fault. Its findings have ended. It is shown for a "
                  "minute."}}},
      {.code = "host_not_back",
       .severity = kWarning,
       .meaning = "A host has not come back from planned work.",
       .remedy = "Start it, or run `ibmedic forget` if it is gone for good.",
       .cases = {{kAgents, kWarning,
                  "Its agent has said goodbye, and its silence has ended. More than 8 hosts are "
                  "one finding."}}},
  };
}

}  // namespace ibmedic::entries
