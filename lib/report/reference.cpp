#include "lib/report/reference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <vector>

#include "lib/base/json_output.hpp"
#include "lib/base/text.hpp"

namespace ibmedic {
namespace {

using Json = nlohmann::ordered_json;

struct SourceText {
  std::string_view name;
  std::string_view what;
  std::string_view page;  // with the rules that its codes share
};

// In the order of EvidenceSource.
constexpr auto kSources = std::to_array<SourceText>({
    {"pings", "the agents' pings, as the collector or `analyze` judges them",
     "how-it-works.md#loss-and-delay"},
    {"own pings", "those that `check` and `probe` send", "how-it-works.md#loss-in-check-and-probe"},
    {"connections", "the probes that make QPs, connect and transfer",
     "how-it-works.md#connections"},
    {"agents", "whether each agent reports and answers", "how-it-works.md#agents"},
    {"audit", "a host's own ports, PCIe, devices and limits", "host-audit.md"},
    {"counters", "a host's own counters and flaps", "host-audit.md#counters-and-flaps"},
    {"comparison", "a host beside its like, whose common value is the *norm*",
     "host-audit.md#the-odd-one-out"},
    {"sweep", "the collector's sweeps of an InfiniBand fabric, and snapshots",
     "fabric.md#findings"},
    {"physical", "bit errors and modules, from a sweep, a table or mlxlink", "physical-layer.md"},
    {"cabling", "a topology beside its plan or, with none, each part beside its fellows",
     "cabling.md"},
    {"load", "the traffic of `accept` and `verify`", "acceptance.md"},
    {"log", "a job's log, as `explain` reads it", "explain.md#who-is-blamed"},
});
static_assert(kSources.size() == static_cast<std::size_t>(EvidenceSource::kLog) + 1);

std::string_view source_name(const CatalogueCase& one) {
  return kSources.at(static_cast<std::size_t>(one.source)).name;
}

std::string case_line(const CatalogueCase& one) {
  return fmt::format("{} ({}): {}", to_string(one.severity), source_name(one), one.condition);
}

Json entry_json(const ConfiguredEntry& configured) {
  const CatalogueEntry& entry = *configured.entry;
  Json cases = Json::array();
  std::vector<std::string> lines;
  for (const CatalogueCase& one : entry.cases) {
    lines.push_back(case_line(one));
    cases.push_back({{"evidence", source_name(one)},
                     {"severity", to_string(one.severity)},
                     {"condition", one.condition},
                     {"remedy", one.remedy.empty() ? entry.remedy : one.remedy}});
  }
  Json json = {{"code", entry.code},
               {"meaning", entry.meaning},
               {"severity", to_string(entry.severity)},
               {"condition", fmt::format("{}", fmt::join(lines, "\n"))},
               {"remedy", entry.remedy},
               {"cases", cases},
               {"notes", entry.notes}};
  if (configured.severity) {
    json["configured_severity"] = to_string(*configured.severity);
  }
  return json;
}

std::string link_to(const CatalogueEntry& entry) {
  return fmt::format("[`{0}`](#{0})", entry.code);
}

std::string sources_markdown() {
  std::string text = "| evidence | what it is | codes |\n|---|---|---|\n";
  for (const SourceText& source : kSources) {
    std::vector<std::string> codes;
    for (const CatalogueEntry& entry : catalogue()) {
      if (std::ranges::count(entry.cases, source.name, source_name) > 0) {
        codes.push_back(link_to(entry));
      }
    }
    text += fmt::format("| [{}]({}) | {} | {} |\n", source.name, source.page, source.what,
                        fmt::join(codes, ", "));
  }
  return text;
}

std::string entry_markdown(const CatalogueEntry& entry) {
  const bool own_remedies =
      std::ranges::any_of(entry.cases, [](const auto& one) { return !one.remedy.empty(); });
  std::string text =
      fmt::format("\n### `{}`\n\n{} Default severity: {}.\n\n**Remedy:** {}\n\n", entry.code,
                  entry.meaning, to_string(entry.severity), entry.remedy);
  text += own_remedies ? "| evidence | severity | condition | remedy, where it differs |\n"
                         "|---|---|---|---|\n"
                       : "| evidence | severity | condition |\n|---|---|---|\n";
  for (const CatalogueCase& one : entry.cases) {
    text += fmt::format("| {} | {} | {} |{}\n", source_name(one), to_string(one.severity),
                        one.condition, own_remedies ? fmt::format(" {} |", one.remedy) : "");
  }
  for (const std::string_view note : entry.notes) {
    text += fmt::format("\n{}\n", note);
  }
  return text;
}

}  // namespace

std::string render_entry_text(const ConfiguredEntry& configured) {
  const CatalogueEntry& entry = *configured.entry;
  std::string text = wrap(entry.meaning, fmt::format("{}: ", entry.code));
  text += fmt::format("\nDefault severity: {}\n", to_string(entry.severity));
  if (configured.severity) {
    text +=
        fmt::format("Configured severity: {}, in every case\n", to_string(*configured.severity));
  }
  text += "\nCondition:\n";
  for (const CatalogueCase& one : entry.cases) {
    text += wrap(case_line(one), "  - ");
    if (!one.remedy.empty()) {
      text += wrap(one.remedy, "    Do: ");
    }
  }
  for (const std::string_view note : entry.notes) {
    text += '\n' + wrap(note, "  ");
  }
  return text + '\n' + wrap(entry.remedy, "Remedy: ");
}

std::string render_codes_text() {
  std::size_t longest = 0;
  for (const CatalogueEntry& entry : catalogue()) {
    longest = std::max(longest, entry.code.size());
  }
  std::string text;
  for (const CatalogueEntry& entry : catalogue()) {
    text += wrap(entry.meaning, fmt::format("{:{}}  ", entry.code, longest));
  }
  return text;
}

std::string render_entry_json(const ConfiguredEntry& configured) {
  return json_text(entry_json(configured), 2) + '\n';
}

std::string render_codes_json(std::span<const ConfiguredEntry> entries) {
  Json codes = Json::array();
  for (const ConfiguredEntry& configured : entries) {
    codes.push_back(entry_json(configured));
  }
  return json_text(Json{{"codes", codes}}, 2) + '\n';
}

std::string render_codes_markdown() {
  std::string text = R"(<!-- Generated from lib/report/catalogue by `./dev docs`. Edit it there. -->

# Findings

Each code with its meaning, its conditions and its remedy, as `ibmedic help CODE` prints them. A code has a
row for each way in which it is raised, with the severity that it then has. `[severity]` in the configuration
can change any code's severity, and [performance.md](performance.md#detection) says how soon a fault is named.

## Index

| code | default severity | meaning |
|---|---|---|
)";
  for (const CatalogueEntry& entry : catalogue()) {
    text +=
        fmt::format("| {} | {} | {} |\n", link_to(entry), to_string(entry.severity), entry.meaning);
  }
  text += "\n## Evidence\n\nEach kind links to the rules that its codes share.\n\n" +
          sources_markdown() + "\n## Codes\n";
  for (const CatalogueEntry& entry : catalogue()) {
    text += entry_markdown(entry);
  }
  return text;
}

}  // namespace ibmedic
