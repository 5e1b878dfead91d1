#pragma once

#include <span>

#include "tests/bench/live_world/events.hpp"

namespace ibmedic::live {

// A history that the collector must get right. Row 0 is a cable that loses 5%.
struct Row {
  int number = 0;
  const char* what = "";
  void (*write)(const Site&, Random&, Script&) = nullptr;
  bool small = false;  // four hosts under two leaves, not 64 under eight
};

std::span<const Row> rows();

}  // namespace ibmedic::live
