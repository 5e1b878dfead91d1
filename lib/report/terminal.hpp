#pragma once

#include <string>

#include "lib/report/report.hpp"

namespace ibmedic {

// The report for a person: the verdict first, in 80 columns.
std::string render_text(const Report& report, bool colour);
std::string render_finding(const Finding& finding, bool colour);

}  // namespace ibmedic
