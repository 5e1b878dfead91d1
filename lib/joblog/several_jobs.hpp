#pragma once

#include <string>
#include <vector>

#include "lib/report/report.hpp"

namespace ibmedic::joblog {

struct JobOutcome {
  std::string name;  // "job 1234", or its file and line
  Report report;
  std::vector<std::string> hosts;  // all that its log names; sorted
  bool lists_hosts = false;        // its start-up lines do, so no other host took part
};

// Each job's findings, and the hosts that keep appearing in failures. `jobs` are oldest first.
Report report_jobs(std::vector<JobOutcome> jobs);

}  // namespace ibmedic::joblog
