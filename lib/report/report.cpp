#include "lib/report/report.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>
#include <utility>

#include "lib/base/text.hpp"

namespace ibmedic {

std::string convicted_host(const Finding& finding) {
  const bool convicts = finding.severity == Severity::kCritical && finding.alternatives.empty();
  return convicts ? finding.subject.own_host() : "";
}

std::string describe_pause(const Report& report) {
  return "Probing is paused until " + format_time(report.paused_until.value_or(0)) +
         (report.pause_reason.empty() ? "." : ": " + report.pause_reason);
}

std::string Silence::describe_part() const {
  return name == kAll ? "the whole fabric" : describe(LinkEnd{name, 0, port, name, device});
}

bool Silence::covers(const Subject& subject) const {
  const auto is_it = [this](const LinkEnd& end) {
    return (end.name == name || end.host == name ||
            (end.guid != 0 && format_guid(end.guid) == name)) &&
           (port == 0 || end.port == port) && (device.empty() || end.device == device);
  };
  return name == kAll || std::ranges::any_of(subject.ends, is_it) ||
         is_it({subject.name, subject.guid, subject.port, subject.host, subject.device}) ||
         (port == 0 && device.empty() && std::ranges::count(subject.hosts, name) > 0);
}

bool Silence::covers(const Finding& finding) const {
  return covers(finding.subject) ||
         (port != 0 && covers(Subject{.kind = Subject::Kind::kLink, .ends = finding.cable})) ||
         std::ranges::any_of(finding.alternatives,
                             [this](const Subject& one) { return covers(one); });
}

static void apply(const Silence& silence, Finding& finding) {
  if (finding.severity != Severity::kInfo && silence.covers(finding)) {
    finding.silenced = std::exchange(finding.severity, Severity::kInfo);
    finding.evidence.push_back("Silenced until " + format_time(silence.until) +
                               (silence.by.empty() ? "" : " by " + silence.by) + ": " +
                               silence.reason);
  }
}

Finding unsilenced(Finding finding) {
  if (finding.silenced) {
    finding.severity = *std::exchange(finding.silenced, std::nullopt);
    finding.evidence.resize(std::max<std::size_t>(finding.evidence.size(), 1) - 1);
  }
  return finding;
}

void Report::settle(const SeverityOverrides& overrides) {
  for (Finding& finding : findings) {
    if (const auto chosen = overrides.find(finding.code);
        chosen != overrides.end() && !finding.silenced) {
      finding.severity = chosen->second;
    }
    for (const Silence& silence : silences) {
      apply(silence, finding);
    }
  }
  std::ranges::sort(findings, [](const Finding& a, const Finding& b) {
    // What has gone wrong comes before what bit errors only warn of, and of those the worst first.
    const auto excess = [](const Finding& one) {
      return one.code == "bit_errors" && one.bit_error_rates ? one.bit_error_rates->times_limit
                                                             : HUGE_VAL;
    };
    return std::forward_as_tuple(b.severity, a.clearing, excess(b), a.subject, a.code, a.summary) <
           std::forward_as_tuple(a.severity, b.clearing, excess(a), b.subject, b.code, b.summary);
  });
}

bool Report::is_critical() const {
  return std::ranges::find(findings, Severity::kCritical, &Finding::severity) != findings.end();
}

std::string Report::status() const {
  Severity worst = Severity::kInfo;
  for (const Finding& finding : findings) {
    worst = std::max(worst, finding.severity);
  }
  if (worst != Severity::kInfo) {
    return to_string(worst);
  }
  return has_evidence ? "ok" : "unknown";
}

std::vector<std::string> Report::bad_hosts() const {
  std::set<std::string> hosts;
  for (const Finding& finding : findings) {
    hosts.insert(convicted_host(finding));
  }
  hosts.erase("");
  return {hosts.begin(), hosts.end()};
}

std::vector<std::string> Report::affected_hosts() const {
  std::set<std::string> hosts;
  for (const Finding& finding : findings) {
    if (finding.severity == Severity::kCritical) {
      hosts.insert(finding.cut_off_hosts.begin(), finding.cut_off_hosts.end());
    }
  }
  for (const std::string& host : bad_hosts()) {
    hosts.erase(host);
  }
  return {hosts.begin(), hosts.end()};
}

std::vector<Subject> Report::bad_links() const {
  std::set<Subject> links;
  for (const Finding& finding : findings) {
    if (finding.subject.kind == Subject::Kind::kLink && finding.severity != Severity::kInfo) {
      links.insert(finding.subject);
    }
  }
  return {links.begin(), links.end()};
}

}  // namespace ibmedic
