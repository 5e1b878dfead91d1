#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lib/joblog/log.hpp"

namespace ibmedic::joblog {

// The number in a name such as "slurm-1234.out" or "train.o1234"; else empty.
std::string job_number_of(const std::string& path);

struct JobReader {
  std::function<void(const std::string& path)> on_file;
  std::function<void(std::string number, Log log)> on_job;   // the number may be empty
  std::function<void(const std::string& cause)> on_skipped;  // a file in a folder
};

// Reads files and folders, and tells their jobs apart. Throws InputError.
void read_jobs(const std::vector<std::string>& paths, const JobReader& reader);

}  // namespace ibmedic::joblog
