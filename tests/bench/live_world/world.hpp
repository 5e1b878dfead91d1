#pragma once

#include "lib/report/report.hpp"
#include "tests/bench/live_world/bundle_check.hpp"
#include "tests/bench/live_world/rows.hpp"

namespace ibmedic::live {

// Plays a history to the collector's reasoning, with default settings, and shows each report.
void play(const Site& site, const Script& script, Knows knows, Random& random,
          const std::function<void(Duration, const Report&)>& show, BundleCheck* check = nullptr);

}  // namespace ibmedic::live
