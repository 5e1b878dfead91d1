// How many ports there are and how fast they run, against the configuration or against each other.

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.hpp"
#include "lib/diagnosis/audit/audit.hpp"
#include "lib/diagnosis/host_findings.hpp"
#include "lib/host/traits.hpp"

namespace ibmedic::audit {
namespace {

using trait::alike;

// A rate that cannot be read is no evidence of a slow link.
bool fast_enough(const PortInfo& port, const Expectation& expected) {
  return port.gbps == 0 || port.gbps >= expected.gbps;
}

void add_once(Finding finding, std::vector<Finding>& findings) {
  if (!has_alike(findings, finding)) {
    findings.push_back(std::move(finding));
  }
}

Finding ports_missing(const HostStatus& host, const Expectation& expected, std::ptrdiff_t present) {
  Finding finding{
      .code = "ports_missing",
      .severity = Severity::kCritical,
      .subject = whole_host(host.name),
      .summary = fmt::format(
          "{} has {} of the {}{}{} that the configuration expects.", host.name, present,
          count_of(expected.ports, "port"),
          expected.gbps > 0 ? fmt::format(" of {:g} Gb/s", expected.gbps) : std::string(),
          expected.devices.empty() ? "" : fmt::format(" on {}", fmt::join(expected.devices, ", "))),
      .action = "Check the cables of the ports that are down, and count the adapters with lspci."};
  std::ptrdiff_t unmanaged = 0;
  for (const PortStatus& port : host.ports) {
    if (expected.covers(port.info) && (!port.in_use || (port.auxiliary && !is_working(port)))) {
      unmanaged += port.info.awaits_manager();
      finding.evidence.push_back(fmt::format("{} {}.", describe(end_of(host.name, port.info)),
                                             port.info.active() ? "has no IP address"
                                             : port.info.awaits_manager()
                                                 ? "waits for a subnet manager"
                                                 : "is down"));
    }
  }
  if (present + unmanaged >= expected.ports) {
    finding.action = "Check that a subnet manager runs and reaches these ports. The cables work.";
    blame_fabric_too(finding);
  }
  return finding;
}

void hold_to(const HostStatus& host, const Expectation& expected, std::vector<Finding>& findings) {
  std::vector<const PortInfo*> fast;
  std::vector<const PortInfo*> slow;
  std::ptrdiff_t down = 0;  // each of these has a critical finding of its own
  for (const PortStatus& port : host.ports) {
    if (!expected.covers(port.info)) {
      continue;
    }
    if (is_working(port)) {
      (fast_enough(port.info, expected) ? fast : slow).push_back(&port.info);
    } else {
      down += port.in_use && !port.auxiliary;
    }
  }
  const std::ptrdiff_t counted = std::ssize(fast) + down;
  if (expected.ports > 0 && counted >= expected.ports) {
    return;
  }
  // A management port of another make must not pass for a rail that runs slow.
  std::erase_if(slow, [&](const PortInfo* port) {
    return expected.ports > 0 && !fast.empty() &&
           std::ranges::none_of(fast, [&](const PortInfo* other) { return alike(*port, *other); });
  });
  for (const PortInfo* port : slow) {
    add_once(slow_link(host.name, *port,
                       fmt::format("the configuration expects {:g} Gb/s", expected.gbps)),
             findings);
  }
  const std::ptrdiff_t present = counted + std::ssize(slow);
  // Where nothing is up, judge_host says why.
  const bool any_up = std::ranges::any_of(host.ports, &PortInfo::active, &PortStatus::info);
  if (present < expected.ports && any_up && !host.booting) {
    Finding missing = ports_missing(host, expected, present);
    // Blocks for different devices may each be short.
    if (const auto other = std::ranges::find(findings, missing.code, &Finding::code);
        other != findings.end() && !expected.devices.empty()) {
      other->evidence.push_back(missing.summary);
    }
    add_once(std::move(missing), findings);
  }
}

// A mix of rates may be by design, so only a clear majority counts.
void hold_to_siblings(const HostStatus& host, const PortInfo& port,
                      std::vector<Finding>& findings) {
  std::map<double, std::size_t> rates;
  std::size_t siblings = 0;
  for (const PortStatus& other : host.ports) {
    if (is_working(other) && &other.info != &port && alike(port, other.info)) {
      ++rates[other.info.gbps];
      ++siblings;
    }
  }
  for (const auto& [gbps, count] : rates) {
    if (port.gbps > 0 && gbps > port.gbps && count >= 2 && 4 * count >= 3 * siblings) {
      add_once(slow_link(host.name, port,
                         fmt::format("{} like ports of the host run at {:g} Gb/s", count, gbps)),
               findings);
    }
  }
}

}  // namespace

Finding slow_link(const std::string& host, const PortInfo& port, const std::string& than) {
  const LinkEnd end = end_of(host, port);
  const std::string link = trait::of(port, trait::kLink);
  return {.code = "link_degraded",
          .severity = Severity::kWarning,
          .subject = own_link(end),
          .summary = fmt::format("{} runs at {:g} Gb/s{}, and {}.", describe(end), port.gbps,
                                 link.empty() ? "" : " (" + link + ")", than),
          .action =
              "Reseat the cable at both ends; if the rate stays, check the switch port's "
              "settings, then replace the cable."};
}

void audit_rates(const HostStatus& host, std::span<const Expectation> expectations,
                 std::vector<Finding>& findings) {
  for (const Expectation& expected : expectations) {
    hold_to(host, expected, findings);
  }
  for (const PortStatus& port : host.ports) {
    // The site's word on rates replaces guesses.
    if (!is_working(port) || std::ranges::any_of(expectations, [&](const Expectation& one) {
          return one.gbps > 0 && one.covers(port.info);
        })) {
      continue;
    }
    if (port.info.traits.get().contains(trait::kBoard)) {
      hold_to_siblings(host, port.info, findings);
    }
    // Only the planes of an XDR port have one lane by design.
    if (const std::string link = trait::of(port.info, trait::kLink);
        link.starts_with("1X") && !link.ends_with("XDR")) {
      add_once(slow_link(host.name, port.info, "so uses only one lane of its cable"), findings);
    }
  }
}

int ports_expected(std::span<const Expectation> expectations) {
  return expectations.empty() ? 0 : std::ranges::max(expectations, {}, &Expectation::ports).ports;
}

Readiness readiness_of(std::span<const PortInfo> ports, std::span<const Expectation> expectations,
                       bool needs_port) {
  const auto is_met = [&](const Expectation& expected) {
    return std::ranges::count_if(ports, [&](const PortInfo& port) {
             return port.in_service() && expected.covers(port) && fast_enough(port, expected);
           }) >= expected.ports;
  };
  if ((needs_port && !is_met({.ports = 1})) || !std::ranges::all_of(expectations, is_met)) {
    return Readiness::kNotReady;
  }
  if (ports_expected(expectations) > 0) {
    return Readiness::kReady;
  }
  if (std::ranges::any_of(ports, [](const PortInfo& port) {
        return port.awaits_manager() || port.physical_state == "PortConfigurationTraining";
      })) {
    return Readiness::kTraining;
  }
  const bool mixed = is_met({.ports = 1}) && !std::ranges::all_of(ports, &PortInfo::in_service);
  return mixed ? Readiness::kMayGrow : Readiness::kReady;
}

}  // namespace ibmedic::audit
