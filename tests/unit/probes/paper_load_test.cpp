// Loss and delay under a job's load, and the extra pings that a faint loss gets.

#include "lib/diagnosis/pace.hpp"
#include "tests/unit/probes/paper_faults.hpp"

namespace ibmedic {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(PaperLoad, ABusyCableThatLosesWarnsUntilItIsIdleAndThenStaysBad) {
  PaperCluster site(8, 1);
  settle(site);
  site.hosts[2].load = Load::kBusy;
  site.loss = cable_of(2, 0.05);
  site.run(1min);
  EXPECT_THAT(site.faults(), ElementsAre("packet_loss h2"));
  EXPECT_THAT(site.ever_bad, IsEmpty());
  site.hosts[2].load = Load::kIdle;
  site.run(40s);
  EXPECT_THAT(site.report().bad_hosts(), ElementsAre("h2"));
  site.hosts[2].load = Load::kBusy;
  site.rtt_us = [](int a, int b) { return a == 2 || b == 2 ? 900.0 : 5.0; };
  EXPECT_FALSE(site.run(1min, [&] { return site.report().bad_hosts().empty(); }));
}

TEST(PaperLoad, ABusyCableIsConvictedByItsCounters) {
  PaperCluster site(8, 1);
  site.hosts[2].load = Load::kBusy;
  site.hosts[2].status.findings = {
      {"link_errors", Severity::kWarning, host_subject(end_of("h2", site.hosts[2].port().info))}};
  site.run(20s);
  site.loss = cable_of(2, 0.05);
  site.run(30s);
  EXPECT_THAT(site.report().bad_hosts(), ElementsAre("h2"));
}

TEST(PaperLoad, CongestionDrainsNobodyThoughTheAgentsAreOfTheLastRelease) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    PaperCluster site(16, seed);
    for (PaperCluster::Host& host : site.hosts) {
      host.is_old = true;
    }
    settle(site);
    site.loss = [](int a, int b, bool) { return a % 4 == 0 || b % 4 == 0 ? 0.03 : 0; };
    site.rtt_us = [](int a, int b) { return a % 4 == 0 || b % 4 == 0 ? 900.0 : 5.0; };
    site.run(1min);
    EXPECT_THAT(site.faults(), ElementsAre("congestion the fabric"));
    site.rtt_us = [](int, int) { return 5.0; };
    site.loss = cable_of(5, 1);
    site.run(1min);
    EXPECT_THAT(site.ever_bad, ElementsAre("h5"));
  }
}

TEST(PaperLoad, ChanceLossesOfAgentsThatListCleanPingsLateAreNoFinding) {
  PaperCluster site(96, 1);
  site.know_leaves(32);
  for (PaperCluster::Host& host : site.hosts) {
    host.is_old = true;
  }
  site.loss = [](int, int, bool) { return 1.5e-3; };
  site.run(1min);
  EXPECT_THAT(site.ever, IsEmpty());
}

TEST(PaperLoad, TimestampsShowADelayThatAWakingCpuCouldHide) {
  for (const bool timestamps : {true, false}) {
    PaperCluster site(8, 1);
    for (PaperCluster::Host& host : site.hosts) {
      host.is_old = !timestamps;
    }
    site.rtt_us = [](int a, int b) { return a == 6 || b == 6 ? 200.0 : 4.0; };
    site.run(40s);
    EXPECT_EQ(site.faults(),
              timestamps ? std::set<std::string>{"high_latency h6"} : std::set<std::string>());
  }
}

TEST(PaperLoad, AFaintLossGetsMorePingsWithinTheBudgetAndOnlyWhileItLasts) {
  PaperCluster site(16, 1);
  settle(site);
  const auto most_faster = [&] {
    std::ptrdiff_t most = 0;
    for (const PaperCluster::Host& host : site.hosts) {
      most = std::max(most, std::ranges::count(host.peers, true, &Peer::faster));
    }
    return most;
  };
  EXPECT_EQ(most_faster(), 0);
  site.loss = cable_of(3, 0.003);
  ASSERT_TRUE(
      site.run(5min, [&] { return std::ranges::any_of(site.hosts[3].peers, &Peer::faster); }));
  EXPECT_FALSE(site.run(3min, [&] { return most_faster() > kMostFasterPeers; }));
  EXPECT_THAT(site.ever, ElementsAre("packet_loss h3"));
  site.loss = cable_of(3, 0);
  EXPECT_TRUE(site.run(5min, [&] { return site.faults().empty(); }));
  EXPECT_TRUE(site.run(2min, [&] { return most_faster() == 0; }));
  EXPECT_THAT(site.ever_bad, IsEmpty());
}

TEST(PaperLoad, LossOnABusyPortWithEcnMarksIsCongestion) {
  PaperCluster site(8, 1);
  settle(site);
  site.hosts[2].load = Load::kBusy;
  site.hosts[2].ecn_marks = 20'000;
  site.loss = cable_of(2, 0.05);
  site.run(1min);
  EXPECT_THAT(site.ever, ElementsAre("congestion h2"));
}

}  // namespace
}  // namespace ibmedic
