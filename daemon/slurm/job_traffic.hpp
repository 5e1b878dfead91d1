#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "daemon/slurm/running_jobs.hpp"
#include "lib/diagnosis/paths/path_model.hpp"

namespace ibmedic::slurm {

// Which jobs have two nodes whose packets cross a part. It never changes once made.
class JobTraffic {
 public:
  JobTraffic(std::shared_ptr<const paths::PathModel> model, const std::vector<RunningJob>& jobs);

  // Those on its subject or an alternative. No value where that cannot be told, as of the fabric.
  [[nodiscard]] std::optional<std::vector<Job>> crossing(const Finding& finding) const;

 private:
  struct Placed {
    Job job;
    std::set<std::string> hosts;                                 // as host_key gives them
    std::vector<std::pair<fabric::PortRef, std::size_t>> ports;  // with the index of their host
    std::map<paths::SwitchId, std::set<std::size_t>> leaves;     // with those of theirs
  };
  class Test;

  std::shared_ptr<const paths::PathModel> model_;
  std::vector<Placed> jobs_;
};

}  // namespace ibmedic::slurm
