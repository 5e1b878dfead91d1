#pragma once

#include <optional>
#include <span>
#include <string>

#include "lib/report/catalogue.hpp"

// The catalogue, for those who look a code up.
namespace ibmedic {

// An entry, and the severity that `[severity]` gives its code.
struct ConfiguredEntry {
  const CatalogueEntry* entry = nullptr;
  std::optional<Severity> severity;
};

// For a person, in 80 columns.
std::string render_entry_text(const ConfiguredEntry& configured);
std::string render_codes_text();

// Each ends in a newline.
std::string render_entry_json(const ConfiguredEntry& configured);
std::string render_codes_json(std::span<const ConfiguredEntry> entries);

// All of docs/findings.md.
std::string render_codes_markdown();

}  // namespace ibmedic
