#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/report/finding.hpp"

namespace ibmedic::slurm {

// What Slurm knows of a job that runs, or has ended.
struct JobRecord {
  Job job;
  std::string number;  // its own, also where it is a task of an array
  std::string name;
  std::string state;
  std::vector<std::string> hosts;
  UnixTime start = 0;
  UnixTime end = 0;  // 0 while it runs
  std::string folder;
  std::vector<std::string> outputs;  // as the job gave them, perhaps with patterns such as %j
};

// From the controller or, once that has forgotten it, from the accounts. Of an array it takes a
// task that has failed. Throws Error.
JobRecord find_job(const std::string& id);

// The files that it wrote its output to, as far as they can be told.
std::vector<std::string> find_logs(const JobRecord& record);

// Of `scontrol show job`, and of `sacct --parsable2` with its heading. Times are in seconds since
// 1970. Both throw Error.
std::vector<JobRecord> parse_scontrol(std::string_view text);
std::vector<JobRecord> parse_sacct(std::string_view text);

}  // namespace ibmedic::slurm
