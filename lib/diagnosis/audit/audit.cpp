#include "lib/diagnosis/audit/audit.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.hpp"

namespace ibmedic::audit {
namespace {

using Access = host::DeviceNode::Access;

// Less than these stops MPI and NCCL from registering their buffers, and from making their own.
constexpr std::uint64_t kLeastMemlock = 64 << 20;
constexpr std::uint64_t kLeastSharedMemory = 32 << 20;

// A slower Ethernet port is as likely the management network's.
constexpr double kFabricGbps = 100;

void audit_addressing(const std::string& host, const PortInfo& port,
                      std::vector<Finding>& findings) {
  const auto remark = [&](const char* code, std::string summary, const char* action) {
    findings.push_back({.code = code,
                        .subject = host_subject(end_of(host, port)),
                        .summary = std::move(summary),
                        .action = action});
  };
  const std::uint16_t pkey = port.address.pkey;
  if (port.infiniband && pkey != 0 && (pkey & kFullMember) == 0) {
    remark(
        "pkey_unusual",
        fmt::format("The port is a limited member of partition 0x{:04x}, so it can talk only "
                    "with full members.",
                    pkey),
        "If jobs hang at their start, make it a full member in the subnet manager's partitions.");
  } else if (port.infiniband && port.pkey_index != 0) {
    remark("pkey_unusual",
           fmt::format("P_Key 0x{:04x} is at index {}, and many programs assume index 0.", pkey,
                       port.pkey_index),
           "If jobs hang at their start, give them this index, as with NCCL_IB_PKEY.");
  }
  if (port.uses_roce_v1()) {
    remark("roce_v1",
           fmt::format("The GID in use, at index {}, is RoCE v1, which no router passes.",
                       port.gid_index),
           "Use a RoCE v2 GID if there is one: see ports/*/gid_attrs/types in sysfs.");
  }
  if (!port.infiniband && port.gbps >= kFabricGbps && port.address.mtu != 0 &&
      port.address.mtu < 4096) {
    remark("mtu_low",
           fmt::format("The RoCE MTU is {} on a port of {:g} Gb/s, where 4096 is faster.",
                       port.address.mtu, port.gbps),
           "Set an MTU of 4200 or more on the switches, then on every host's interface.");
  }
}

void audit_bond(const std::string& host, const PortInfo& port, std::vector<Finding>& findings) {
  if (!port.dead_members.empty()) {
    const LinkEnd end = end_of(host, port);
    findings.push_back(
        {.code = "link_degraded",
         .severity = Severity::kWarning,
         .subject = own_link(end),
         .summary = fmt::format("The bond of {} runs without {}, which has no link.", describe(end),
                                fmt::join(port.dead_members, " and ")),
         .action = "Check that interface's cable and switch port."});
  }
}

void audit_device_nodes(const HostStatus& host, std::span<const host::DeviceNode> nodes,
                        std::vector<Finding>& findings) {
  std::map<Access, std::vector<std::string>> paths;
  for (const host::DeviceNode& node : nodes) {
    if (std::ranges::any_of(host.ports, [&](const PortStatus& port) {
          return is_working(port) &&
                 (node.device.empty() ? !port.info.ip.empty() : node.device == port.info.device);
        })) {
      paths[node.access].push_back(node.path);
    }
  }
  if (paths.contains(Access::kRootOnly)) {
    findings.push_back(
        {.code = "device_permissions",
         .severity = Severity::kWarning,
         .subject = whole_host(host.name),
         .summary = fmt::format("Ordinary users cannot open {}, so their jobs fail or use TCP.",
                                fmt::join(paths[Access::kRootOnly], ", ")),
         .action = "Restore mode 0666, and look for the udev rule that changed it."});
  }
  if (paths.contains(Access::kMissing)) {
    findings.push_back(
        {.code = "device_node_missing",
         .subject = whole_host(host.name),
         .summary = fmt::format("There is no {}.", fmt::join(paths[Access::kMissing], ", ")),
         .action = "If jobs need it, load ib_uverbs and rdma_ucm, or pass it to the container."});
  }
}

void audit_shared_addresses(const HostStatus& host, std::vector<Finding>& findings) {
  std::vector<std::string> sharers;
  for (const PortStatus& port : host.ports) {
    if (shares_address(host, port.info)) {
      sharers.push_back(port.info.key());
    }
  }
  if (!sharers.empty()) {
    findings.push_back(
        {.code = "address_shared",
         .severity = Severity::kWarning,
         .subject = whole_host(host.name),
         .summary = fmt::format("{} have the same address, as in a bond across adapters, and so "
                                "are not probed.",
                                fmt::join(sharers, " and ")),
         .action = "For RDMA, bond only the ports of one adapter. If jobs do not use these, "
                   "exclude them."});
  }
}

void audit_bus(const HostStatus& host, std::span<const host::BareAdapter> adapters,
               std::vector<Finding>& findings) {
  if (adapters.empty() || host.booting) {
    return;
  }
  Finding& finding = findings.emplace_back(Finding{
      .code = "adapter_without_device",
      .severity = Severity::kWarning,
      .subject = whole_host(host.name),
      .summary = fmt::format("{} has {} on the PCI bus with no RDMA device.", host.name,
                             count_of(adapters.size(), "adapter")),
      .action = "Search the kernel's log for the PCI address, and load the driver's RDMA module, "
                "such as mlx5_ib."});
  for (const host::BareAdapter& adapter : adapters) {
    finding.evidence.push_back(
        fmt::format("The adapter at {} has {}.", adapter.address,
                    adapter.driver.empty() ? "no driver" : "the driver " + adapter.driver));
  }
}

}  // namespace

bool shares_address(const HostStatus& host, const PortInfo& port) {
  const auto has_it = [&](const PortStatus& other) {
    return other.info.in_service() && !other.info.infiniband &&
           other.info.address.gid == port.address.gid;
  };
  return port.in_service() && port.address.gid != Gid{} &&
         std::ranges::count_if(host.ports, has_it) > 1;
}

std::vector<Finding> audit_host(const HostStatus& host, const HostFacts& facts) {
  std::vector<Finding> findings;
  for (const PortStatus& port : host.ports) {
    if (is_working(port)) {
      audit_bond(host.name, port.info, findings);  // first, as the cause of a low rate
    }
  }
  std::vector<Expectation> expectations = facts.expectations;
  for (Expectation& expected : expectations) {
    expected.ports =
        std::max<int>(expected.ports - std::ssize(facts.surroundings.lent_functions), 0);
  }
  audit_rates(host, expectations, findings);
  audit_slots(host, facts, findings);
  audit_roce(host, facts, findings);
  audit_gpu_memory(host, facts, findings);
  for (const PortStatus& port : host.ports) {
    if (is_working(port)) {
      audit_addressing(host.name, port.info, findings);
    }
  }
  audit_shared_addresses(host, findings);
  audit_device_nodes(host, facts.surroundings.device_nodes, findings);
  audit_bus(host, facts.surroundings.bare_adapters, findings);
  if (const std::vector<std::string>& lent = facts.surroundings.lent_functions; !lent.empty()) {
    findings.push_back(
        {.code = "adapter_in_container",
         .subject = whole_host(host.name),
         .summary = fmt::format("Not probed, while a container has it: the adapter at {}.",
                                fmt::join(lent, " and that at ")),
         .action = "Nothing, or run `ibmedic check` in that container."});
  }
  return findings;
}

std::vector<Finding> audit_limits(const std::string& host, std::optional<std::uint64_t> memlock,
                                  std::optional<std::uint64_t> free_shared_memory) {
  std::vector<Finding> findings;
  if (memlock && *memlock < kLeastMemlock) {
    findings.push_back(
        {.code = "memlock_low",
         .severity = Severity::kWarning,
         .subject = whole_host(host),
         .summary =
             fmt::format("This user may lock only {} of memory, which is too little for a job.",
                         format_bytes(*memlock)),
         .action = "Set memlock to unlimited: LimitMEMLOCK=infinity for slurmd and other services, "
                   "limits.conf for logins."});
  }
  if (free_shared_memory && *free_shared_memory < kLeastSharedMemory) {
    findings.push_back(
        {.code = "shared_memory_low",
         .severity = Severity::kWarning,
         .subject = whole_host(host),
         .summary = fmt::format("/dev/shm has only {} free, which is too little for a job.",
                                format_bytes(*free_shared_memory)),
         .action = "Remove what earlier jobs left in /dev/shm, or mount it larger."});
  }
  return findings;
}

}  // namespace ibmedic::audit
