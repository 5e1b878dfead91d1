// The settings of RoCE hosts.

#include "lib/report/catalogue/entries.hpp"

namespace ibmedic::entries {

std::vector<CatalogueEntry> roce() {
  return {
      {.code = "pfc_missing",
       .kind = Kind::kSetUp,
       .severity = kWarning,
       .meaning = "The jobs' traffic is on a priority with no PFC, though another priority has it.",
       .remedy =
           "Have the port trust DSCP, and map the jobs' traffic class to a priority with PFC.",
       .cases =
           {{kAudit, kWarning,
             "The jobs' class is known, from `probes.traffic_class`, `probes.service_level` or "
             "the driver's `tc/1/traffic_class`, and its priority has no PFC. A port with no "
             "PFC at all is lossy by design."}}},
      {.code = "ecn_off",
       .kind = Kind::kSetUp,
       .severity = kWarning,
       .meaning = "An adapter neither sends nor heeds congestion notices on the jobs' priority.",
       .remedy = "Turn on `ecn/roce_np/enable` and `ecn/roce_rp/enable` for that priority.",
       .cases = {{kAudit, kWarning,
                  "One of them is 0 for every priority, for that of the jobs or, where that is not "
                  "known, for one with PFC. Only NVIDIA's own driver shows them."}}},
      {.code = "qos_mismatch",
       .kind = Kind::kSetUp,
       .severity = kWarning,
       .meaning = "A port's PFC, trust mode or DSCP map is unlike that of its fellows.",
       .remedy = "Set it as theirs, with `dcb` or `mlnx_qos`.",
       .cases = {{kComparison, kWarning,
                  "Among RoCE ports of the same board, device name and number, its settings are "
                  "not the norm."}}},
      {.code = "arp_shared",
       .kind = Kind::kSetUp,
       .severity = kWarning,
       .meaning =
           "A host's adapters answer each other's ARP, so packets may come to the wrong one.",
       .remedy = "Set `arp_ignore` to 1 and `arp_announce` to 2, and route by the source address.",
       .cases = {{kAudit, kWarning,
                  "Two ports that jobs use share an IPv4 subnet, and `arp_ignore` and `arp_filter` "
                  "are 0 for one."}}},
      {.code = "route_by_other_rail",
       .kind = Kind::kSetUp,
       .severity = kWarning,
       .meaning = "A port has no route of its own to its rail's other subnets.",
       .remedy = "Give each rail a routing table, and a rule for its source address.",
       .cases = {{kAudit, kWarning,
                  "The same device of a host in another subnet does not answer, the port has no "
                  "gateway to it, and the route leaves by another port that jobs use. Only an "
                  "agent sees this."}}},
  };
}

}  // namespace ibmedic::entries
