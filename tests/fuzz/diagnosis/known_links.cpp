#include "lib/diagnosis/sweep/sweep_history.hpp"
#include "tests/fuzz/diagnosis/analysis.hpp"
#include "tests/fuzz/fuzzing.hpp"
#include "tests/unit/small_fabric.hpp"

namespace ibmedic {

void fuzz(std::string_view input) {
  static const auto kSweep = std::make_shared<fabric::Fabric>(fabric::SmallFabric().sweep(1000));
  fabric::SweepHistory history;
  history.restore(input);
  history.observe(kSweep);
  show({.findings = history.findings()});
  require(history.save().starts_with('{'));
}

}  // namespace ibmedic
