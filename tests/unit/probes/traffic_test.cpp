#include "probes/traffic.hpp"

#include <gtest/gtest.h>

namespace ibmedic::probes {
namespace {

bool is_busy(std::uint64_t packets, std::uint64_t own_datagrams) {
  LocalPort port{.worker = Worker(1), .resolver = Worker(1), .datagrams = own_datagrams};
  const Instant now = Clock::now();
  judge_traffic({.packets = 500}, {.packets = 500 + packets}, now - 3s, now, port);
  return port.busy;
}

TEST(Traffic, TheBurstOfACheckIsNoJob) {
  EXPECT_FALSE(is_busy(4200, 4150));
  EXPECT_TRUE(is_busy(4200, 150));
}

}  // namespace
}  // namespace ibmedic::probes
