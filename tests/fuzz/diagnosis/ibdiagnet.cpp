#include "lib/fabric/ibdiagnet.hpp"

#include "tests/fuzz/diagnosis/analysis.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace ibmedic {

void fuzz(std::string_view input) {
  fabric::LineReader lines(file_with(input));
  if (lines.next()) {
    fabric::IbdiagnetFile file = fabric::read_ibdiagnet(lines);
    add_rows(file.rows, file.fabric);
    analyse(file.fabric);
  }
}

}  // namespace ibmedic
