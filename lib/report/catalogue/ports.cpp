// A host's ports: whether they are there, their addresses and rates, and their counters.

#include "lib/report/catalogue/entries.hpp"

namespace ibmedic::entries {

std::vector<CatalogueEntry> ports() {
  return {
      {.code = "no_rdma_device",
       .kind = Kind::kNoDevice,
       .severity = kCritical,
       .meaning = "A host has no RDMA device.",
       .remedy = "Look for the adapter with `lspci`, and for its driver in the kernel's log.",
       .cases =
           {{kAudit, kCritical, "The host has no RDMA device."},
            {kAudit, kInfo,
             "The same, by the agent of a host that never used one and is expected to have none."},
            {kAudit, kWarning, "Such a host has an adapter on its PCI bus."},
            {kLog, kWarning, "The job found no device, or not the one that it asked for.",
             "Run `ibmedic check` inside the job. A container needs `/dev/infiniband`."}}},
      {.code = "adapter_without_device",
       .severity = kWarning,
       .meaning = "An adapter on the PCI bus has no RDMA device.",
       .remedy = "Search the kernel's log for the PCI address, and load the driver's RDMA module.",
       .cases = {{kAudit, kWarning,
                  "An InfiniBand or Omni-Path controller has no RDMA device, and is not a virtual "
                  "function or lent to a guest. Where a device is missed, this is that finding's "
                  "evidence."}}},
      {.code = "ports_missing",
       .severity = kCritical,
       .meaning = "A host has fewer ports than it is expected to have.",
       .remedy = "Check the cables, and look for the adapters with `lspci`.",
       .cases =
           {{kAudit, kCritical,
             "There are fewer ports than `expect.ports` says. A port in use that is down counts as "
             "present, as does a slow one, unless the fast ones are of another board or link "
             "layer. Where ports in INIT make up the number, the fabric is an alternative."}}},
      {.code = "port_count_low",
       .severity = kWarning,
       .meaning = "A host uses fewer ports than its like.",
       .remedy = "Look for the other ports with `ibstat` and `lspci`.",
       .cases = {{kComparison, kWarning,
                  "Among hosts with the same board, whose names differ only in digits: fewer ports "
                  "are in use than the norm."}}},
      {.code = "port_unusable",
       .severity = kWarning,
       .meaning = "A port is active, and jobs cannot use it.",
       .remedy = "Compare its partitions and GID table with a host that works.",
       .cases = {{kAudit, kWarning,
                  "An active port in use has no partition or GID, or not that of `probes.pkey` or "
                  "`probes.gid_index`."},
                 {kLog, kCritical,
                  "The job took an Ethernet port among InfiniBand ones, or a port that refuses the "
                  "peer's kind of address. This convicts no host.",
                  "Leave it out with `NCCL_IB_HCA` or `UCX_NET_DEVICES`."}}},
      {.code = "port_isolated",
       .severity = kWarning,
       .meaning = "A port reaches no peer, while its like form one fabric.",
       .remedy =
           "Check the cable and the partitions, or exclude a port that is on a fabric of its own.",
       .cases = {{kComparison, kWarning,
                  "Among InfiniBand ports of the same name, partition and subnet manager LID: for "
                  "10 s a port whose fabric is unknown has reached no peer, while the others form "
                  "one fabric."}}},
      {.code = "link_degraded",
       .severity = kWarning,
       .meaning = "A link runs below the rate that it should have.",
       .remedy = "Reseat both ends of the cable, and replace it if it trains low again.",
       .cases =
           {{kAudit, kWarning,
             "A port is slower than `expect.gbps` says. With no expected rate: it runs at 1X and "
             "is not XDR, or three quarters (and at least two) of the host's other ports of that "
             "board and link layer share a faster rate."},
            {kAudit, kWarning, "A member of the port's bond has no link.",
             "Check that interface's cable and switch port."},
            {kComparison, kWarning,
             "Among ports of the same board, device name and number: the rate is under the norm."},
            {kSweep, kWarning,
             "The link is below the best width and speed that both ends have enabled."},
            {kSweep, kInfo,
             "The same, but it has several lanes and two or more like cables, of which none is "
             "faster: an HDR100 port offers 4X and HDR, and never runs both. Such links share one "
             "finding.",
             "Do nothing, if the adapters or the cables are built for this rate."},
            {kSweep, kWarning,
             "Three quarters of its like cables run at one faster rate. There must be two, or "
             "three for a host of unknown model, and each switch at its ends must have a faster "
             "link."},
            {kSweep, kWarning, "It has one lane, and is not XDR."},
            {kSweep, kWarning,
             "It is slower than `fabric.gbps` says. This goes before the others."},
            {kLog, kWarning, "A host's PCIe slot carries less than the adapter can use.",
             "Reseat the adapter, or move it."}},
       .notes = {"Like cables are on the same switch and lead to the same kind and model of node. "
                 "Of the sweep's cases, the first that holds counts. Those of like cables and of "
                 "one lane do not apply "
                 "where a sweep shows that an end supports no more.",
                 "Where a port's settings allow no more, change them with `ibportstate`."}},
      {.code = "address_lost",
       .severity = kWarning,
       .meaning = "A RoCE port has lost its IP address.",
       .remedy = "Restore the interface's address.",
       .cases =
           {{kAudit, kWarning,
             "An active RoCE port in use has had no IP address for 30 s. This needs the agent."}}},
      {.code = "address_shared",
       .severity = kWarning,
       .meaning = "Two RoCE ports of a host have the same address.",
       .remedy = "Bond only the ports of one adapter, or exclude them.",
       .cases =
           {{kAudit, kWarning,
             "Two RoCE ports have one GID, as in a bond across adapters. Neither is probed."}}},
      {.code = "pkey_unusual",
       .severity = kInfo,
       .meaning = "A port's partition is not as many programs assume.",
       .remedy =
           "Change the partitions, or tell jobs the P_Key's index, if they hang at their start.",
       .cases = {{kAudit, kInfo, "The port is a limited member, or its P_Key is not at index 0."}}},
      {.code = "roce_v1",
       .severity = kInfo,
       .meaning = "A port uses RoCE v1, which no router passes.",
       .remedy = "Use a RoCE v2 GID.",
       .cases = {{kAudit, kInfo, "The GID in use is RoCE v1."}}},
      {.code = "gid_mismatch",
       .severity = kInfo,
       .meaning = "Hosts differ in their GID indexes, or a job took the wrong one.",
       .remedy = "Give jobs each host's own RoCE v2 index, or none.",
       .cases = {{kComparison, kInfo,
                  "RoCE ports that should reach each other have different GID indexes.",
                  "Fix no index in jobs."},
                 {kLog, kCritical, "The job took a GID index with no usable address."},
                 {kLog, kCritical,
                  "Retries ran out between GIDs of different kinds, after a change of the GID "
                  "table or, with no host convicted, on a RoCE connection's first transfer or to a "
                  "link-local GID."}},
       .notes = {"It convicts no host."}},
      {.code = "mtu_low",
       .severity = kInfo,
       .meaning = "A fast RoCE port has a small MTU.",
       .remedy =
           "Set an Ethernet MTU of 4200 or more on the switches, then on every host's interface.",
       .cases = {{kAudit, kInfo, "A RoCE port of 100 Gb/s or more has an MTU under 4096."}}},
      {.code = "mtu_mismatch",
       .severity = kWarning,
       .meaning = "Ports that talk to each other have different MTUs.",
       .remedy = "Give all ports one MTU.",
       .cases =
           {{kComparison, kWarning,
             "Among InfiniBand ports of the same board, device name and number, or RoCE ports that "
             "should reach each other: the MTU is not the norm. On RoCE with no norm, one finding "
             "lists the MTUs."},
            {kLog, kCritical,
             "Transfers were rejected, and ports have different MTUs. This convicts no host."}}},
      {.code = "counter_saturated",
       .severity = kInfo,
       .meaning = "An error counter is at its maximum, so new errors do not show.",
       .remedy = "Reset the port's counters with `perfquery -R LID PORT`, once no other tool needs "
                 "the totals.",
       .cases = {{kCounters, kInfo,
                  "An InfiniBand error counter, or `link_downed`, is at its maximum. `check` reads "
                  "these too."},
                 {kSweep, kInfo,
                  "One of the five counters of `link_errors`, or LinkDownedCounter, is at its "
                  "maximum. One finding lists them all."}}},
      {.code = "pause_storm",
       .severity = kWarning,
       .meaning = "An adapter keeps pausing its switch port, which can stall other hosts.",
       .remedy = "Look for a slow PCIe link, an IOMMU or a stalled driver on this host.",
       .cases = {{kCounters, kWarning, "`tx_pause_storm_error_events` grows."},
                 {kCounters, kWarning,
                  "`tx_*_pause_duration` grows by 20 s, and for half of the time."}},
       .notes = {"Pause counters are those of mlx5 in `ethtool -S`."}},
      {.code = "port_paused",
       .severity = kInfo,
       .meaning = "A switch pauses a host's port for half of the time or more.",
       .remedy = "Look for congestion, or for a pause storm from another host.",
       .cases = {{kCounters, kInfo,
                  "`rx_*_pause_duration`, of mlx5 in `ethtool -S`, grows by 20 s, and for half of "
                  "the time."}},
       .notes = {"It also rises on a healthy host whose peer or path is at fault."}},
      {.code = "transport_errors",
       .kind = Kind::kRetries,
       .severity = kInfo,
       .meaning = "A port's connections have had to retry, or have failed.",
       .remedy = "Look for a finding on a peer or a link.",
       .cases = {{kCounters, kInfo,
                  "Retries or RNR retries were exceeded, or `rx_icrc_encapsulated` grows."},
                 {kCounters, kInfo, "`local_ack_timeout_err` grows by 100, at 500 an hour."},
                 {kCounters, kInfo,
                  "`packet_seq_err` or `out_of_buffer` grows by 1,000, at 5,000 an hour."}},
       .notes = {"These also rise on a healthy host whose peer or path is at fault, after a job's "
                 "crash, and in drills."}},
  };
}

}  // namespace ibmedic::entries
