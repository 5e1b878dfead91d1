#include "lib/diagnosis/evidence/ping_log.hpp"

#include <gmock/gmock.h>

namespace ibmedic::diagnosis {
namespace {

constexpr Instant kStart = Instant() + 1h;
constexpr std::array<PortId, 2> kPeers = {7, 9};

TEST(PingLog, OldPingsAreMergedAndStillCountUntilTheyExpire) {
  PingLog log;
  Instant now = kStart;
  for (; now < kStart + 30min; now += 10s) {
    const std::uint32_t lost = now == kStart + 25min ? 1 : 0;
    log.add({1, now, now + 10s, {{.sent = 100, .lost = lost}, {.sent = 50}}}, kPeers);
  }
  EXPECT_NEAR(log.answers(log.find(9), now - 4min).estimate, 24 * 50, 1);
  EXPECT_LT(log.answers(log.find(9), kStart).estimate, 13 * 6 * 50);
  EXPECT_NEAR(log.pings_per_second(), 15, 0.1);
  std::vector<Instant> failures;
  log.for_each_failure(kStart, [&](const PingLog::Failure& one) { failures.push_back(one.first); });
  EXPECT_THAT(failures, testing::ElementsAre(kStart + 25min));
}

TEST(PingLog, AnswersThatAreOnlyCountedGoToThePeersThatAnswer) {
  PingLog log;
  log.add({1, kStart, kStart + 10s, {{.sent = 100}, {.sent = 100}}}, kPeers);
  log.add({1, kStart + 10s, kStart + 11s, {{.sent = 10}, {.sent = 10, .lost = 10}}}, kPeers);
  log.add_progress(40, kStart + 15s);
  EXPECT_NEAR(log.answers(log.find(7), kStart + 11s).certain, 40, 0.01);
  EXPECT_EQ(log.answers(log.find(9), kStart + 11s).estimate, 0);
}

TEST(PingLog, TheLateRepliesOfAWayThatWasDeadMakeNoQueueOfItsLosses) {
  PingLog log;
  log.add({1, kStart, kStart + 2s, {{.sent = 9, .lost = 9}, {.sent = 2, .lost = 2}}}, kPeers);
  const Tally late{.sent = 3, .min_rtt_us = 2e6};
  log.add({1, kStart + 2s, kStart + 3s, {late, late}}, kPeers);
  std::vector<float> times;
  log.for_each_failure(kStart, [&](const PingLog::Failure& one) { times.push_back(one.rtt_us); });
  EXPECT_THAT(times, testing::ElementsAre(0, 2e6));
}

}  // namespace
}  // namespace ibmedic::diagnosis
