#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

namespace ibmedic::protocol {

// Reads MessagePack. Throws Error where it is malformed, too deep or has too many values.
nlohmann::ordered_json unpack(std::string_view bytes, int most_values);

}  // namespace ibmedic::protocol
