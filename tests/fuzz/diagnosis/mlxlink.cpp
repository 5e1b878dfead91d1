#include "lib/diagnosis/mlxlink_report.hpp"
#include "tests/fuzz/diagnosis/analysis.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace ibmedic {

void fuzz(std::string_view input) {
  const std::vector<fabric::MlxlinkPort> ports = fabric::parse_mlxlink(input);
  const Report report = diagnosis::report_mlxlink({{"port.txt", ports}});
  require(report.has_evidence == !ports.empty());
  show(report);
}

}  // namespace ibmedic
