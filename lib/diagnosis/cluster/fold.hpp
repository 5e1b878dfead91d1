#pragma once

#include <vector>

#include "lib/diagnosis/evidence/membership.hpp"

// One cause, one finding: for what several hosts, or a host and the sweep, each report.
namespace ibmedic::cluster {

// A remark that holds for a whole fleet is made once.
void fold_remarks(std::vector<Finding>& findings);

// Several hosts of one switch do not begin to flap at once by themselves.
void fold_flaps(const Membership& membership, std::vector<Finding>& findings);

// Moves what hosts say of their own cables to the fabric's findings, where it can explain loss. Of
// a fault that the sweep has seen too, one finding stays.
void pool_cable_findings(std::vector<Finding>& own, std::vector<Finding>& from_fabric);

}  // namespace ibmedic::cluster
