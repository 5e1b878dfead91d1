#include "tests/unit/probes/paper_faults.hpp"

namespace ibmedic {
namespace {

using testing::AnyOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(PaperCluster, PortsThatGoDownTogetherAreOneFindingAndTheLastBackIsNotBlamed) {
  PaperCluster site(48, 1);
  add_tree(site);
  settle(site);
  for (int host = 0; host < kHostsPerLeaf; ++host) {
    site.port_down(host);
  }
  site.run(8s);
  for (int host = 0; host < kHostsPerLeaf; ++host) {
    site.new_epoch(host);
    site.run(1s);
  }
  EXPECT_THAT(site.ever, ElementsAre("switch_down switch leaf0"));
  expect_repair(site);

  for (int host = 0; host < 48; ++host) {
    site.port_down(host, PortState::kInit);
  }
  site.run(8s);
  ASSERT_THAT(site.ever, ElementsAre("port_down the fabric"));
  EXPECT_THAT(site.report().findings[0].summary, HasSubstr("subnet manager"));
}

TEST(PaperCluster, TellsTheKindsOfSilenceApart) {
  PaperCluster site(8, 1);
  settle(site);
  site.hosts[1].running = false;  // killed
  site.hosts[2].running = false;  // no power
  site.run(7s);                   // Three at once would have a common cause.
  site.hosts[3].reports = false;  // no management network
  site.hosts[4].leaving = true;
  site.new_epoch(5);  // restarted
  for (int round = 0; round < 8; ++round) {
    site.run(3s);
    for (const int host : {1, 2, 3}) {
      site.pipeline.evidence().take_knock(PaperCluster::name(host), host == 1, site.now);
    }
  }
  EXPECT_THAT(site.faults(),
              ElementsAre("agent_silent h1", "agent_silent h3", "host_unreachable h2"));
  EXPECT_THAT(site.ever, Each(AnyOf(HasSubstr("agent_silent"), "host_unreachable h2")));
  EXPECT_TRUE(site.pipeline.forget_host("h2"));
  site.run(1s);
  EXPECT_THAT(site.report().bad_hosts(), IsEmpty());
}

TEST(PaperCluster, BlamesNobodyAfterBeingAwayForMinutes) {
  PaperCluster site(8, 1);
  settle(site);
  site.run_unheard(5min);
  site.new_epoch(3);
  site.run_unheard(1min);
  site.run(40s);
  EXPECT_THAT(site.ever, IsEmpty());
  EXPECT_EQ(site.report().coverage->pairs, 8 * 7);
}

TEST(PaperCluster, ForgetsTheOldNameOfARenamedHostAndNoOther) {
  PaperCluster site(4, 1);
  for (int host = 0; host < 4; ++host) {
    site.hosts[host].port().info.address.gid = {0xfe, 0x80, static_cast<std::uint8_t>(host)};
  }
  settle(site);
  site.hosts[2].status.name = "new";
  site.new_epoch(2);
  site.run(30s);
  EXPECT_THAT(site.ever, IsEmpty());
  EXPECT_EQ(site.report().coverage->hosts, 4);
  EXPECT_FALSE(site.pipeline.evidence().hosts().contains("h2"));
}

TEST(PaperCluster, AnAgentThatStaysAwayWarnsAfterAnHourOnlyIfItsHostIsUp) {
  PaperCluster site(4, 1);
  settle(site);
  site.hosts[1].leaving = site.hosts[2].leaving = true;
  site.run(5s);
  site.hosts[0].leaving = site.hosts[3].leaving = true;
  site.run(5s);
  for (const Duration away : {55min, 10min}) {
    EXPECT_THAT(site.ever, IsEmpty());
    site.now += away;
    site.pipeline.evidence().take_knock("h1", true, site.now);
    site.pipeline.evidence().take_knock("h2", false, site.now);
    site.run(2s);
  }
  EXPECT_THAT(site.faults(), ElementsAre("agent_stopped h1"));
}

}  // namespace
}  // namespace ibmedic
