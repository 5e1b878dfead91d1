#include "lib/joblog/explain.hpp"
#include "lib/diagnosis/mlxlink_report.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/exports.hpp"
#include "daemon/cli/fabric_files.hpp"
#include "daemon/cli/job_history.hpp"
#include "daemon/cli/output.hpp"
#include "daemon/slurm/job_record.hpp"
#include "lib/base/error.hpp"
#include "lib/base/hostlist.hpp"
#include "lib/base/moment.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/listings_report.hpp"
#include "lib/joblog/explained_jobs.hpp"
#include "lib/joblog/jobs.hpp"
#include "lib/joblog/read.hpp"

namespace ibmedic::cli {
namespace {

// A job's output ends when the job does.
UnixTime last_written(const std::vector<std::string>& files) {
  UnixTime newest = 0;
  for (const std::string& file : files) {
    if (struct stat status{}; stat(file.c_str(), &status) == 0) {
      newest = std::max<UnixTime>(newest, status.st_mtime);
    }
  }
  return newest == 0 ? unix_now() : newest;
}

Period period_of(const ExplainOptions& options, const joblog::Log& log) {
  // Libraries retry for up to ten minutes before they print anything.
  constexpr UnixTime kLead = 600;
  constexpr UnixTime kLongestLooked = 3600;
  const auto since = parse_moment(options.since, Tense::kPast);
  const auto until = parse_moment(options.until, Tense::kPast);
  const auto range = log.time_range();
  const UnixTime end = until   ? *until
                       : since ? unix_now()
                       : range ? static_cast<UnixTime>(range->last)
                               : last_written(options.logs);
  const UnixTime first = range ? static_cast<UnixTime>(range->first) : end;
  const Period period{since.value_or(std::clamp(first, end - kLongestLooked, end) - kLead), end};
  if (period.since > period.until) {
    throw Error("--since is after --until");
  }
  return period;
}

Report judge_ports(const joblog::ExplainedJobs& jobs) {
  std::vector<diagnosis::MlxlinkFile> files;
  std::vector<std::string> notes;
  for (const auto& [file, text] : jobs.pasted) {
    try {
      files.push_back({file, fabric::parse_mlxlink(text)});
    } catch (const Error& error) {
      if (jobs.only_ports) {
        throw InputError(file, 0, error.what());
      }
      notes.push_back(fmt::format("In {}, {}.", printable(file), error.what()));
    }
  }
  Report report = diagnosis::report_mlxlink(files);
  std::ranges::move(notes, std::back_inserter(report.notes));
  Report listed = diagnosis::report_listings(jobs.listings);
  std::ranges::move(listed.findings, std::back_inserter(report.findings));
  report.scope = report.has_evidence ? report.scope : listed.scope;
  report.has_evidence = report.has_evidence || listed.has_evidence;
  return report;
}

// Takes what the command line leaves open from Slurm's record, and says what that was.
std::vector<std::string> take_job(const slurm::JobRecord& job, ExplainOptions& options) {
  // A job may hang for this long before it ends, and what it met before then it has survived.
  constexpr UnixTime kLongestHang = 3600;
  const UnixTime end = job.end == 0 ? unix_now() : job.end;
  std::vector<std::string> notes = {fmt::format(
      "Job {} of {} is {}, on {}, {}.", job.job.id, job.job.user, job.state, name_hosts(job.hosts),
      job.end == 0 ? "since " + format_time(job.start)
                   : fmt::format("from {} to {}", format_time(job.start), format_time(end)))};
  if (options.since.empty()) {
    options.since = format_time(std::max(job.start, end - kLongestHang));
  }
  options.until = options.until.empty() ? format_time(end) : options.until;
  if (!options.logs.empty()) {
    return notes;
  }
  for (const std::string& file : slurm::find_logs(job)) {
    const bool is_readable = access(file.c_str(), R_OK) == 0;
    options.logs.resize(options.logs.size() + (is_readable ? 1 : 0), file);
    notes.push_back(
        fmt::format("Its log is {}{}.", file, is_readable ? "" : ", which you may not read"));
  }
  if (notes.size() == 1) {
    notes.push_back(fmt::format("Its log was not found at {}. Name it after the job's number.",
                                job.outputs.empty() ? job.folder : job.outputs.front()));
  }
  notes.resize(std::min<std::size_t>(notes.size(), 5));
  return notes;
}

}  // namespace

int run_explain(const Context& context, const ExplainOptions& options) {
  ExplainOptions chosen = options;
  const auto job = options.job.empty() ? std::nullopt : std::optional(slurm::find_job(options.job));
  const std::vector<std::string> job_notes =
      job ? take_job(*job, chosen) : std::vector<std::string>();
  if (!job && chosen.logs.empty() && isatty(STDIN_FILENO) != 0) {
    throw Error("name the job's log, as in `ibmedic explain slurm-1234.out`, or pipe it in");
  }
  // Before the logs, which may take long to read.
  joblog::Identities known;
  if (!options.files.topology.empty()) {
    known.add(load_files(context, options.files).topology);
  }

  joblog::ExplainedJobs jobs{known};
  {
    Progress progress;
    joblog::read_jobs(
        chosen.logs.empty() && !job ? std::vector<std::string>{"-"} : chosen.logs,
        {.on_file = [&](const std::string& path) { progress.show("Reading " + path); },
         .on_job = [&](const std::string& number,
                       joblog::Log log) { jobs.add(number, std::move(log)); },
         .on_skipped = [&](const std::string& cause) { jobs.skipped.push_back(cause); }});
  }
  if (jobs.outcomes.empty() && !jobs.skipped.empty()) {
    throw Error(jobs.skipped.front());
  }
  if (jobs.outcomes.empty()) {
    jobs.add("", {});
  }
  Report ports = judge_ports(jobs);
  if (jobs.only_ports && ports.has_evidence) {
    return print_report_as(options.format, context, std::move(ports));
  }
  add_job_history(context.config, jobs.latest, known, period_of(chosen, jobs.latest),
                  job ? job->hosts : std::vector<std::string>(), jobs.explanation);
  jobs.outcomes[jobs.latest_index].second.report = std::move(jobs.explanation.report);
  Report report = jobs.report();
  std::ranges::move(ports.findings, std::back_inserter(report.findings));
  std::ranges::move(ports.notes, std::back_inserter(report.notes));
  report.notes.insert(report.notes.begin(), job_notes.begin(), job_notes.end());
  return print_report_as(options.format, context, std::move(report));
}

}  // namespace ibmedic::cli
