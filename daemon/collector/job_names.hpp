#pragma once

#include <map>
#include <memory>
#include <string>

#include "daemon/slurm/job_traffic.hpp"
#include "daemon/slurm/running_jobs.hpp"
#include "lib/report/report.hpp"

namespace ibmedic::collector {

// Gives findings their jobs, by what Slurm last said. No call waits for Slurm.
class JobNames {
 public:
  explicit JobNames(bool enabled) : watch_(enabled) {}

  void name_jobs(const std::shared_ptr<const paths::PathModel>& model, Report& report);

  // As of that call. Null, and why, where the jobs are not known.
  const std::shared_ptr<const slurm::JobTraffic>& traffic() const { return traffic_; }
  const std::string& failure() const { return running_->failure; }

 private:
  slurm::JobWatch watch_;
  std::shared_ptr<const slurm::RunningJobs> running_ = watch_.latest();
  std::shared_ptr<const paths::PathModel> model_;
  std::shared_ptr<const slurm::JobTraffic> traffic_;
  std::map<std::string, std::optional<std::vector<Job>>> known_;  // by the findings' parts
};

}  // namespace ibmedic::collector
