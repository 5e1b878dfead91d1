#include "lib/report/catalogue.hpp"

#include <algorithm>
#include <iterator>
#include <unordered_map>

#include "lib/report/catalogue/entries.hpp"

namespace ibmedic {

std::span<const CatalogueEntry> catalogue() {
  static const std::vector<CatalogueEntry> kEntries = [] {
    std::vector<CatalogueEntry> all;
    for (const auto subject : {entries::paths, entries::probes, entries::ports, entries::hosts,
                               entries::roce, entries::fabric, entries::physical,
                               entries::acceptance, entries::changes, entries::logs}) {
      std::ranges::move(subject(), std::back_inserter(all));
    }
    std::ranges::sort(all, {}, &CatalogueEntry::code);
    return all;
  }();
  return kEntries;
}

std::vector<std::string_view> all_codes() {
  std::vector<std::string_view> codes;
  std::ranges::transform(catalogue(), std::back_inserter(codes), &CatalogueEntry::code);
  return codes;
}

const CatalogueEntry* find_code(std::string_view code) {
  static const auto kByCode = [] {
    std::unordered_map<std::string_view, const CatalogueEntry*> by_code;
    for (const CatalogueEntry& entry : catalogue()) {
      by_code.emplace(entry.code, &entry);
    }
    return by_code;
  }();
  const auto found = kByCode.find(code);
  return found == kByCode.end() ? nullptr : found->second;
}

Kind kind_of(std::string_view code) {
  const CatalogueEntry* entry = find_code(code);
  return entry == nullptr ? Kind::kOther : entry->kind;
}

}  // namespace ibmedic
