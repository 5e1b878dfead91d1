#include "lib/fabric/physical/json.hpp"
#include "tests/fuzz/diagnosis/analysis.hpp"
#include "tests/fuzz/fuzzing.hpp"
#include "tests/unit/small_fabric.hpp"

namespace ibmedic {

void fuzz(std::string_view input) {
  static const fabric::Fabric kSweep = fabric::SmallFabric().sweep(1000);
  fabric::Fabric swept = kSweep;
  swept.physical =
      std::make_shared<fabric::PhysicalLayer>(fabric::read_physical_layer(file_with(input)));
  show({.findings = fabric::fabric_findings(swept)});
}

}  // namespace ibmedic
