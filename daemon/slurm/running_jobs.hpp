#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "lib/report/finding.hpp"

namespace ibmedic::slurm {

struct RunningJob {
  Job job;
  std::vector<std::string> hosts;

  bool operator==(const RunningJob&) const = default;
};

struct RunningJobs {
  std::optional<std::vector<RunningJob>> jobs;
  std::string failure;      // why there are none
  bool has_worked = false;  // so the site has a Slurm

  bool operator==(const RunningJobs&) const = default;
};

// Of lines "ID USER HOSTLIST". Any other line is left out. Throws Error past a million nodes.
std::vector<RunningJob> parse_running_jobs(std::string_view text);

// Asks squeue twice a minute, on a thread of its own, so that a slow Slurm holds up nothing.
class JobWatch {
 public:
  explicit JobWatch(bool enabled);

  // The same object until something changes.
  std::shared_ptr<const RunningJobs> latest() const;

 private:
  void run(const std::stop_token& stop);

  mutable std::mutex mutex_;
  std::condition_variable_any wake_;
  std::shared_ptr<const RunningJobs> latest_;
  std::jthread thread_;  // last, so that it stops first
};

}  // namespace ibmedic::slurm
