#pragma once

#include <string>
#include <vector>

#include "lib/diagnosis/observations.hpp"

// The words for a probe over a connection that failed.
namespace ibmedic {

// Its code, severity, size and action, and in `summary` what fails. One of the two calls below then
// says where, and makes that a sentence.
Finding finding_of(const Outcome& failed);

// The port fails with each of `partners`.
void convict_port(Finding& finding, const LinkEnd& port, const std::vector<std::string>& partners);

// It fails between these hosts, and nothing shows whose fault that is.
void leave_between(Finding& finding, std::vector<std::string> hosts);

// For a probe that a command asked for, and that was skipped.
Finding not_run(const LinkEnd& from, const Outcome& outcome);

}  // namespace ibmedic
