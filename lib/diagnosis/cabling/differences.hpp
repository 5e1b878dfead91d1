#pragma once

#include "lib/diagnosis/cabling/compare.hpp"

namespace ibmedic::fabric {

// A comparison with the plan, as findings. A missing cable that `is_known` accepts is left out.
std::vector<Finding> cabling_findings(
    const Comparison& comparison,
    const std::function<bool(const Cabling::Difference&)>& is_known = nullptr);

// What could not be compared.
std::vector<std::string> cabling_notes(const Comparison& comparison);

}  // namespace ibmedic::fabric
