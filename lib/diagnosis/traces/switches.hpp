#pragma once

#include <optional>
#include <vector>

#include "lib/diagnosis/traces/names.hpp"
#include "lib/diagnosis/traces/steps.hpp"

namespace ibmedic::traces {

// Which addresses are one router's.
struct Switches {
  std::vector<HopId> of;     // for each address, the one that stands for its switch
  std::vector<HopId> mates;  // the other end of its /31 or /30, where that has answered
  bool by_ingress = false;   // routers answer from the link that the packet came by
};

Switches find_switches(const Steps& steps, const diagnosis::HopAddresses& addresses,
                       const Names& names);

}  // namespace ibmedic::traces
