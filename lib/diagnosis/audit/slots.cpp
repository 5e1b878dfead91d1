// Where an adapter sits: its PCIe links, ACS, the IOMMU and its NUMA node.

#include <fmt/format.h>

#include <algorithm>

#include "lib/diagnosis/audit/audit.hpp"
#include "lib/host/traits.hpp"

namespace ibmedic::audit {
namespace {

using host::PcieLink;
using host::PcieRate;

// QDR and slower spend a fifth of their rate on the line code.
double payload_gbps(const PortInfo& port) {
  const std::string link = trait::of(port, trait::kLink);
  const bool old = link.ends_with("X") || link.ends_with("SDR") || link.ends_with("DDR") ||
                   link.ends_with("QDR");
  return old ? 0.8 * port.gbps : port.gbps;
}

PcieRate possible_on(const PcieLink& link) {
  const PcieRate& upper = link.upper_most.known() ? link.upper_most : link.lower_most;
  return {std::min(link.lower_most.gigatransfers, upper.gigatransfers),
          std::min(link.lower_most.lanes, upper.lanes)};
}

void audit_links(const Subject& adapter, std::span<const PcieLink> links, double port_gbps,
                 std::vector<Finding>& findings) {
  if (links.empty()) {
    return;
  }
  // Some cards are narrower than their port by design, such as each half of a Socket Direct card.
  const double needed = std::min(port_gbps, links[0].lower_most.gbps());
  Finding degraded{.code = "pcie_degraded",
                   .subject = adapter,
                   .action = "Reseat the card and its riser, and check the slot's BIOS settings."};
  const PcieLink* narrowest = nullptr;  // of those that run as fast as they can
  for (const PcieLink& link : links) {
    const PcieRate possible = possible_on(link);
    const bool throttles = link.now.gbps() < needed;
    const bool lost_lanes = link.now.lanes < possible.lanes;
    if (lost_lanes || link.now.gigatransfers < possible.gigatransfers) {
      const std::string fact =
          fmt::format("{} runs at {} and could run at {}{}.",
                      &link == links.data() ? "The adapter's PCIe link"
                                            : "The PCIe link above its switch " + link.address,
                      link.now.text(), possible.text(),
                      throttles ? fmt::format(", so it carries {:.0f} of the port's {:g} Gb/s",
                                              link.now.gbps(), port_gbps)
                                : "");
      if (degraded.summary.empty()) {
        degraded.summary = fact;
      } else {
        degraded.evidence.push_back(fact);
      }
      degraded.severity = throttles || lost_lanes ? Severity::kWarning : degraded.severity;
    } else if (throttles && !link.above_gpu &&
               (narrowest == nullptr || link.now.gbps() < narrowest->now.gbps())) {
      narrowest = &link;
    }
  }
  if (!degraded.summary.empty()) {
    findings.push_back(std::move(degraded));
  }
  if (narrowest != nullptr) {
    findings.push_back(
        {.code = "pcie_limited",
         .severity = Severity::kWarning,
         .subject = adapter,
         .summary = fmt::format(
             "{} allows {}, which carries {:.0f} of the port's {:g} Gb/s; the adapter can do {}.",
             narrowest == links.data() ? "The PCIe slot" : "A PCIe link above the adapter",
             narrowest->now.text(), narrowest->now.gbps(), port_gbps, links[0].lower_most.text()),
         .action = "Move the card to a faster slot. If the host is built so, lower the severity of "
                   "pcie_limited in the configuration."});
  }
}

}  // namespace

void audit_slots(const HostStatus& host, const HostFacts& facts, std::vector<Finding>& findings) {
  for (const auto& [device, adapter] : facts.adapters) {
    // A second port is often for failover, so the faster one sets the need.
    std::optional<double> port_gbps;
    for (const PortStatus& port : host.ports) {
      if (port.info.device == device && is_working(port)) {
        port_gbps = std::max(port_gbps.value_or(0), payload_gbps(port.info));
      }
    }
    if (!port_gbps) {
      continue;
    }
    const Subject subject = host_subject({.host = host.name, .device = device});
    const host::PciSlot& slot = adapter.slot;
    audit_links(subject, slot.links, *port_gbps, findings);
    if (!slot.redirecting_bridges.empty()) {
      findings.push_back(
          {.code = "acs_enabled",
           .severity = Severity::kWarning,
           .subject = subject,
           .summary = fmt::format("ACS on {} sends the adapter's traffic with its GPU round by "
                                  "the CPU.",
                                  fmt::join(slot.redirecting_bridges, " and ")),
           .action = "Unless the host runs virtual machines, turn ACS off in the BIOS."});
    }
    if (slot.iommu == "translated") {
      findings.push_back(
          {.code = "iommu_enabled",
           .subject = subject,
           .summary = "The IOMMU translates the adapter's transfers, which can slow them.",
           .action = "If bandwidth is low, or transfers from GPUs end in status 4, boot with "
                     "iommu=pt."});
    }
    if (slot.numa_node == -1 && facts.surroundings.several_numa_nodes) {
      findings.push_back(
          {.code = "numa_unknown",
           .subject = subject,
           .summary = "The adapter's NUMA node is unknown, so jobs cannot choose the near one.",
           .action = "Update the BIOS or, in a virtual machine, describe the host's topology."});
    }
  }
}

}  // namespace ibmedic::audit
