#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "lib/base/time.hpp"

namespace ibmedic::cli {

enum class Tense : std::uint8_t { kPast, kFuture };

// "2h" is that long from now, and "22:00" the nearest such time. A date and time is local, as sacct
// prints it, unless it ends in Z. No value for no text. Throws Error.
std::optional<UnixTime> parse_moment(std::string text, Tense tense);

}  // namespace ibmedic::cli
