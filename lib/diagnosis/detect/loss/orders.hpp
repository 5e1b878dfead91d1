#pragma once

#include "lib/diagnosis/detect/loss/window.hpp"

namespace ibmedic::diagnosis {

// Asks for more pings across a part, and across those that tell it from its alternatives.
void order_pings(const Scope& scope, const Subject& subject,
                 const std::vector<Subject>& alternatives, bool by_tables, Orders& orders);

}  // namespace ibmedic::diagnosis
