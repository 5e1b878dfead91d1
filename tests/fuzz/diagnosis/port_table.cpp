#include "lib/fabric/load.hpp"
#include "tests/fuzz/diagnosis/analysis.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace ibmedic {

void fuzz(std::string_view input) {
  fabric::Fabric fabric;
  add_rows(fabric::load_port_rows(std::array{file_with(input)}), fabric);
  require(!fabric.physical->listed.empty() || input.find("START_") != std::string_view::npos);
  analyse(fabric);
}

}  // namespace ibmedic
