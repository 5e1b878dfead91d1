#pragma once

#include <nlohmann/json_fwd.hpp>

#include "lib/base/time.hpp"

namespace ibmedic::cli {

// One of the `events` of `history --json`, as text.
std::string render_event(const nlohmann::ordered_json& event, UnixTime now, bool verbose);

}  // namespace ibmedic::cli
