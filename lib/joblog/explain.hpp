#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "lib/joblog/identities.hpp"
#include "lib/joblog/log.hpp"
#include "lib/report/report.hpp"

namespace ibmedic::joblog {

struct Explanation {
  Report report;

  // Where and when to look for more evidence.
  std::optional<TimeRange> time_range;  // of the lines that were recognised
  std::vector<std::string> hosts;       // that printed an error or were its peer; sorted
  std::vector<std::pair<std::string, std::string>> pairs;  // sender and peer of failed transfers
  std::map<std::string, std::set<std::string>> adapters;   // by host, those that carried them
};

// What happened first, and who is to blame. `known` goes before the log's own start-up lines in
// turning addresses into hosts.
Explanation explain(const Log& log, const Identities& known);

}  // namespace ibmedic::joblog
