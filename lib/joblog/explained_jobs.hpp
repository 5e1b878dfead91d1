#pragma once

#include <string>
#include <vector>

#include "lib/joblog/explain.hpp"
#include "lib/joblog/log.hpp"
#include "lib/joblog/several_jobs.hpp"

namespace ibmedic::joblog {

// Each job's explanation. Only the log of the latest that failed is kept, for the collector.
struct ExplainedJobs {
  const Identities& known;
  std::vector<std::pair<double, JobOutcome>> outcomes;  // with their times, or 0
  Log latest;
  Explanation explanation;
  std::size_t latest_index = 0;
  std::pair<bool, double> latest_rank;
  fabric::Listings listings;
  std::vector<Log::Pasted> pasted;
  bool only_ports = true;
  std::vector<std::string> skipped;

  void add(const std::string& number, Log log);

  // It takes the outcomes.
  Report report();
};

}  // namespace ibmedic::joblog
