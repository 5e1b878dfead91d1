#include "lib/diagnosis/detect/link/totals.hpp"

#include <fmt/format.h>

namespace ibmedic {

std::optional<Finding> judge_totals(const LinkEnd& end, const fabric::PortCounters& totals,
                                    const fabric::PortCounters* earlier) {
  const fabric::CounterValues gained =
      earlier == nullptr ? fabric::CounterValues() : growth(*earlier, totals);
  Finding finding{.code = "link_errors", .subject = {.kind = Subject::Kind::kLink, .ends = {end}}};
  std::vector<std::string> counters;
  bool grew = false;
  for (const fabric::Counter counter : fabric::kAllCounters) {
    const ErrorCounts counts = error_counts(counter);
    if (counts.warning == 0 || totals[counter] < counts.warning) {
      continue;
    }
    const bool grows = gained[counter] >= counts.warning;
    const bool is_full = totals.saturated(counter);
    // A total that stood still between two readings is of the past, unless it could not move.
    if (grows || ((earlier == nullptr || is_full) && counts.critical > 0 &&
                  totals[counter] >= counts.critical)) {
      finding.severity = Severity::kWarning;
    }
    grew = grew || grows;
    counters.push_back(fmt::format("{} {}{}", counter_name(counter), totals[counter],
                                   grows     ? fmt::format(" (+{})", gained[counter])
                                   : is_full ? " (full)"
                                             : ""));
  }
  if (counters.empty()) {
    return std::nullopt;
  }
  finding.summary =
      fmt::format("{} has counted {}{}.", describe(end), fmt::join(counters, ", "),
                  grew ? ", and more between the two readings" : "; totals do not say when");
  finding.action = grew ? "Clean and reseat both ends of the cable; replace it if the errors go on."
                        : "Reset them with `perfquery -R LID PORT`, and read them again in ten "
                          "minutes. If they have grown, reseat or replace the cable.";
  return finding;
}

}  // namespace ibmedic
