#include "lib/diagnosis/cabling/differences.hpp"
#include "tests/fuzz/diagnosis/analysis.hpp"
#include "tests/fuzz/fuzzing.hpp"
#include "tests/unit/small_fabric.hpp"

namespace ibmedic {

void fuzz(std::string_view input) {
  static const fabric::Topology kTopology = fabric::SmallFabric().sweep().topology;
  const fabric::Comparison comparison =
      fabric::compare_cabling(kTopology, fabric::read_cabling_plan(std::array{file_with(input)}));
  const Cabling& cabling = comparison.cabling;
  require(cabling.matched + cabling.miswired.size() + cabling.missing.size() +
              comparison.unconfirmed ==
          comparison.planned);
  show({.findings = cabling_findings(comparison), .notes = cabling_notes(comparison)});
}

}  // namespace ibmedic
