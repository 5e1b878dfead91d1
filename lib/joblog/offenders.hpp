#pragma once

#include <string>
#include <vector>

#include "lib/joblog/several_jobs.hpp"

namespace ibmedic::joblog {

// A host, and the jobs that the network may have ended in which it is a suspect.
struct Appearances {
  std::string host;
  std::vector<std::size_t> failed;  // indexes of jobs
  std::size_t named = 0;            // of those, the ones whose errors point at it
  std::vector<std::size_t> jobs;    // all that it took part in
  double chance = 1;                // of as many at the other hosts' rate
  std::vector<std::string> twins;   // hosts that are suspects in all the same jobs
  bool stands_out = false;
};

// Those that stand out come first, and each accounts for its failures. The least likely of the
// rest follow.
std::vector<Appearances> rank_hosts(const std::vector<JobOutcome>& jobs);

}  // namespace ibmedic::joblog
