#include "lib/diagnosis/listings_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "lib/base/error.hpp"
#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/audit/audit.hpp"
#include "lib/diagnosis/detect/link/totals.hpp"
#include "lib/diagnosis/host_findings.hpp"
#include "lib/diagnosis/sweep/checks.hpp"
#include "lib/host/traits.hpp"

namespace ibmedic::diagnosis {
namespace {

using fabric::ListedPort;
using fabric::Listings;

constexpr std::size_t kTogether = 3;

PortStatus status_of(const ListedPort& listed) {
  static const std::map<std::string, PortState> kStates = {{"down", PortState::kDown},
                                                           {"init", PortState::kInit},
                                                           {"armed", PortState::kArmed},
                                                           {"active", PortState::kActive}};
  PortInfo info{.device = listed.device,
                .number = listed.number,
                .infiniband = listed.infiniband,
                .state = kStates.at(listed.state),
                .physical_state = listed.physical_state,
                .gbps = listed.gbps};
  if (!info.physical_state.empty()) {
    info.physical_state[0] = static_cast<char>(info.physical_state[0] - 'a' + 'A');
  }
  // So a virtual function shows that no subnet manager has set it up.
  if (info.infiniband && info.state == PortState::kDown && listed.physical_state == "linkup") {
    info.state = PortState::kInit;
  }
  Traits traits = {{trait::kLink, listed.link}, {trait::kBoard, listed.model}};
  std::erase_if(traits, [](const auto& one) { return one.second.empty(); });
  info.traits = std::move(traits);
  return {.info = info, .in_use = info.active() || (listed.infiniband && listed.has_lid)};
}

std::vector<std::string> names_of(const Listings::Speaker& speaker) {
  try {
    return speaker.hosts.empty() ? std::vector<std::string>{""} : expand_hostlist(speaker.hosts);
  } catch (const Error&) {
    return {""};
  }
}

// A port that is listed again is its host's later state or, with no label, another host's port.
std::vector<HostStatus> hosts_of(const Listings& listings) {
  constexpr std::size_t kMostOfAHost = 256;
  std::vector<HostStatus> hosts;
  std::map<std::string, std::size_t> by_name;
  std::size_t count = 0;
  for (const Listings::Speaker& speaker : listings.speakers()) {
    by_name.erase("");
    for (const std::string& name :
         speaker.ports.empty() ? std::vector<std::string>() : names_of(speaker)) {
      for (const ListedPort& listed : speaker.ports) {
        if (++count > Listings::kMostPorts) {
          throw Error(
              fmt::format("over {} ports are listed; give them in parts", Listings::kMostPorts));
        }
        if (listed.state.empty()) {
          continue;
        }
        PortStatus port = status_of(listed);
        std::size_t& index = by_name.try_emplace(name, hosts.size()).first->second;
        if (index < hosts.size()) {
          std::vector<PortStatus>& ports = hosts[index].ports;
          const auto same = std::ranges::find_if(ports, [&](const PortStatus& one) {
            return !listed.device.empty() && one.info.key() == port.info.key();
          });
          if (same != ports.end() && !name.empty()) {
            port.in_use = port.in_use || same->in_use;
            ports.erase(same);
          } else if (same != ports.end() || ports.size() >= kMostOfAHost) {
            index = hosts.size();
          }
        }
        if (index == hosts.size()) {
          hosts.push_back({.name = name, .needs_fabric = true});
        }
        hosts[index].ports.push_back(std::move(port));
      }
    }
  }
  return hosts;
}

// What most hosts have in a port of this name and make, each host should have.
void hold_to_fellows(std::vector<HostStatus>& hosts) {
  std::map<std::string, std::vector<std::pair<HostStatus*, PortStatus*>>> alike;
  for (HostStatus& host : hosts) {
    for (PortStatus& port : host.ports) {
      alike[port.info.key() + trait::of(port.info, trait::kBoard)].emplace_back(&host, &port);
    }
  }
  for (const auto& [key, ports] : alike) {
    std::map<double, std::size_t> rates;
    std::size_t active = 0;
    for (const auto& [host, port] : ports) {
      active += port->info.active() ? 1 : 0;
      rates[port->info.gbps] += port->info.active() ? 1 : 0;
    }
    const auto is_most = [&](std::size_t count) {
      return count >= 2 && 4 * count >= 3 * (ports.size() - 1);
    };
    const auto usual =
        std::ranges::max_element(rates, {}, [](const auto& one) { return one.second; });
    for (const auto& [host, port] : ports) {
      if (!port->in_use && is_most(active) && !port->info.device.empty()) {
        port->in_use = port->expected = true;
      }
      if (port->info.active() && is_most(usual->second) && port->info.gbps > 0 &&
          port->info.gbps < usual->first) {
        host->findings.push_back(
            audit::slow_link(host->name, port->info,
                             fmt::format("that port of {} runs at {:g} Gb/s",
                                         count_of(usual->second, "other host"), usual->first)));
      }
    }
  }
}

std::vector<Finding> judge_listed_host(HostStatus& host) {
  const bool any_active = std::ranges::any_of(host.ports, &PortInfo::active, &PortStatus::info);
  for (PortStatus& port : host.ports) {
    port.in_use = port.in_use || (!any_active && port.info.awaits_manager());
  }
  for (std::vector<Finding> more :
       {audit::audit_host(host, {}), audit::audit_idle_cards(host, {})}) {
    std::erase_if(more, [&](const Finding& one) {
      return has_alike(host.findings, one) ||
             std::ranges::any_of(host.ports, [&](const PortStatus& port) {
               return one.code == "port_down" && one.subject.device == port.info.device &&
                      (port.in_use || !any_active);  // which judge_host tells
             });
    });
    std::ranges::move(more, std::back_inserter(host.findings));
  }
  std::vector<Finding> findings = judge_host(host);
  for (Finding& finding : findings) {
    const auto port = std::ranges::find_if(host.ports, [&](const PortStatus& one) {
      return one.info.device == finding.subject.device && one.info.number == finding.subject.port;
    });
    if (finding.code != "port_down" || port == host.ports.end()) {
      continue;
    }
    // A listing may be of one adapter, and that a spare one.
    if (!port->in_use && !port->info.awaits_manager()) {
      finding.severity = Severity::kWarning;
    }
    if (port->expected) {
      finding.evidence = {"Most of the listed hosts have this port in service."};
    }
    if (port->info.awaits_manager()) {
      finding.code = "no_subnet_manager";
    }
    if (port->info.device.empty() && host.name.empty()) {
      finding.subject = {.kind = Subject::Kind::kJob};
      finding.summary = "A port" + finding.summary.substr(finding.summary.find(
                                       port->info.awaits_manager() ? " has " : " is "));
    }
  }
  return findings;
}

// Ports that wait for a subnet manager are one fault, and it is not their hosts'.
void fold_unmanaged(std::vector<Finding>& findings) {
  Finding folded{.code = "no_subnet_manager",
                 .action =
                     "Start the subnet manager, or find why it does not reach them (`sminfo`). "
                     "The cables work."};
  std::erase_if(findings, [&](const Finding& one) {
    if (one.code == folded.code) {
      folded.severity = std::max(folded.severity, one.severity);
      folded.evidence.push_back(one.summary);
    }
    return one.code == folded.code;
  });
  if (const std::size_t count = folded.evidence.size(); count > 0) {
    folded.summary =
        count == 1
            ? folded.evidence[0]
            : fmt::format("{} ports have a link, but no subnet manager has made them active.",
                          count);
    folded.evidence = count == 1 ? std::vector<std::string>() : fabric::abridged(folded.evidence);
    findings.push_back(std::move(folded));
  }
}

void doubt_shared_faults(std::vector<Finding>& findings) {
  std::set<std::string> hosts;
  for (const Finding& finding : findings) {
    hosts.insert(convicted_host(finding));
  }
  hosts.erase("");
  for (Finding& finding : findings) {
    if (hosts.size() >= kTogether && !convicted_host(finding).empty()) {
      blame_fabric_too(finding);
    }
  }
}

std::size_t judge_counters(const Listings& listings, std::vector<Finding>& findings) {
  std::map<LinkEnd, std::pair<const fabric::ListedCounters*, const fabric::ListedCounters*>> ports;
  for (const Listings::Speaker& speaker : listings.speakers()) {
    for (const fabric::ListedCounters& listed : speaker.counters) {
      auto& [first, last] = ports.try_emplace(listed.end, &listed, &listed).first->second;
      last = listed.totals.wide == first->totals.wide ? &listed : last;
    }
  }
  std::map<Subject, Finding> cables;
  for (const auto& [end, readings] : ports) {
    const auto [first, last] = readings;
    std::optional<Finding> finding =
        judge_totals(end, last->totals, first == last ? nullptr : &first->totals);
    if (!finding) {
      continue;
    }
    std::vector<LinkEnd>& ends = finding->subject.ends;
    if (last->far_end) {
      ends.push_back(*last->far_end);
    }
    std::ranges::sort(ends, {}, [](const LinkEnd& one) {
      return std::tuple(one.host.empty(), one.name, one.port);
    });
    if (const auto [cable, is_new] = cables.try_emplace(finding->subject, *finding); !is_new) {
      cable->second.severity = std::max(cable->second.severity, finding->severity);
      cable->second.evidence.push_back(finding->summary);
    }
  }
  for (auto& [cable, finding] : cables) {
    findings.push_back(std::move(finding));
  }
  return ports.size();
}

}  // namespace

Report report_listings(const Listings& listings) {
  if (listings.overflowed()) {
    throw Error(fmt::format("over {} ports are listed; give them in parts", Listings::kMostPorts));
  }
  Report report{.has_evidence = listings.has_evidence()};
  std::vector<HostStatus> hosts = hosts_of(listings);
  hold_to_fellows(hosts);
  std::size_t ports = 0;
  for (HostStatus& host : hosts) {
    std::ranges::move(judge_listed_host(host), std::back_inserter(report.findings));
    ports += host.ports.size();
  }
  fold_unmanaged(report.findings);
  doubt_shared_faults(report.findings);
  const std::size_t counted = judge_counters(listings, report.findings);
  report.scope = ports > 0     ? "the states of " + count_of(ports, "listed port")
                 : counted > 0 ? "the error counters of " + count_of(counted, "port")
                               : "ibqueryerrors lists no port with errors";
  return report;
}

}  // namespace ibmedic::diagnosis
