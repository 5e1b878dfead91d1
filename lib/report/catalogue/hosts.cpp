// The rest of a host: PCIe, device nodes, limits and versions.

#include "lib/report/catalogue/entries.hpp"

namespace ibmedic::entries {

std::vector<CatalogueEntry> hosts() {
  return {
      {.code = "pcie_degraded",
       .severity = kWarning,
       .meaning = "A PCIe link above an adapter has trained below what it supports.",
       .remedy = "Reseat the card and its riser, and check the slot's BIOS settings.",
       .cases =
           {{kAudit, kWarning,
             "A link has fewer lanes than both its ends support, or a lower speed that throttles."},
            {kAudit, kInfo, "A link has a lower speed that does not throttle."}},
       .notes = {"A link throttles when it carries less than both the adapter's fastest port and "
                 "the adapter's own PCIe maximum."}},
      {.code = "pcie_limited",
       .kind = Kind::kSetUp,
       .severity = kWarning,
       .meaning = "An adapter's PCIe slot is too slow for its port.",
       .remedy =
           "Move the card to a faster slot, or lower this code's severity if the host is built so.",
       .cases = {{kAudit, kWarning,
                  "A link runs at its maximum, and carries less than both the adapter's fastest "
                  "port and the adapter's own PCIe maximum. Not above a PCIe switch that the "
                  "adapter shares with a GPU."}}},
      {.code = "acs_enabled",
       .kind = Kind::kSetUp,
       .severity = kWarning,
       .meaning = "ACS sends an adapter's traffic with its GPU round by the CPU.",
       .remedy = "Turn ACS off in the BIOS, unless the host runs virtual machines.",
       .cases = {{kAudit, kWarning,
                  "A PCIe switch port between the adapter and a GPU redirects peer-to-peer "
                  "traffic. Only root can see this."}}},
      {.code = "gpu_direct_off",
       .kind = Kind::kSetUp,
       .severity = kWarning,
       .meaning =
           "Adapters cannot register the GPUs' memory, so jobs copy through the host's, or fail.",
       .remedy = "Load nvidia-peermem, or use NVIDIA's open driver, which has dmabuf.",
       .cases = {{kAudit, kWarning,
                  "A host has NVIDIA GPUs for computing and no module for peer memory, and either "
                  "the closed driver or adapters with no dmabuf. No GPU library is used."},
                 {kLog, kWarning,
                  "NCCL has turned GPU Direct RDMA off for a host's adapters, and no line shows it "
                  "in use there."},
                 {kLog, kCritical,
                  "UCX was told to use it, and could not. This convicts no host."}}},
      {.code = "gpu_far",
       .kind = Kind::kSetUp,
       .severity = kWarning,
       .meaning = "An adapter is further from its nearest GPU than on like hosts.",
       .remedy =
           "Compare `lspci -t` with another host's, for a card in another slot or a missing GPU.",
       .cases =
           {{kComparison, kWarning,
             "Among ports of the same board, device name and number, its way is longer than the "
             "norm: by the CPU and no PCIe switch, or by another CPU."},
            {kLog, kWarning,
             "NCCL finds a host's GPUs too far for GPU Direct RDMA, and uses it only on other "
             "hosts."}}},
      {.code = "adapter_in_container",
       .severity = kInfo,
       .meaning =
           "A container has an adapter to itself, so the agent neither probes nor misses it.",
       .remedy = "Nothing, or run `ibmedic check` in that container.",
       .cases = {{kAudit, kInfo,
                  "A PCI function's RDMA device or interface is in another network namespace. "
                  "Virtual functions beside a physical one are never watched."}}},
      {.code = "iommu_enabled",
       .severity = kInfo,
       .meaning = "The IOMMU translates an adapter's transfers, which can slow them.",
       .remedy =
           "Boot with `iommu=pt` if bandwidth is low, or transfers from GPUs end in status 4.",
       .cases = {{kAudit, kInfo, "The adapter's IOMMU domain is `DMA` or `DMA-FQ`."}}},
      {.code = "numa_unknown",
       .severity = kInfo,
       .meaning = "An adapter's NUMA node is unknown, so jobs cannot choose the near one.",
       .remedy = "Update the BIOS or, in a virtual machine, describe the host's topology.",
       .cases = {{kAudit, kInfo, "The adapter's node is -1 on a host with several."}}},
      {.code = "device_permissions",
       .severity = kWarning,
       .meaning = "Ordinary users cannot open an RDMA device.",
       .remedy = "Restore mode 0666, and look for the udev rule that changed it.",
       .cases = {{kAudit, kWarning,
                  "The `uverbs` node of a working port, or `rdma_cm` where a port has an IP "
                  "address, is open neither to all nor to a group other than root's."}}},
      {.code = "device_node_missing",
       .severity = kInfo,
       .meaning = "An RDMA device has no node in `/dev`.",
       .remedy = "Load `ib_uverbs` and `rdma_ucm`, or pass the node to the container.",
       .cases = {{kAudit, kInfo,
                  "The `uverbs` node of a working port is absent, or `rdma_cm` where a port has an "
                  "IP address. `umad` and `issm` are never required."}}},
      {.code = "memlock_low",
       .severity = kWarning,
       .meaning = "A process may lock too little memory for RDMA.",
       .remedy = "Set memlock to unlimited, with `LimitMEMLOCK=infinity` for slurmd and other "
                 "services, and in limits.conf for logins.",
       .cases = {{kAudit, kWarning, "The caller of `check` may lock under 64 MiB."},
                 {kAudit, kCritical,
                  "The caller's limit makes a registration fail, also for one of `check --ranks`."},
                 {kAudit, kWarning,
                  "The agent's own limit keeps it from registering memory, and so from probing.",
                  "Raise its unit's `LimitMEMLOCK`."},
                 {kLog, kWarning, "The job may lock too little memory.",
                  "Make memlock unlimited inside the job."},
                 {kLog, kCritical, "The same, and a call failed. This convicts no host.",
                  "Make memlock unlimited inside the job."}}},
      {.code = "shared_memory_failed",
       .severity = kCritical,
       .meaning = "The ranks of one host cannot get shared memory.",
       .remedy = "Remove the segments and the files in `/dev/shm` that earlier jobs left, or raise "
                 "the limits on them.",
       .cases = {{kAudit, kCritical,
                  "In `check --ranks`, a rank finds no room for its System V segment, or for a "
                  "page of `/dev/shm`.",
                  "Remove what earlier jobs left (`ipcs -m`). Raise `kernel.shmmni` and "
                  "`kernel.shmall`, or enlarge `/dev/shm`."},
                 {kLog, kWarning, "Ranks of one host could not get shared memory.",
                  "Check `/dev/shm`, `ipcs -lm` and the IPC namespace."}}},
      {.code = "shared_memory_low",
       .severity = kWarning,
       .meaning = "`/dev/shm` has too little room for a job.",
       .remedy = "Remove what earlier jobs left in `/dev/shm`, or mount it larger.",
       .cases = {{kAudit, kWarning,
                  "In `check`, `/dev/shm` has under 32 MiB free, or under 4 MiB for each of "
                  "`--ranks`."}}},
      {.code = "version_mismatch",
       .severity = kWarning,
       .meaning = "A host's firmware or software differs from that of its like.",
       .remedy = "Upgrade the host to the others' version.",
       .cases = {{kComparison, kWarning,
                  "Among hosts with the same board: firmware, driver or libibverbs is older than "
                  "the norm; or the kernel is, where the driver has no version of its own."},
                 {kComparison, kInfo,
                  "One of those is newer than the norm, or ibmedic's version differs from that of "
                  "all hosts.",
                  "Give it the others' version, unless it is trying a new one."}}},
      {.code = "mixed_versions",
       .severity = kInfo,
       .meaning = "Like hosts run several versions, with no norm.",
       .remedy = "Finish the upgrade.",
       .cases = {{kComparison, kInfo,
                  "The versions that `version_mismatch` compares differ with no norm, as in "
                  "mid-upgrade."}}},
  };
}

}  // namespace ibmedic::entries
