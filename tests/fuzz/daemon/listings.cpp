#include "lib/diagnosis/listings_report.hpp"
#include "lib/joblog/explain.hpp"
#include "lib/joblog/jobs.hpp"
#include "lib/joblog/several_jobs.hpp"
#include "lib/report/json.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace ibmedic {

void fuzz(std::string_view input) {
  std::vector<joblog::JobOutcome> jobs;
  const auto judge = [&](const std::string& number, joblog::Log log) {
    Report report = diagnosis::report_listings(log.listings());
    report.settle({});
    require(parse_report(render_json(report)).status() == report.status());
    jobs.push_back({number, joblog::explain(log, {}).report, log.identities().hosts(), true});
  };
  joblog::read_jobs({file_with(input)}, {.on_file = [](const std::string&) {}, .on_job = judge});
  require(!render_json(joblog::report_jobs(std::move(jobs))).empty());
}

}  // namespace ibmedic
