// Parts that are down, silent, lossy or slow: the codes that explain one another.

#include "lib/report/catalogue/entries.hpp"

namespace ibmedic::entries {

std::vector<CatalogueEntry> paths() {
  return {
      {.code = "link_down",
       .kind = Kind::kDown,
       .severity = kCritical,
       .meaning = "A cable passes nothing.",
       .remedy = "Reseat the cable at both ends, and replace it if it stays down.",
       .cases = {{kPings, kCritical,
                  "No ping crosses a link whose ports are up. Status 12 completions are quoted."},
                 {kCheckPings, kCritical,
                  "`check` loses every ping to two or more hosts, no peer fares far better, and "
                  "one of those hosts reaches others. Where any of them is near, that one must be. "
                  "The finding is on the node's link."},
                 {kCheckPings, kCritical,
                  "The same, but no such host reaches others. The fabric is an alternative, and "
                  "the node is cut off.",
                  "Run `ibmedic report`, and suspect the switch."},
                 {kCheckPings, kWarning,
                  "`check` loses every ping, and 3 or more, to one peer, and the node's link is "
                  "not suspected. The finding is on the pair.",
                  "Run `ibmedic check` on that peer."},
                 {kCheckPings, kCritical,
                  "`probe` loses all of its 200 or more pings. The finding is on the pair.",
                  "Probe each of the two from a third host."},
                 {kPhysical, kCritical,
                  "`explain` finds a port down in the output of mlxlink, with a cable in it."},
                 {kPhysical, kWarning,
                  "The same with no cable known, as in a port that is not used."},
                 {kSweep, kCritical,
                  "A cable between switches is down. Where it was a switch's only one, that switch "
                  "is an alternative.",
                  "Reseat or replace the cable, and check the switch's power."},
                 {kSweep, kCritical,
                  "A host's cable is down while its agent reports or it has another link up. Where "
                  "all of several are down, the subject is the host. Between snapshots, one host's "
                  "one cable is always critical."},
                 {kSweep, kWarning, "A host's cable is down, and the host may be off.",
                  "If the host is running, reseat or replace its cable."}},
       .notes = {"The sweep raises none on a host's cable after the agent said goodbye, while the "
                 "host boots, or for a minute after its switch was down."}},
      {.code = "switch_down",
       .kind = Kind::kDown,
       .severity = kCritical,
       .meaning = "A switch passes nothing, and its hosts are cut off.",
       .remedy = "Check the switch's power and its log.",
       .cases =
           {{kPings, kCritical,
             "Nothing crosses a switch. With no topology: the cables of hosts that are next by "
             "name are dead."},
            {kAudit, kCritical,
             "The ports of all of a switch's hosts, at least two, go down within 5 s of each "
             "other."},
            {kSweep, kCritical, "All of two or more cables to a switch are down."},
            {kSweep, kCritical,
             "The sweep's own switch has lost its uplinks, and with them at least half the hosts.",
             "Check the switch's uplinks, and the switches at their far ends."}},
       .notes = {"The hosts behind it are `affected_hosts`, not bad hosts."}},
      {.code = "port_down",
       .kind = Kind::kDown,
       .severity = kCritical,
       .meaning = "A host's port is not active.",
       .remedy = "Check that the cable is seated at both ends, and that the switch port is on.",
       .cases =
           {{kAudit, kCritical, "A port in use is down or gone, or no port is active at all.",
             "If it is polling, check the cable and the switch port. Enable a disabled one with "
             "`ibportstate`. Look for one that is gone with `lspci`."},
            {kAudit, kCritical,
             "A port in use is in INIT or ARMED; or no InfiniBand port is active, and one is in "
             "those states. The fabric is an alternative, and the host is cut off, not bad.",
             "Check the subnet manager."},
            {kAudit, kWarning, "Any other port is in INIT or ARMED.", "Check the subnet manager."},
            {kAudit, kWarning,
             "In `check`, with no `[[expect]]`: a card has no link beside like cards that have, or "
             "no InfiniBand port has one. A card's second port is spared.",
             "Check the cable, or name a card that has none on purpose in `agent.exclude`."},
            {kAudit, kInfo,
             "No port has a link, by the agent of a host that never used one and is expected to "
             "have none."},
            {kAudit, kCritical,
             "On a switch: the ports of three or more of its hosts go down within 5 s of each "
             "other, or wait for a subnet manager. The hosts are cut off, not bad.",
             "Check the subnet manager."},
            {kAudit, kCritical,
             "On the fabric: the same holds for more than half of the ports of one device name and "
             "number or, with no topology, for three among any eight hosts that are next by name.",
             "Check the switches and the subnet manager."},
            {kLog, kCritical,
             "A host's port went down, and either stayed down or transfers failed within a day.",
             "Reseat or replace the cable."},
            {kLog, kWarning, "A host's port went down, and the log shows no such harm.",
             "Reseat or replace the cable."},
            {kLog, kWarning, "The job found no active port. This convicts no host.",
             "Run `ibmedic check` there."}}},
      {.code = "packet_loss",
       .kind = Kind::kLoss,
       .severity = kWarning,
       .meaning = "Some of the pings that cross a part are lost.",
       .remedy = "Reseat the cable at both ends, and replace it if the loss goes on.",
       .cases =
           {{kPings, kWarning,
             "At least 8 pings are lost on one part, or 60 where it has alternatives, at twice the "
             "rate of chance or more."},
            {kLoad, kWarning,
             "Every transfer across a part loses pings, 8 in all, at 0.05% or more and four times "
             "the rate of the better transfers."},
            {kPings, kCritical,
             "The same, from 8 pings and 0.8%. The collector wants that less two standard errors, "
             "and keeps the severity down to 0.5%. In one window of `analyze`, two more will do."},
            {kPings, kWarning,
             "On the fabric, or on a leaf's uplinks: hosts lose pings only beyond their leaf, or a "
             "suspect that cannot be proved has lost 300. It is critical from the same rate.",
             "Give the collector a true topology."},
            {kPings, kWarning,
             "On the fabric, in routed RoCE: a host loses pings only beyond its leaf, and the "
             "others "
             "there do not. It is critical from the same rate.",
             "Compare its routes, and the switches' routes to it, with a neighbour's."},
            {kPings, kInfo,
             "Loss on no one part was over within 4 s, as in a failover. If it comes again, it is "
             "judged as any other."},
            {kPings, kWarning,
             "On the fabric: with no topology, hosts that are next by name lose alike. It is "
             "critical from the same rate as on one part.",
             "Check the switch that they share."},
            {kPings, kWarning,
             "On the fabric, in `analyze`: pings are lost in a pattern that fits no one part.",
             "Check that the topology and routes are those of the time of the probes."},
            {kCheckPings, kWarning,
             "`check` loses 3 or more pings to two or more hosts, no peer fares far better, and "
             "one of those hosts reaches others. Where any of them is near, that one must be. The "
             "finding is on the node's link."},
            {kCheckPings, kCritical, "The same, from 8 pings and 0.8%."},
            {kCheckPings, kWarning,
             "The same at any rate, but no such host reaches others. The fabric is an alternative.",
             "Run `ibmedic report`, and suspect the switch."},
            {kCheckPings, kWarning,
             "`check` loses 3 or more pings to one peer, and the node's link is not suspected. The "
             "finding is on the pair.",
             "Run `ibmedic check` on that peer."},
            {kCheckPings, kWarning,
             "`probe` loses any of its 200 or more pings. The finding is on the pair.",
             "Probe each of the two from a third host."},
            {kCheckPings, kCritical, "The same, from 8 pings and 0.8%.",
             "Probe each of the two from a third host."}},
       .notes = {"On a port that a job is using, a loss below 50% with no physical errors is a "
                 "warning at most. It is judged again once the port is idle.",
                 "`loss_rate` is that of round trips, which cross a cable twice.",
                 "Where 16 large pings are lost and at most a tenth as many small, `size_bytes` "
                 "gives the size and the rate is theirs. Compare the MTUs then."}},
      {.code = "congestion",
       .kind = Kind::kCongestion,
       .severity = kInfo,
       .meaning = "A part drops or delays packets under load, with no sign of damage.",
       .remedy = "Look at job placement and congestion control, not at the cable.",
       .cases = {{kPings, kInfo,
                  "A part loses under half of its pings while the round trips beside them are "
                  "delayed, as for `high_latency`, while its ports discard at least half as many "
                  "packets, or while they wait or count ECN marks. It has no physical errors, and "
                  "the port is not known to be idle."},
                 {kPings, kInfo,
                  "Round trips are delayed on a port that a job is using, or on a part that loses "
                  "pings too."},
                 {kSweep, kInfo,
                  "The root of a tree of ports that wait for 10% of the time, or discard a packet "
                  "a second, with no physical errors. The ports that it backs up are counted."},
                 {kPings, kWarning,
                  "The same has lasted 5 min, on 8 or more ports or on a switch."}},
       .notes =
           {"It never drains a host. Congestion in several places is one finding, on the fabric."}},
      {.code = "slow_receiver",
       .severity = kWarning,
       .meaning = "A host takes its packets so slowly that other ports back up.",
       .remedy = "Look for a slow PCIe link, an IOMMU or a stalled driver on this host.",
       .cases = {{kSweep, kWarning,
                  "Its switch port waits for half of the time, and two other ports wait behind "
                  "it."}},
       .notes = {"On RoCE the host's agent sees this itself, as `pause_storm`."}},
      {.code = "high_latency",
       .kind = Kind::kDelay,
       .severity = kWarning,
       .meaning = "A part delays every round trip that crosses it.",
       .remedy = "Look for standing congestion or a rate limit on its ports.",
       .cases = {{kPings, kWarning,
                  "Even the quickest round trip in 9 s is above the others by 20 times the lower "
                  "quartile of the pairs' quickest, but by at most 15 ms and at least 0.5 ms; 50 "
                  "us where the adapters at both ends give timestamps."},
                 {kPings, kWarning,
                  "In one window of `analyze`: even the quickest round trip is 15 ms above the "
                  "quickest pair's."}}},
      {.code = "agent_silent",
       .kind = Kind::kSilent,
       .severity = kWarning,
       .meaning = "A host's agent does not report.",
       .remedy = "Check the agent and the management network.",
       .cases = {{kAgents, kWarning, "There has been no report for 10 s, and no goodbye."},
                 {kAgents, kWarning,
                  "A host of `collector.hosts` has not reported 30 s after the collector's start.",
                  "Start ibmedic-agent there, with this cluster's key and collectors."}},
       .notes = {"It is one finding where three or more agents fall silent within 5 s of each "
                 "other, or have never reported."}},
      {.code = "agent_stopped",
       .kind = Kind::kSetUp,
       .severity = kWarning,
       .meaning = "A host is up and its agent is not, so its ports are not being probed.",
       .remedy = "Start ibmedic-agent there, or run `ibmedic forget` if it is to stay off.",
       .cases = {{kAgents, kWarning,
                  "Its agent said goodbye an hour ago, and the sweep finds a port of it active. "
                  "With no sweep, the host answers on the management network."}}},
      {.code = "host_unreachable",
       .kind = Kind::kUnreachable,
       .severity = kCritical,
       .meaning = "A host is silent on the fabric and on the management network.",
       .remedy = "Check the host's power and its console, or run `ibmedic forget` with its name if "
                 "it is gone for good.",
       .cases = {{kAgents, kCritical,
                  "Its agent is silent, no ping has been answered for 13 s, and its TCP port "
                  "neither accepts nor refuses."},
                 {kLog, kCritical,
                  "Slurm reports the host's failure. Where only mpirun lost its daemon there, the "
                  "job is an alternative.",
                  "See whether it crashed or rebooted."}},
       .notes = {"Three or more hosts that fall silent within 5 s of each other, or all of a leaf, "
                 "are one finding on their leaf or the fabric. They are cut off, not bad."}},
      {.code = "link_flapping",
       .kind = Kind::kFlapping,
       .severity = kWarning,
       .meaning = "A link keeps going down and coming back.",
       .remedy = "Clean and reseat both ends of the cable, and replace it if the flaps go on.",
       .cases = {{kCounters, kWarning, "A port left service 3 times in 12 h, at least 5 s apart."},
                 {kCounters, kCritical, "It did so 5 times in 10 min."},
                 {kSweep, kWarning, "3 flaps in 12 h.", "Disable the port, or replace the cable."},
                 {kSweep, kCritical, "3 flaps in 10 min, or 5 of a host's cable.",
                  "Disable the port, or replace the cable."},
                 {kLog, kWarning,
                  "A host's link went down and came back, and no transfer failed for it. In "
                  "OpenSM's log, it did so 3 times, each within 20 s."},
                 {kLog, kInfo, "In OpenSM's log, it did so once or twice."}},
       .notes =
           {"To the sweep, a flap is a step of LinkDownedCounter, or a link that one sweep finds "
            "down and a later one up. It does not matter whether any route uses the link.",
            "To an agent, a port that goes from ACTIVE straight to INIT has kept its link, and has "
            "not flapped.",
            "Reboots are no flaps: a link that was lost with its switch, or a host's link that "
            "stayed down for 20 s while its agent did not report. After a reboot or a goodbye, a "
            "host's link is excused for 10 min. Up to 3 downs in one interval that only the "
            "switch's end counted are taken for a boot.",
            "Where three hosts of one leaf begin to flap together (with no topology, three among "
            "eight that are next by name), the collector blames the leaf or the fabric, and calls "
            "the hosts cut off. One or two critical ones among them stay findings of their own."}},
      {.code = "link_errors",
       .kind = Kind::kErrors,
       .severity = kWarning,
       .meaning = "A cable's error counters are growing.",
       .remedy = "Clean and reseat both ends of the cable, and replace it if the errors go on.",
       .cases =
           {{kSweep, kWarning,
             "A counter's growth reaches both a count and a rate. SymbolErrorCounter: 4, at "
             "15 an hour. PortRcvErrors: 10, at 50 an hour. LinkErrorRecoveryCounter: 3, at "
             "15 an hour. LocalLinkIntegrityErrors or ExcessiveBufferOverrunErrors: 1."},
            {kSweep, kCritical,
             "SymbolErrorCounter: 120, at 120 an hour. PortRcvErrors: 300, at 36,000 an hour. "
             "LinkErrorRecoveryCounter: 10, at 300 an hour. LocalLinkIntegrityErrors: 5, at "
             "25 an hour. Never ExcessiveBufferOverrunErrors, since healthy NDR adapters have "
             "been seen to fill it."},
            {kSweep, kWarning,
             "Errors on 6 or more cables of one switch are one finding on the switch, which "
             "is critical if one of them is.",
             "Read the switch's log, and check its temperature and power."},
            {kLog, kWarning,
             "In the output of ibqueryerrors or perfquery, a total has reached the count that is "
             "critical above, or has grown by that of a warning between two readings. Or OpenSM "
             "has logged a port's trap 129, 130 or 131."},
            {kLog, kInfo, "Such a total has reached only the count of a warning."},
            {kPhysical, kWarning,
             "`explain` finds in the output of mlxlink that a link is up and has an issue, "
             "such as a bad signal."},
            {kCounters, kWarning,
             "One of `symbol_error`, `port_rcv_errors` (on RoCE `rx_crc_errors`, of all "
             "members of a bond), `link_error_recovery`, `local_link_integrity_errors` and "
             "`excessive_buffer_overrun_errors` reaches the sweep's threshold for a warning. "
             "On Ethernet, what FEC could not mend counts as `rx_crc_errors` does."},
            {kCounters, kCritical,
             "One reaches the sweep's critical threshold without its worst minute."},
            {kPings, kWarning,
             "In `analyze`: a cable's counters grew by too little for that, and pings were "
             "lost on routes that may cross it."},
            {kLog, kWarning, "The module of a host's cable reports an error."}},
       .notes = {"Growth is that of the last 12 minutes (in a sweep, `collector.clear_after` if "
                 "that is longer), or between two snapshots. The sweep's rate is over the time "
                 "from the first reading with growth to the last. Old totals do not count. The "
                 "finding ends `collector.clear_after` after the last error. The thresholds are "
                 "ibmedic's own choice.",
                 "Discards, relay errors, constraint errors, VL15Dropped and "
                 "PortRcvRemotePhysicalErrors convict no cable. They tell of congestion, routing, "
                 "partitions, or damage done upstream.",
                 "On a host's cable, the collector leaves the worst interval out of the critical "
                 "count, so one burst drains nobody, unless it fills the counter.",
                 "To the sweep, a counter that fell was reset, and its new value is its growth. "
                 "One that grows to its maximum keeps its warning until it is reset. "
                 "Errors of an interval in which the link went down come from its training. The "
                 "collector ignores them; between snapshots they give at most a warning."}},
  };
}

}  // namespace ibmedic::entries
