#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "lib/base/time.hpp"

namespace ibmedic {

enum class Tense : std::uint8_t { kPast, kFuture };

// "2h" is that long from now, and "22:00" the nearest such time. A date and time is local, as sacct
// prints it, unless it ends in Z. No value for no text. Throws Error.
std::optional<UnixTime> parse_moment(std::string text, Tense tense);

// How long ago such a moment is. Throws Error, also where it is yet to come.
std::uint32_t seconds_since(const std::string& text);

}  // namespace ibmedic
