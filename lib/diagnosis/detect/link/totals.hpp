#pragma once

#include <optional>

#include "lib/fabric/counters.hpp"
#include "lib/report/finding.hpp"

namespace ibmedic {

// The growth at which a counter is a warning, and is critical, were it fast enough. 0 is never.
struct ErrorCounts {
  std::uint64_t warning = 0;
  std::uint64_t critical = 0;
};

ErrorCounts error_counts(fabric::Counter counter);

// What a port's totals say of its cable. They have no time, so are never critical. `earlier` may be
// null.
std::optional<Finding> judge_totals(const LinkEnd& end, const fabric::PortCounters& totals,
                                    const fabric::PortCounters* earlier);

}  // namespace ibmedic
