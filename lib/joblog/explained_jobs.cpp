#include "lib/joblog/explained_jobs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "lib/base/text.hpp"

namespace ibmedic::joblog {

void ExplainedJobs::add(const std::string& number, Log log) {
  Explanation own = explain(log, known);
  listings.add(std::move(log.listings()));
  std::ranges::copy(log.pasted(), std::back_inserter(pasted));
  only_ports =
      only_ports && !log.recognised() && (own.report.findings.empty() || !log.pasted().empty());
  const std::uint64_t line = log.run().first_line;
  const std::string name = number.empty() && !log.files().empty()
                               ? std::filesystem::path(log.files()[0]).filename().string()
                               : "Job " + number;
  const auto range = log.time_range();
  const double time = range ? range->last : 0;
  outcomes.emplace_back(
      time, JobOutcome{line > 1 ? fmt::format("{}, from line {}", name, line) : name, own.report,
                       log.identities().hosts(), !log.run().hosts.empty()});
  if (const std::pair rank(!own.hosts.empty(), time); rank >= latest_rank) {
    latest_rank = rank;
    latest_index = outcomes.size() - 1;
    latest = std::move(log);
    explanation = std::move(own);
  }
}

Report ExplainedJobs::report() {
  // Jobs with no times stay in the order of their numbers and names.
  std::multimap<double, JobOutcome*> by_time;
  double time = 0;
  for (auto& [own, outcome] : outcomes) {
    time = own > 0 ? own : time;
    by_time.emplace(time, &outcome);
  }
  std::vector<JobOutcome> jobs;
  jobs.reserve(outcomes.size());
  for (const auto& [own, outcome] : by_time) {
    jobs.push_back(std::move(*outcome));
  }
  Report whole = jobs.size() == 1 ? jobs[0].report : report_jobs(std::move(jobs));
  if (!skipped.empty()) {
    whole.notes.push_back(fmt::format("{} could not be read. The first: {}.",
                                      count_of(skipped.size(), "file"), skipped[0]));
  }
  return whole;
}

}  // namespace ibmedic::joblog
