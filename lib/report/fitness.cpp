#include "lib/report/fitness.hpp"

#include <algorithm>
#include <set>

namespace ibmedic {

bool keeps_from_jobs(const Finding& finding, const std::string& host) {
  return convicted_host(finding) == host || (finding.severity == Severity::kCritical &&
                                             std::ranges::count(finding.cut_off_hosts, host) > 0);
}

const Silence* silence_on(std::span<const Silence> silences, const std::string& host,
                          const Finding& finding) {
  const Silence* found = nullptr;
  for (const Silence& silence : silences) {
    // One of the whole fabric would else lift the cap for every host.
    const bool counts = silence.name != Silence::kAll || silence.allow_jobs;
    if (counts && (silence.covers(finding) || (silence.name == host && silence.port == 0)) &&
        (found == nullptr || silence.allow_jobs)) {
      found = &silence;
    }
  }
  return found;
}

std::vector<std::string> hosts_to_avoid(const Report& report) {
  std::set<std::string> hosts;
  for (const Finding& finding : report.findings) {
    if (finding.silenced.value_or(finding.severity) != Severity::kCritical) {
      continue;
    }
    const auto consider = [&](const std::string& host) {
      const Silence* silence = silence_on(report.silences, host, finding);
      if (!host.empty() && (silence == nullptr || !silence->allow_jobs)) {
        hosts.insert(host);
      }
    };
    consider(convicted_host(unsilenced(finding)));
    std::ranges::for_each(finding.cut_off_hosts, consider);
  }
  return {hosts.begin(), hosts.end()};
}

}  // namespace ibmedic
