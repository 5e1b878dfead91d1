// What connections, transfers and the making of QPs show, and the agents that run them.

#include "lib/report/catalogue/entries.hpp"

namespace ibmedic::entries {

std::vector<CatalogueEntry> probes() {
  return {
      {.code = "data_corrupt",
       .severity = kCritical,
       .meaning = "Data arrives with wrong content.",
       .remedy = "Take the host out of service, and test its adapter and memory.",
       .cases = {{kPings, kCritical, "Pings arrive with wrong content."},
                 {kPings, kCritical,
                  "On the fabric: 3 or more such pings span 5 s, and no one part explains them.",
                  "Run `ibmedic probe --soak 10m` between the hosts that it names."},
                 {kConnections, kCritical,
                  "A transfer or a loopback send arrives with wrong content."}}},
      {.code = "transfer_stalls",
       .severity = kCritical,
       .meaning = "One-sided transfers stall from some size up.",
       .remedy = "Look in the kernel's log for IOMMU, PCIe or firmware errors, and check the MTU.",
       .cases =
           {{kConnections, kCritical,
             "Between idle ports, a one-sided operation ends in status 12, or takes over 6 s (2.5 "
             "s in `check`) and 8 times as long as the last size's write. `size_bytes` is the "
             "first size that does."},
            {kLog, kWarning,
             "An OSU benchmark was interrupted before its last size. The finding is on the job.",
             "Run `ibmedic probe`; if that passes, suspect the MPI layer."}}},
      {.code = "retry_exceeded",
       .severity = kCritical,
       .meaning = "RC connections run out of retries (status 12).",
       .remedy = "Look in the kernel's log for adapter errors, and at the port's counters.",
       .cases = {{kConnections, kCritical,
                  "Small RC writes or sends end in status 12, or never complete, while pings pass. "
                  "The collector waits for two in a row."},
                 {kConnections, kWarning,
                  "The same, on a port that has failed with only two hosts."},
                 {kLog, kCritical,
                  "Retries ran out between a host and three or more others, in either direction. "
                  "LIDs and GIDs that name no host count as one, where several of its adapters "
                  "failed. With fewer, it is critical and convicts no host.",
                  "Run `ibmedic probe` against it; if that passes, look for a process that died "
                  "there."}}},
      {.code = "receiver_not_ready",
       .kind = Kind::kStalled,
       .severity = kWarning,
       .meaning = "A host's adapter acknowledges, and its processes take in nothing (status 13).",
       .remedy = "Look for hung or starved processes on the receiver.",
       .cases = {{kAgents, kWarning,
                  "The agent has not reported for 3 s, and sends to it end in status 13 while its "
                  "adapter acknowledges."},
                 {kConnections, kWarning, "In `probe`, sends to a peer end in status 13."},
                 {kLog, kCritical,
                  "Three or more hosts ran out of RNR retries sending to one. With fewer, it is "
                  "critical and convicts no host."}}},
      {.code = "low_bandwidth",
       .severity = kWarning,
       .meaning = "RDMA writes are slow on idle ports.",
       .remedy = "Check the width and speed of the adapter's PCIe slot, and its NUMA node.",
       .cases = {{kConnections, kWarning,
                  "In a transfer of 4 MiB, writes between idle ports of 25 Gb/s or more run below "
                  "40% of the link's rate."},
                 {kComparison, kWarning,
                  "Among four or more ports of the same board and rate, from 25 Gb/s: the best of "
                  "a port's last six 4 MiB transfers is under 70% of the median port's best, with "
                  "two peers that are not slow themselves. With no near peer among them, the "
                  "fabric is an alternative.",
                  "Compare its PCIe, IOMMU and BIOS settings with the others'."},
                 {kComparison, kWarning,
                  "The same best is under 80% of the port's own on its third best day of the last "
                  "90. Where that is so of half of the ports, and four at least, the finding is "
                  "on the fabric.",
                  "Look in `ibmedic history` for what changed then."},
                 {kLoad, kWarning,
                  "Every transfer across a port, a trunk or a leaf's uplinks, and two at least, "
                  "runs under 80% of like ones; below 25 Gb/s, under 30%."},
                 {kLoad, kWarning,
                  "Three quarters of like ports, from 25 Gb/s, never send at 80% of their links' "
                  "rate. The finding is on the fabric.",
                  "Check what they share: PCIe generation, ACS and IOMMU, MTU and firmware."}}},
      {.code = "connect_failed",
       .severity = kWarning,
       .meaning = "New connections fail.",
       .remedy = "Compare the GID, MTU and partition with a host that works.",
       .cases =
           {{kConnections, kWarning,
             "An RC connection that is set up by hand fails in a way that has no code of its own."},
            {kLog, kWarning, "There is no route between two ports, as between rails.",
             "Keep the job to ports that reach each other."},
            {kLog, kWarning, "A TCP connection failed.", "Set `NCCL_SOCKET_IFNAME`."},
            {kLog, kWarning, "The job failed at start-up in another way.",
             "Run `ibmedic check` inside the job."}}},
      {.code = "rdmacm_failed",
       .severity = kInfo,
       .meaning = "Connections through librdmacm fail.",
       .remedy = "Check IP on the fabric and the kernel's log, if jobs or storage use librdmacm.",
       .cases = {{kConnections, kInfo, "A connection through librdmacm fails."},
                 {kConnections, kWarning, "The same, in `probe`."}},
       .notes = {"Most jobs do not use it. Where yours or your storage do, raise its severity "
                 "under `[severity]`."}},
      {.code = "drill_failed",
       .severity = kWarning,
       .meaning = "An adapter mishandles a provoked error, so jobs may hang rather than fail.",
       .remedy = "Update the adapter's firmware.",
       .cases = {{kConnections, kWarning,
                  "In `probe --drills`, a provoked error did not arrive in time, or a new "
                  "connection failed afterwards."}}},
      {.code = "qp_create_failed",
       .kind = Kind::kQpFailure,
       .severity = kCritical,
       .meaning = "An adapter does not create QPs, or the objects that they need.",
       .remedy = "Read the kernel's log, and see with `rdma resource show` what holds the "
                 "adapter's resources.",
       .cases =
           {{kConnections, kCritical,
             "A step of QP creation fails, also for one of `check --ranks`, or the agent has seen "
             "it hang for a minute. The finding names the step, with the errno.",
             "For EAGAIN, look at the rdma cgroup's limit; for ENOMEM, at `rdma resource show`; "
             "for EACCES, at the `uverbs` node; for ENODEV, at `ib_uverbs` and the provider. After "
             "a hang, ETIMEDOUT or EIO, reset the adapter."},
            {kLog, kCritical,
             "The adapter is out of QPs, or refused to create an object. This convicts no host.",
             "Use fewer QPs, and run `ibmedic check` inside the job."}}},
      {.code = "no_inline_data",
       .severity = kInfo,
       .meaning = "An adapter grants no inline data.",
       .remedy = "Do nothing, unless a program insists on inline data.",
       .cases = {{kConnections, kInfo, "The adapter grants no inline data to a new QP."},
                 {kLog, kInfo, "The log tells of a device that grants no inline data."}}},
      {.code = "probe_skipped",
       .severity = kInfo,
       .meaning = "An adapter cannot be probed against peers.",
       .remedy = "Test this adapter with its vendor's tools.",
       .cases =
           {{kConnections, kInfo,
             "An active port is of a kind that the probes do not support, as on iWARP and EFA."}}},
      {.code = "duplicate_host",
       .severity = kWarning,
       .meaning = "Two agents give the same host name.",
       .remedy = "Give each host a name of its own.",
       .cases = {{kAgents, kWarning,
                  "Two agents give one name for 10 s. The first is the one that is judged."}}},
      {.code = "check_incomplete",
       .severity = kWarning,
       .meaning = "Some probes of a command did not run, or proved nothing.",
       .remedy = "Run the command again.",
       .cases = {{kConnections, kWarning,
                  "The local probes of `check` ran out of time or ended early.",
                  "Use a longer `--timeout`."},
                 {kConnections, kWarning, "A probe of `check` or `probe` could not run."},
                 {kLoad, kWarning,
                  "`accept` has loaded no port. Or a cable of `verify` was not loaded both ways, "
                  "by the routes or by its own counters.",
                  "Free some hosts, or add `--busy`."},
                 {kConnections, kWarning, "Some of `--ranks` could not be started, or died.",
                  "Check the user's limits on processes and memory."}}},
  };
}

}  // namespace ibmedic::entries
