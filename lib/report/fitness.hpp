#pragma once

#include <span>
#include <string>
#include <vector>

#include "lib/report/report.hpp"

// Which hosts a report keeps from jobs.
namespace ibmedic {

// Whether it makes the host a bad or an affected one. A suspect among alternatives is neither.
bool keeps_from_jobs(const Finding& finding, const std::string& host);

// One on the finding or on the whole host. That which allows jobs wins.
const Silence* silence_on(std::span<const Silence> silences, const std::string& host,
                          const Finding& finding);

// Those that should get no job, silenced or not, in order of name.
std::vector<std::string> hosts_to_avoid(const Report& report);

}  // namespace ibmedic
