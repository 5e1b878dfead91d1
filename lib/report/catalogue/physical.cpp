// The physical layer: bit errors, optics, and which cable is where.

#include "lib/report/catalogue/entries.hpp"

namespace ibmedic::entries {

std::vector<CatalogueEntry> physical() {
  return {
      {.code = "bit_errors",
       .kind = Kind::kErrors,
       .severity = kWarning,
       .meaning = "A cable's bit error rate is past its limit.",
       .remedy = "Clean and reseat both ends of the cable, and replace it if the rate stays high.",
       .cases =
           {{kPhysical, kWarning,
             "An end's raw, effective or symbol bit error rate is past the limit for its speed, "
             "FEC and medium, with more than 3 errors. It stays so while it is above half of the "
             "limit."},
            {kPhysical, kCritical,
             "The symbol rate is past its limit. The collector must have seen the errors grow, and "
             "on a host's cable leaves out the worst reading."},
            {kPhysical, kInfo,
             "The raw rate has risen 100 times, to between a tenth of its limit and the limit.",
             "Do nothing yet."},
            {kPhysical, kWarning,
             "This on 6 or more cables of one switch is one finding on the switch.",
             "Read the switch's log, and check its temperature and power."}},
       .notes = {"Where the cable loses pings too, the finding is `packet_loss`, which quotes the "
                 "rates."}},
      {.code = "optics_failing",
       .kind = Kind::kErrors,
       .severity = kWarning,
       .meaning = "A module's power, temperature or voltage is at or near its own alarm.",
       .remedy = "Replace the module.",
       .cases = {{kPhysical, kWarning, "The temperature is within 5 C of its high alarm.",
                  "Check the fans and the airflow."},
                 {kPhysical, kWarning,
                  "A lane's transmit power is within 2 dB of its low alarm, or over 3 dB below the "
                  "other lanes. Or the voltage is within 50 mV of an alarm, or any other gauge is "
                  "at one."},
                 {kPhysical, kWarning,
                  "A lane's receive power is as low, and no transmit power is.",
                  "Clean both connectors, and replace the fibre if the power stays low."}},
       .notes = {"Only active lanes are judged, and no copper cable. Where the cable has "
                 "bit errors too, that finding quotes this one and takes its remedy."}},
      {.code = "link_disabled",
       .kind = Kind::kDown,
       .severity = kInfo,
       .meaning = "A link was taken down by command.",
       .remedy = "Enable the port again, or run `ibmedic forget` if it is to stay off.",
       .cases = {{kPhysical, kInfo,
                  "A known cable is down, a port gives a command as the reason, and no switch is "
                  "cut off. It is no flap either."}},
       .notes = {"A host whose port is down is still `port_down`, by its agent's word."}},
      {.code = "cable_replaced",
       .severity = kInfo,
       .meaning = "A link has a new cable or module.",
       .remedy = "Do nothing; this is for the history.",
       .cases = {{kPhysical, kInfo,
                  "An end has another serial than before. The link's findings end, and its errors "
                  "and flaps start anew. It is shown for a minute."}}},
      {.code = "cable_moved",
       .severity = kInfo,
       .meaning = "A known cable has been plugged in elsewhere.",
       .remedy = "Check that this was meant.",
       .cases = {{kSweep, kInfo,
                  "A port has a cable to another known node or port than before. It is shown for a "
                  "minute."},
                 {kPhysical, kInfo,
                  "A link has the serials that another had within 90 days. It takes over that "
                  "one's errors and flaps. It is shown for a minute."}}},
  };
}

}  // namespace ibmedic::entries
