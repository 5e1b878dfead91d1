#pragma once

#include <span>
#include <string>

#include "lib/fabric/physical/reading.hpp"

namespace ibmedic::fabric {

// Why a link last went down.
struct DownCause {
  std::string sentence;     // empty where neither end knows
  bool by_command = false;  // and with no fault of the link
};

// `readings` are in step with `ends`, and may be null.
DownCause explain_down(std::span<const LinkEnd> ends, const std::array<ReadingPtr, 2>& readings);

}  // namespace ibmedic::fabric
