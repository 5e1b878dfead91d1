#pragma once

#include "lib/report/symptom.hpp"

namespace ibmedic {

// Puts a fault into words. What its lead explains becomes its evidence.
Finding to_finding(const Fault& fault);

inline constexpr const char* kAuxiliaryPortNote =
    "This port is taken to serve management or storage. If jobs need it, name it in "
    "agent.fabric_ports.";

}  // namespace ibmedic
