#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "lib/report/finding.hpp"
#include "lib/report/kind.hpp"

// What each finding's code stands for. `ibmedic help` and docs/findings.md are made from it.
namespace ibmedic {

enum class EvidenceSource : std::uint8_t {
  kPings,
  kCheckPings,
  kConnections,
  kAgents,
  kAudit,
  kCounters,
  kComparison,
  kSweep,
  kPhysical,
  kCabling,
  kLoad,
  kLog,
};

// One way in which a code is raised.
struct CatalogueCase {
  EvidenceSource source = EvidenceSource::kPings;
  Severity severity = Severity::kInfo;
  std::string_view condition;
  std::string_view remedy;  // empty where it is the entry's
};

// Texts are whole sentences. They name a setting in full, as `collector.clear_after`.
struct CatalogueEntry {
  std::string_view code;
  Kind kind = Kind::kOther;
  Severity severity = Severity::kInfo;  // the default; a case may have another
  std::string_view meaning;
  std::string_view remedy;  // one imperative sentence, fit to be a finding's action
  std::vector<CatalogueCase> cases;
  std::vector<std::string_view> notes;  // what holds for several cases
};

// In the order of the codes.
std::span<const CatalogueEntry> catalogue();
std::vector<std::string_view> all_codes();

// Null for an unknown code.
const CatalogueEntry* find_code(std::string_view code);

}  // namespace ibmedic
