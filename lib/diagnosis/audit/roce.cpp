// What breaks RoCE most often: PFC, ECN, ARP and the routes of several rails.

#include <fmt/format.h>

#include <algorithm>

#include "lib/diagnosis/audit/audit.hpp"

namespace ibmedic::audit {
namespace {

bool serves_jobs(const PortStatus& port) {
  return is_working(port) && !port.info.infiniband && !port.auxiliary;
}

void warn(const HostStatus& host, const PortInfo& port, const char* code, std::string summary,
          std::string action, std::vector<Finding>& findings) {
  findings.push_back({.code = code,
                      .severity = Severity::kWarning,
                      .subject = host_subject(end_of(host.name, port)),
                      .summary = std::move(summary),
                      .action = std::move(action)});
}

void audit_qos(const HostStatus& host, const PortInfo& port, const host::Qos& qos,
               const HostFacts& facts, std::vector<Finding>& findings) {
  // Jobs may set a class of their own, so with none configured, any lossless priority may be
  // theirs.
  const std::uint8_t traffic_class = qos.traffic_class.value_or(facts.traffic_class);
  const host::Priorities lossless = qos.dcb ? qos.dcb->pfc : host::Priorities();
  host::Priorities used = lossless;
  if (traffic_class != 0 || facts.service_level != 0) {
    const bool by_dscp = !qos.dcb || qos.dcb->trusts_dscp;
    const std::uint8_t dscp = traffic_class / 4;
    const std::size_t priority = !by_dscp  ? facts.service_level % used.size()
                                 : qos.dcb ? qos.dcb->priorities.at(dscp)
                                           : dscp / 8;
    used.reset().set(priority);
    if (lossless.any() && !lossless[priority]) {
      warn(host, port, "pfc_missing",
           fmt::format(
               "The jobs' {} is on priority {}, and PFC is only on {}.",
               by_dscp
                   ? fmt::format("traffic class {}", traffic_class)
                   : fmt::format("service level {}, which counts as the port does not trust DSCP,",
                                 facts.service_level),
               priority, host::describe(lossless)),
           "Have the port trust DSCP and map the class to a priority with PFC, as the switches do.",
           findings);
    }
  }
  if (const host::Priorities lacking =
          qos.without_ecn.all() ? qos.without_ecn : qos.without_ecn & used;
      lacking.any()) {
    warn(host, port, "ecn_off",
         fmt::format("ECN is off on {}, so congestion ends in pauses or loss.",
                     lacking.all() ? "every priority" : "priority " + host::describe(lacking)),
         "Write 1 to its interface's ecn/roce_np/enable and ecn/roce_rp/enable for the jobs' "
         "priority.",
         findings);
  }
}

void audit_arp(const HostStatus& host, std::vector<Finding>& findings) {
  std::vector<std::string> keys;
  for (const PortStatus& port : host.ports) {
    // No setting of ARP helps ports that have one address, which is a finding of its own.
    const auto shares_subnet = [&](const PortStatus& other) {
      return serves_jobs(other) && other.info.subnet == port.info.subnet &&
             other.info.interface != port.info.interface && other.info.ip != port.info.ip;
    };
    if (serves_jobs(port) && port.info.answers_any_arp && !port.info.subnet.empty() &&
        std::ranges::any_of(host.ports, shares_subnet)) {
      keys.push_back(port.info.key());
    }
  }
  if (!keys.empty()) {
    findings.push_back(
        {.code = "arp_shared",
         .severity = Severity::kWarning,
         .subject = whole_host(host.name),
         .summary = fmt::format("Ports share a subnet, and ARP for the others is answered by {}, "
                                "so packets may come to the wrong one.",
                                fmt::join(keys, " and ")),
         .action = "Set net.ipv4.conf.all.arp_ignore=1 and arp_announce=2, and route by the source "
                   "address."});
  }
}

void audit_route(const HostStatus& host, const PortInfo& port, const StrayRoute& route,
                 std::vector<Finding>& findings) {
  const auto other = std::ranges::find_if(host.ports, [&](const PortStatus& one) {
    return serves_jobs(one) && one.info.interface == route.interface &&
           one.info.interface != port.interface;
  });
  if (other != host.ports.end()) {
    warn(host, port, "route_by_other_rail",
         fmt::format("The route from {} to {} leaves by {}, and {} has none of its own.", port.ip,
                     route.peer, other->info.key(), port.key()),
         fmt::format("Give it a table with a route by its own gateway, and add `ip rule add from "
                     "{} table TABLE`.",
                     port.ip),
         findings);
  }
}

}  // namespace

void audit_roce(const HostStatus& host, const HostFacts& facts, std::vector<Finding>& findings) {
  for (const PortStatus& port : host.ports) {
    if (!serves_jobs(port)) {
      continue;
    }
    if (const auto adapter = facts.adapters.find(port.info.device);
        adapter != facts.adapters.end() && adapter->second.qos.contains(port.info.number)) {
      audit_qos(host, port.info, adapter->second.qos.at(port.info.number), facts, findings);
    }
    if (const auto route =
            std::ranges::find(facts.stray_routes, port.info.key(), &StrayRoute::port);
        route != facts.stray_routes.end()) {
      audit_route(host, port.info, *route, findings);
    }
  }
  audit_arp(host, findings);
}

}  // namespace ibmedic::audit
