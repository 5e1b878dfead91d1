#include "lib/report/reference.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "lib/base/text.hpp"

namespace ibmedic {
namespace {

CatalogueEntry made_up() {
  return {.code = "cable_eaten",
          .severity = Severity::kWarning,
          .meaning = "A mouse has eaten a cable.",
          .remedy = "Get a cat.",
          .cases = {{EvidenceSource::kSweep, Severity::kWarning, "It is gnawed."},
                    {EvidenceSource::kLog, Severity::kCritical, "It is gone.", "Get a cable."}},
          .notes = {"Rats count too."}};
}

TEST(Reference, TheTextHasEachPartOfAnEntry) {
  const CatalogueEntry entry = made_up();
  EXPECT_EQ(render_entry_text({&entry, Severity::kInfo}), R"(cable_eaten: A mouse has eaten a cable.

Default severity: warning
Configured severity: info, in every case

Condition:
  - warning (sweep): It is gnawed.
  - critical (log): It is gone.
    Do: Get a cable.

  Rats count too.

Remedy: Get a cat.
)");
}

TEST(Reference, InJsonEachCaseHasARemedy) {
  const CatalogueEntry entry = made_up();
  EXPECT_EQ(nlohmann::json::parse(render_entry_json({&entry})), nlohmann::json::parse(R"json({
    "code": "cable_eaten", "meaning": "A mouse has eaten a cable.", "severity": "warning",
    "condition": "warning (sweep): It is gnawed.\ncritical (log): It is gone.",
    "remedy": "Get a cat.", "notes": ["Rats count too."],
    "cases": [
      {"evidence": "sweep", "severity": "warning", "condition": "It is gnawed.",
       "remedy": "Get a cat."},
      {"evidence": "log", "severity": "critical", "condition": "It is gone.",
       "remedy": "Get a cable."}]})json"));
}

TEST(Reference, NoLineIsWiderThanATerminal) {
  std::string text = render_codes_text();
  for (const CatalogueEntry& entry : catalogue()) {
    text += render_entry_text({&entry, Severity::kCritical});
  }
  for (const std::string_view line : split(text, '\n')) {
    EXPECT_LE(line.size(), 80U) << line;
  }
}

}  // namespace
}  // namespace ibmedic
