#pragma once

#include <string>
#include <string_view>

namespace ibmedic::net {

// Throws Error.
std::string gzip(std::string_view text);

}  // namespace ibmedic::net
