#include "lib/diagnosis/evidence/results_file.hpp"
#include "lib/diagnosis/replay.hpp"
#include "lib/diagnosis/window_report.hpp"
#include "tests/fuzz/diagnosis/analysis.hpp"
#include "tests/fuzz/fuzzing.hpp"
#include "tests/unit/small_fabric.hpp"

namespace ibmedic {

void fuzz(std::string_view input) {
  static const fabric::Fabric kFabric = fabric::SmallFabric().sweep();
  static const auto kModel =
      std::make_shared<const paths::PathModel>(kFabric.topology, kFabric.routes);
  const localise::Results results = localise::read_results(file_with(input), kFabric.topology);
  if (results.times.empty()) {
    show(localise::report_window(*kModel, results.endpoints, results.tallies, {}, {}));
  } else if (results.times.back() - results.times.front() < 600) {  // more only takes longer
    show(diagnosis::replay(results, {kModel}, {}, [](Report&, UnixTime) {}));
  }
}

}  // namespace ibmedic
