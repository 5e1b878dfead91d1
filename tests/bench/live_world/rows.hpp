#pragma once

#include <random>
#include <span>

#include "tests/bench/live_world/script.hpp"

namespace ibmedic::live {

using Random = std::mt19937_64;

// A history that the collector must get right. Row 0 is a cable that loses 5%.
struct Row {
  int number = 0;
  const char* what = "";
  void (*write)(const Site&, Random&, Script&) = nullptr;
  bool small = false;  // four hosts under two leaves, not 64 under eight
};

std::span<const Row> rows();

// An hour of faults that start, worsen, come in bursts, overlap and are repaired, among jobs,
// congestion, reboots and failovers.
void write_random_hour(const Site& site, Random& random, Script& script);

}  // namespace ibmedic::live
