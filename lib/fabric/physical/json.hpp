#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <ostream>

#include "lib/fabric/physical/reading.hpp"

namespace ibmedic::fabric {

// What is unknown is left out.
nlohmann::ordered_json to_json(const ByBitError& figures);
nlohmann::ordered_json to_json(const Module& module);
// Throws what the library does.
ByBitError read_by_bit_error(const nlohmann::ordered_json& json);

// A snapshot's physical.jsonl: a line for each device's firmware, and one for each port.
void write_physical_layer(std::ostream& out, const PhysicalLayer& layer);
PhysicalLayer read_physical_layer(const std::filesystem::path& path);  // throws InputError

}  // namespace ibmedic::fabric
