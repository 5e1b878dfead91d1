#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/report/report.hpp"

namespace ibmedic {

// A cable or a switch that findings blame, or name as an alternative. It refers to the report.
struct Repair {
  Subject part;
  const Finding* worst = nullptr;
  std::vector<const Finding*> findings;
  bool certain = false;
  std::map<std::string, double> rates;

  // When the last of them ended; no value while one lasts.
  [[nodiscard]] std::optional<UnixTime> ended() const;
  [[nodiscard]] std::vector<Job> jobs() const;
};

// A silence is often for the very repair, so it takes nothing off the list.
inline Severity severity_of(const Finding& finding) {
  return finding.silenced.value_or(finding.severity);
}

std::vector<Repair> repairs_in(const Report& report);

// As text for a technician.
std::string render_ticket(const Report& report);

}  // namespace ibmedic
