#include "lib/diagnosis/host_findings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lib/report/words.hpp"

namespace ibmedic {
namespace {

bool tells_of_bare_adapter(const Finding& finding) {
  return finding.code == "adapter_without_device";
}

// An adapter that is still on the bus explains a device that has gone, and is no second fault.
void add_bare_adapters(const HostStatus& host, Finding& finding) {
  for (const Finding& bare : host.findings) {
    if (tells_of_bare_adapter(bare)) {
      finding.evidence.insert(finding.evidence.end(), bare.evidence.begin(), bare.evidence.end());
      finding.action = bare.action;
    }
  }
}

Finding no_device(const HostStatus& host) {
  Finding finding{
      .code = "no_rdma_device",
      .severity = Severity::kCritical,
      .subject = {.kind = Subject::Kind::kHost, .host = host.name},
      .summary =
          fmt::format("{} has no RDMA device{}.", host.name, host.ports.empty() ? "" : " any more"),
      .action = "Look for the adapter with lspci, and for its driver in the kernel's log."};
  add_bare_adapters(host, finding);
  if (host.ports.empty() && !host.needs_fabric) {
    // As a rule it was built so. Its summary is that of its like, with which it is folded.
    finding.severity = finding.evidence.empty() ? Severity::kInfo : Severity::kWarning;
    finding.summary = "The host has no RDMA device, and has never used one.";
  }
  return finding;
}

void judge_active_port(const std::string& host, const PortStatus& port,
                       std::vector<Finding>& findings) {
  const PortInfo& info = port.info;
  const LinkEnd end = end_of(host, info);
  if (!info.unusable.empty() && port.in_use) {
    findings.push_back(
        {.code = "port_unusable",
         .severity = Severity::kWarning,
         .subject = host_subject(end),
         .summary = fmt::format("{} is up, but {}.", describe(end), info.unusable),
         .action = "Compare its partitions and GID table with a host that works, and with the "
                   "[probes] settings."});
  }
  if (!info.unsupported.empty()) {
    findings.push_back({.code = "probe_skipped",
                        .subject = host_subject(end),
                        .summary = fmt::format("Peers are not probed: {}.", info.unsupported),
                        .action = "Test this adapter with its vendor's tools."});
  }
  if (!info.saturated_counters.empty()) {
    findings.push_back(
        {.code = "counter_saturated",
         .subject = host_subject(end),
         .summary = fmt::format("The counter {}, so new errors do not show there.",
                                fmt::join(info.saturated_counters, " and ")),
         .action =
             "Reset the port's counters with perfquery -R, if no other tool needs the totals."});
  }
}

// Ports that were never in use. One that polls may have no cable, but one in INIT has.
void judge_unused_ports(const HostStatus& host, std::vector<Finding>& findings) {
  const auto counts = [](const PortStatus& port) { return port.in_use || port.info.active(); };
  const PortStatus& furthest = *std::ranges::max_element(host.ports, {}, [](const auto& port) {
    return std::pair(port.info.active() ? PortState::kDown : port.info.state, port.info.infiniband);
  });
  const bool no_infiniband = std::ranges::none_of(
      host.ports, [&](const PortStatus& port) { return counts(port) && port.info.infiniband; });
  const bool unmanaged =
      no_infiniband && furthest.info.infiniband && furthest.info.awaits_manager();
  if (unmanaged || std::ranges::none_of(host.ports, counts)) {
    // Nothing tells which port should be up, so the one that came furthest stands for them all.
    Finding& finding = findings.emplace_back(port_down(host.name, furthest));
    if (!unmanaged && !host.needs_fabric) {
      finding.severity = Severity::kInfo;
      finding.summary = "No port of the host has a link, and none has ever been in use.";
    }
    return;
  }
  for (const PortStatus& port : host.ports) {
    if (!port.in_use && port.info.infiniband && port.info.awaits_manager()) {
      findings.push_back(port_down(host.name, port));
      findings.back().severity = Severity::kWarning;
    }
  }
}

}  // namespace

std::vector<Finding> judge_host(const HostStatus& host) {
  const auto& ports = host.ports;
  if (std::ranges::all_of(ports, &PortStatus::missing)) {
    const bool expected_later = host.booting && std::ranges::none_of(ports, &PortStatus::in_use);
    return expected_later ? std::vector<Finding>{} : std::vector{no_device(host)};
  }
  std::vector<Finding> findings = host.findings;
  if (std::ranges::any_of(ports, &PortStatus::missing)) {
    std::erase_if(findings, tells_of_bare_adapter);
  }
  // Such as a management adapter that does not open, on a node that was built without a fabric.
  if (!host.needs_fabric && std::ranges::none_of(ports, &PortStatus::in_use)) {
    for (Finding& finding : findings) {
      finding.severity = std::min(finding.severity, Severity::kWarning);
    }
  }
  if (!host.booting) {
    judge_unused_ports(host, findings);
  }
  for (const PortStatus& port : ports) {
    if (port.info.active()) {
      judge_active_port(host.name, port, findings);
    } else if (port.in_use) {
      findings.push_back(port_down(host.name, port));
      if (port.missing) {
        add_bare_adapters(host, findings.back());
      }
    }
  }
  for (Finding& finding : findings) {
    weigh_by_port(host, finding);
  }
  return findings;
}

Finding port_down(const std::string& host, const PortStatus& port) {
  const PortInfo& info = port.info;
  const LinkEnd end = end_of(host, info);
  Finding finding{
      .code = "port_down", .severity = Severity::kCritical, .subject = host_subject(end)};
  const auto explain = [&](std::string_view state, const char* action) {
    finding.summary = fmt::format("{} {}.", describe(end), state);
    finding.action = action;
  };
  if (port.missing) {
    explain("was in use, and its adapter is gone",
            "Look for the adapter with lspci. If it was removed on purpose, run `ibmedic forget` "
            "with the host's name.");
  } else if (info.state != PortState::kDown) {
    explain("has a link, but no subnet manager has made it active",
            "Check that a subnet manager runs and reaches this port. The cable works.");
    blame_fabric_too(finding);
  } else if (info.physical_state == "Polling") {
    explain("is down: it is polling, and hears nothing from the other end",
            "Check that the cable is seated at both ends, and that the switch port is on.");
  } else if (info.infiniband && info.physical_state == "Disabled") {
    explain("is down: it has been disabled", "Enable it with ibportstate, or reset the adapter.");
  } else {
    explain("is down", info.infiniband
                           ? "Check the cable and the switch port."
                           : "Check that its interface is up, then the cable and the switch port.");
  }
  if (port.expected) {
    finding.evidence.emplace_back(
        "Most hosts of its make have this port in service. If this one is unused on purpose, run "
        "`ibmedic forget` with the host's name.");
  }
  return finding;
}

bool is_auxiliary(const HostStatus& host, const Subject& subject) {
  const Subject own = on_host(subject);
  const auto is_named = [&](const PortStatus& port) {
    return port.info.device == own.device && (own.port == 0 || port.info.number == own.port);
  };
  return own.host == host.name && std::ranges::any_of(host.ports, is_named) &&
         std::ranges::all_of(host.ports,
                             [&](const auto& port) { return port.auxiliary || !is_named(port); });
}

void weigh_by_port(const HostStatus& host, Finding& finding) {
  if (finding.severity == Severity::kCritical && is_auxiliary(host, finding.subject)) {
    finding.severity = Severity::kWarning;
    finding.evidence.emplace_back(kAuxiliaryPortNote);
  }
}

void blame_fabric_too(Finding& finding) {
  finding.alternatives = {Subject{}};
  finding.cut_off_hosts = {finding.subject.own_host()};
}

bool concerns(const Finding& finding, const std::string& host) {
  return finding.subject.own_host() == host || std::ranges::count(finding.cut_off_hosts, host) > 0;
}

bool has_alike(std::span<const Finding> findings, const Finding& finding) {
  return std::ranges::any_of(findings, [&](const Finding& other) {
    return other.code == finding.code && other.subject == finding.subject;
  });
}

}  // namespace ibmedic
