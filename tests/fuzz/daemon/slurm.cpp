#include "daemon/slurm/job_record.hpp"
#include "daemon/slurm/running_jobs.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace ibmedic {

void fuzz(std::string_view input) {
  for (const auto parse : {slurm::parse_scontrol, slurm::parse_sacct}) {
    for (const slurm::JobRecord& record : parse(input)) {
      require(record.start >= 0 && record.end >= 0);
    }
  }
  for (const slurm::RunningJob& job : slurm::parse_running_jobs(input)) {
    require(!job.job.id.empty());
  }
}

}  // namespace ibmedic
