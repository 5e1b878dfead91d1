#include "lib/diagnosis/policy/slurm_drains.hpp"

#include "tests/fuzz/fuzzing.hpp"

namespace ibmedic {

void fuzz(std::string_view input) {
  const policy::SlurmDrains drains = policy::count_slurm_drains(input, "a");
  require(drains.ahead <= drains.nodes);
}

}  // namespace ibmedic
