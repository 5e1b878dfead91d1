#include "tests/unit/probes/paper_faults.hpp"

namespace ibmedic {
namespace {

using testing::AnyOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(PaperCluster, NamesADeadCableAndKeepsThatNameWhileItClears) {
  for (unsigned seed = 0; seed < 2 * kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    PaperCluster site(seed % 2 == 0 ? 4 : 48, seed);
    settle(site);
    site.loss = cable_of(2, 1);
    EXPECT_TRUE(await(site, "link_down h2", 5s));
    site.run(5s);
    site.loss = cable_of(2, 0);
    site.run(9s);
    EXPECT_THAT(site.faults(), ElementsAre("link_down h2"));
    EXPECT_THAT(site.ever, Each(HasSubstr(" h2")));
    expect_repair(site);
  }
}

TEST(PaperCluster, NamesALossyCableWithItsRate) {
  for (unsigned seed = 0; seed < 2 * kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    PaperCluster site(seed % 2 == 0 ? 4 : 48, seed);
    settle(site);
    site.loss = cable_of(1, 0.0975);
    ASSERT_TRUE(await(site, "packet_loss h1", 20s));
    EXPECT_GT(*site.report().findings[0].loss_rate, 0.04);
    site.run(30s);
    ASSERT_THAT(site.ever, ElementsAre("packet_loss h1"));
    EXPECT_THAT(site.report().bad_hosts(), ElementsAre("h1"));
    EXPECT_NEAR(*site.report().findings[0].loss_rate, 0.1, 0.04);
    EXPECT_FALSE(site.report().findings[0].size_bytes);
    expect_repair(site);
  }
}

TEST(PaperCluster, TheFirstRateIsNotDilutedByTheTimeBeforeTheFault) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    PaperCluster site(4, seed);
    site.run(25s + seed * 250ms);
    site.loss = cable_of(1, 0.0975);
    ASSERT_TRUE(await(site, "packet_loss h1", 20s)) << "seed " << seed;
    EXPECT_GT(*site.report().findings[0].loss_rate, 0.03) << "seed " << seed;
    // It rests on about eight losses, which came close enough together to be noticed.
    EXPECT_LT(*site.report().findings[0].loss_rate, 0.5) << "seed " << seed;
    EXPECT_THAT(site.ever, ElementsAre("packet_loss h1")) << "seed " << seed;
  }
}

TEST(PaperCluster, FindsASlightLossInTheLongWindow) {
  PaperCluster site(5, 3);
  settle(site);
  site.loss = cable_of(1, 0.005);
  EXPECT_TRUE(await(site, "packet_loss h1", 4min));
  EXPECT_THAT(site.ever, ElementsAre("packet_loss h1"));
}

TEST(PaperCluster, GivesTheSizeWhereOnlyLargePingsAreLost) {
  PaperCluster site(4, 1);
  settle(site);
  site.loss = [](int a, int b, bool large) { return large && (a == 3 || b == 3) ? 1.0 : 0.0; };
  site.run(10s);
  ASSERT_THAT(site.ever, ElementsAre("packet_loss h3"));
  EXPECT_EQ(site.report().findings[0].size_bytes, 4096);
  EXPECT_GT(site.report().findings[0].loss_rate, 0.9);
}

TEST(PaperCluster, NamesTwoDeadCablesSideBySide) {
  PaperCluster site(12, 1);
  settle(site);
  site.loss = [](int a, int b, bool) { return a / 2 == 2 || b / 2 == 2 ? 1.0 : 0.0; };
  site.run(8s);
  EXPECT_THAT(site.faults(), ElementsAre("link_down h4", "link_down h5"));
}

TEST(PaperCluster, ACableThatHasLongBeenDeadHidesNoOther) {
  for (const double rate : {1.0, 0.1}) {
    PaperCluster site(16, 1);
    settle(site);
    site.loss = cable_of(3, 1);
    site.run(25s);
    site.loss = [=](int a, int b, bool) {
      return std::max(cable_of(3, 1)(a, b, false), cable_of(9, rate)(a, b, false));
    };
    site.run(20s);
    EXPECT_THAT(site.report().bad_hosts(), ElementsAre("h3", "h9"));
    EXPECT_THAT(site.ever, Each(AnyOf(HasSubstr(" h3"), HasSubstr(" h9"))));
  }
}

TEST(PaperCluster, ANeighbourThatHasJustComeUpDoesNotClearADeadCable) {
  PaperCluster site(4, 1, {.clear_after = 3s});
  settle(site);
  site.loss = cable_of(0, 1);
  site.run(8s);
  site.new_epoch(3);
  EXPECT_FALSE(site.run(8s, [&] { return !site.faults().contains("link_down h0"); }));
}

TEST(PaperCluster, NamesASlowHostOnTheScaleOfRealAdapters) {
  PaperCluster site(8, 1);
  settle(site);
  site.rtt_us = [](int a, int b) { return a == 6 || b == 6 ? 900.0 : 5.0; };
  EXPECT_TRUE(await(site, "high_latency h6", 30s));
  EXPECT_THAT(site.ever, ElementsAre("high_latency h6"));
}

}  // namespace
}  // namespace ibmedic
