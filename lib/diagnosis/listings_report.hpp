#pragma once

#include "lib/fabric/listings.hpp"
#include "lib/report/report.hpp"

namespace ibmedic::diagnosis {

// Judges listed ports by the rules of a host's audit, and counters by those of a sweep.
Report report_listings(const fabric::Listings& listings);

}  // namespace ibmedic::diagnosis
