#pragma once

#include "daemon/protocol/messages.hpp"
#include "lib/config/config.hpp"
#include "lib/joblog/explain.hpp"

// What the collector adds to the explanation of a job's log.
namespace ibmedic::cli {

struct Period {
  UnixTime since = 0;
  UnixTime until = 0;
};

// Explains the log anew with the collector's addresses, and adds what it saw in `period`. With no
// collector at hand it changes nothing but, where one is configured, a note. `nodes` are all of the
// job's, where they are known.
void add_job_history(const Config& config, const joblog::Log& log, joblog::Identities known,
                     Period period, const std::vector<std::string>& nodes,
                     joblog::Explanation& explanation);

using Adapters = decltype(joblog::Explanation::adapters);

void merge_job_history(protocol::JobHistory seen, Period period, Report& report,
                       const Adapters& adapters = {});

}  // namespace ibmedic::cli
