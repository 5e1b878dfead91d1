#pragma once

#include <string_view>

#include "lib/fabric/physical/rows.hpp"

// The output of `mlxlink -m -c`, as text or with --json.
namespace ibmedic::fabric {

struct MlxlinkPort {
  std::string host;  // as pdsh or clush labels the lines; mlxlink names neither host nor port
  Rate rate;
  PortReading reading;
  std::string state;   // "Active", "Polling"; empty where it is not given
  std::string advice;  // mlxlink's own, where it sees an issue
};

// Whether the start of a file has such output.
bool is_mlxlink(std::string_view start);

// A text may hold the output for several ports. Throws Error where mlxlink has failed.
std::vector<MlxlinkPort> parse_mlxlink(std::string_view text);

}  // namespace ibmedic::fabric
