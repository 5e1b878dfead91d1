#pragma once

#include "lib/fabric/line_reader.hpp"
#include "lib/fabric/physical/rows.hpp"

// ibdiagnet2.db_csv: tables between START_NAME and END_NAME. It holds the fabric's M_Keys, so only
// the columns that are needed are read, and no message quotes a cell.
namespace ibmedic::fabric {

struct IbdiagnetFile {
  Fabric fabric;              // its topology, counters and firmware
  std::vector<PortRow> rows;  // its bit error rates and modules
};

bool starts_ibdiagnet(std::string_view line);

// From the current line. Throws InputError, or the Error of a SizeLimit.
IbdiagnetFile read_ibdiagnet(LineReader& lines);

}  // namespace ibmedic::fabric
