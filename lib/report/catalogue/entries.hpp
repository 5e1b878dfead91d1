#pragma once

#include <vector>

#include "lib/report/catalogue.hpp"

// The catalogue, with a file for each subject. After a change, run `./dev docs`.
namespace ibmedic::entries {

using enum EvidenceSource;
using enum Severity;

std::vector<CatalogueEntry> paths();
std::vector<CatalogueEntry> probes();
std::vector<CatalogueEntry> ports();
std::vector<CatalogueEntry> hosts();
std::vector<CatalogueEntry> roce();
std::vector<CatalogueEntry> fabric();
std::vector<CatalogueEntry> physical();
std::vector<CatalogueEntry> acceptance();
std::vector<CatalogueEntry> changes();
std::vector<CatalogueEntry> logs();

}  // namespace ibmedic::entries
