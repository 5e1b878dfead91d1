// What has changed, and is no fault. These are only in the history.

#include "lib/report/catalogue/entries.hpp"

namespace ibmedic::entries {

std::vector<CatalogueEntry> changes() {
  constexpr std::string_view kNothing = "Do nothing; this is for the history.";
  return {
      {.code = "subnet_manager_moved",
       .meaning = "Another subnet manager has become master.",
       .remedy = kNothing,
       .cases = {{kSweep, kInfo, "The one master is on another port than it last was."}}},
      {.code = "routes_changed",
       .meaning = "Switches send packets another way than before.",
       .remedy = kNothing,
       .cases = {{kSweep, kInfo,
                  "A table has another port for a LID that it knew. A host that comes or goes "
                  "changes nothing."}},
       .notes = {"Changes within 10 min of each other are one entry."}},
      {.code = "rate_changed",
       .meaning = "A link has come back at another rate.",
       .remedy = kNothing,
       .cases = {{kSweep, kInfo, "Its width or speed is not what it last was."},
                 {kAgents, kInfo, "The same of a host's port that no topology has."}}},
      {.code = "firmware_changed",
       .meaning = "A switch or an adapter runs other firmware.",
       .remedy = kNothing,
       .cases = {{kSweep, kInfo, "A switch gives another version than it last did."},
                 {kAgents, kInfo, "An adapter does."}},
       .notes = {"The same change in several places, within 10 min of each other, is one entry."}},
      {.code = "driver_changed",
       .meaning = "A host runs another driver, kernel or verbs library.",
       .remedy = kNothing,
       .cases = {{kAgents, kInfo, "Its agent gives another version than it last did."}},
       .notes = {"The same change in several places, within 10 min of each other, is one entry."}},
  };
}

}  // namespace ibmedic::entries
