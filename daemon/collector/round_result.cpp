#include "daemon/collector/round_result.hpp"

#include <algorithm>

#include "daemon/collector/past/speed_log.hpp"
#include "lib/diagnosis/host_findings.hpp"
#include "lib/report/fitness.hpp"

namespace ibmedic::collector {
namespace {

std::vector<PortCongestion> congestion_of(const diagnosis::Evidence& evidence,
                                          const diagnosis::HostRecord& record, Instant now) {
  std::vector<PortCongestion> all;
  if (now - evidence.latest().congestion < 2min) {
    for (const auto& [key, id] : record.ports) {
      if (evidence.port(id).has_congestion_figures(now)) {
        all.push_back(evidence.port(id).congestion);
      }
    }
  }
  return all;
}

}  // namespace

void describe_hosts(const diagnosis::Evidence& evidence,
                    const std::map<std::string, PortTotalsByKey>& totals, const SpeedLog& speeds,
                    RoundResult& result) {
  constexpr Duration kKnockAfter = 5s;
  for (const auto& [name, record] : evidence.hosts()) {
    const auto own = totals.find(name);
    result.hosts.emplace_hint(
        result.hosts.end(), name,
        HostView{.status = record.status,
                 .totals = own == totals.end() ? PortTotalsByKey() : own->second,
                 .presence = record.departed                 ? Presence::kDeparted
                             : record.reporting(result.time) ? Presence::kReporting
                                                             : Presence::kSilent,
                 .used_ports = {record.used_ports.begin(), record.used_ports.end()},
                 .address = record.address,
                 .speeds = speeds.of(name),
                 .congestion = congestion_of(evidence, record, result.time)});
    if (!record.status->system_name.empty()) {
      result.learned_names[{record.address, record.status->system_name}] = name;
    }
    if (result.time - record.heard > kKnockAfter) {
      (record.departed ? result.departed : result.silent)
          .push_back({name, record.address, record.status->cluster_port});
    }
  }
  for (const Finding& finding : result.report.findings) {
    if (const std::string host = finding.subject.own_host(); !host.empty()) {
      // A host that is one suspect among others must not fail its checks.
      Finding& told = result.findings[host].emplace_back(finding);
      if (!keeps_from_jobs(finding, host)) {
        told.severity = std::min(told.severity, Severity::kWarning);
      }
      continue;
    }
    // Each victim is told of itself alone, or the answers would grow with the square of the outage.
    Finding brief = finding;
    brief.crossing_hosts.clear();
    brief.cut_off_hosts.clear();
    for (const std::string& host : finding.cut_off_hosts) {
      result.findings[host].emplace_back(brief).cut_off_hosts = {host};
    }
  }
}

}  // namespace ibmedic::collector
