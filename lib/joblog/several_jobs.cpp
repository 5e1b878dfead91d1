#include "lib/joblog/several_jobs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"
#include "lib/joblog/offenders.hpp"

namespace ibmedic::joblog {
namespace {

constexpr std::size_t kInFull = 20;
constexpr std::size_t kMostLines = 12;

bool has_fault(const JobOutcome& job) {
  return std::ranges::any_of(job.report.findings, [](const Finding& finding) {
    return finding.severity != Severity::kInfo || finding.code == "unread_error";
  });
}

std::string line_of(const JobOutcome& job, const Finding& finding) {
  return job.name + ": " + finding.summary;
}

void keep_newest(std::vector<std::string>& lines) {
  if (const std::size_t count = lines.size(); count > kMostLines) {
    lines.erase(lines.begin(), lines.end() - kMostLines);
    lines.push_back(fmt::format("and {} before them", count - kMostLines));
  }
}

Finding accuse(const Appearances& host, const std::vector<JobOutcome>& jobs) {
  constexpr std::size_t kLately = 3;
  const std::size_t lately = host.jobs[host.jobs.size() - std::min(host.jobs.size(), kLately)];
  const bool is_sure = host.named >= 3 && host.twins.empty() && host.failed.back() >= lately;
  Finding finding{
      .code = "repeat_offender",
      .severity = is_sure ? Severity::kCritical : Severity::kWarning,
      .subject = {.kind = Subject::Kind::kHost, .host = host.host},
      .summary = fmt::format(
          "{} is a suspect in {} of the {} whose logs have it, far more than other hosts{}.",
          host.host, host.failed.size(), count_of(host.jobs.size(), "job"),
          !host.twins.empty()            ? ", but so is " + name_hosts(host.twins)
          : host.failed.back() >= lately ? ""
                                         : ", though not in its last 3"),
      .action = fmt::format("Run `ibmedic check` on {0}, and `ibmedic probe {0} --soak 10m` on "
                            "another host.",
                            host.host)};
  for (const std::size_t index : host.failed) {
    finding.evidence.push_back(line_of(jobs[index], jobs[index].report.findings.front()));
  }
  keep_newest(finding.evidence);
  return finding;
}

// A host that has run a later job without a network error is no longer a bad one.
void excuse_recovered(std::vector<JobOutcome>& jobs) {
  std::map<std::string, std::string> later_good_job;
  for (std::size_t index = jobs.size(); index-- > 0;) {
    JobOutcome& job = jobs[index];
    for (Finding& finding : job.report.findings) {
      if (const auto later = later_good_job.find(convicted_host(finding));
          later != later_good_job.end()) {
        finding.severity = Severity::kWarning;
        finding.evidence.push_back(
            fmt::format("{} has since run {} with no error.", later->first, later->second));
      }
    }
    for (const std::string& host : job.hosts) {
      if (job.report.status() == "ok" && job.hosts.size() > 1) {
        later_good_job[host] = job.name;
      }
    }
  }
}

// Past the newest jobs, a code is one finding, and so is each bad host.
void add_findings(std::vector<JobOutcome*> failed, Report& report) {
  std::map<std::string, Finding> older;
  std::set<std::string> convicted;
  for (std::size_t index = failed.size(); index-- > 0;) {
    JobOutcome& job = *failed[index];
    for (Finding& finding : job.report.findings) {
      const std::string host = convicted_host(finding);
      const bool is_news = !host.empty() && convicted.insert(host).second;
      if (finding.severity == Severity::kInfo && finding.code != "unread_error") {
        continue;
      }
      finding.summary = line_of(job, finding);
      if (is_news || failed.size() - index <= kInFull) {
        report.findings.push_back(std::move(finding));
        continue;
      }
      Finding& group = older[finding.code];
      group.severity = std::min(finding.severity, Severity::kWarning);
      group.evidence.push_back(finding.summary);
    }
  }
  for (auto& [code, group] : older) {
    group.code = code;
    group.subject = {.kind = Subject::Kind::kJob};
    group.summary = fmt::format("{} had this.", count_of(group.evidence.size(), "older job"));
    group.action = "Give `ibmedic explain` one of those logs for the whole of it.";
    std::ranges::reverse(group.evidence);
    keep_newest(group.evidence);
    report.findings.push_back(std::move(group));
  }
}

}  // namespace

Report report_jobs(std::vector<JobOutcome> jobs) {
  for (JobOutcome& job : jobs) {
    job.report.settle({});
  }
  Report report;
  std::vector<bool> explained(jobs.size());
  std::vector<std::string> ranking;
  for (const Appearances& host : rank_hosts(jobs)) {
    ranking.push_back(
        fmt::format("{} in {} of {}", host.host, host.failed.size(), host.jobs.size()));
    if (host.stands_out) {
      report.findings.push_back(accuse(host, jobs));
      for (const std::size_t job : host.failed) {
        explained[job] = true;
      }
    }
  }
  excuse_recovered(jobs);
  std::vector<JobOutcome*> failed;
  std::size_t faults = 0;
  std::size_t unknown = 0;
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    JobOutcome& job = jobs[index];
    faults += has_fault(job) ? 1 : 0;
    unknown += !has_fault(job) && !job.report.has_evidence ? 1 : 0;
    // An offender's finding has its jobs, but not another host that they convict.
    if (has_fault(job) && (!explained[index] || !job.report.bad_hosts().empty())) {
      failed.push_back(&job);
    }
  }
  add_findings(failed, report);
  report.has_evidence = faults == 0 && unknown < jobs.size();
  report.has_evidence = report.has_evidence || report.status() != "unknown";
  report.scope = fmt::format("{}, {} with an error", count_of(jobs.size(), "job"),
                             faults == 0 ? "none" : std::to_string(faults));
  if (!ranking.empty()) {
    report.notes.push_back(
        fmt::format("Suspects in failed jobs, of the jobs that they took part in: {}.",
                    fmt::join(ranking, "; ")));
  }
  if (unknown > 0) {
    report.notes.push_back(fmt::format("The logs of {} have no message of a known RDMA library.",
                                       count_of(unknown, "job")));
  }
  return report;
}

}  // namespace ibmedic::joblog
