#include "lib/fabric/topology_formats.hpp"
#include "tests/fuzz/diagnosis/analysis.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace ibmedic {

void fuzz(std::string_view input) {
  fabric::LineReader lines(file_with(input));
  analyse({.topology = fabric::read_link_list(lines)});
}

}  // namespace ibmedic
