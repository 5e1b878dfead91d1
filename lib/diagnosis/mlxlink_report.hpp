#pragma once

#include <string>
#include <vector>

#include "lib/fabric/physical/mlxlink.hpp"
#include "lib/report/report.hpp"

namespace ibmedic::diagnosis {

struct MlxlinkFile {
  std::string name;  // which stands for the port, since mlxlink names none
  std::vector<fabric::MlxlinkPort> ports;
};

// Judges the ports by the rules of a sweep.
Report report_mlxlink(const std::vector<MlxlinkFile>& files);

}  // namespace ibmedic::diagnosis
