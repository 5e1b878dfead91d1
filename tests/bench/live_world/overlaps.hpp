#pragma once

#include <vector>

#include "tests/bench/live_world/rows.hpp"

namespace ibmedic::live {

// Histories in which something larger befalls a host that has, or has had, a fault of its own.
std::vector<Row> overlapping_rows();

}  // namespace ibmedic::live
