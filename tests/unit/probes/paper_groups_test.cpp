#include "tests/unit/probes/paper_faults.hpp"

namespace ibmedic {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(PaperCluster, KnowsNothingAtFirstAndBlamesNothingForBackgroundLoss) {
  PaperCluster site(48, 1);
  site.run(1s);
  EXPECT_EQ(site.report().status(), "unknown");
  site.run(150s);
  EXPECT_EQ(site.report().status(), "ok");
  EXPECT_EQ(site.report().coverage->ports_probed, 48);
  EXPECT_THAT(site.ever, IsEmpty());
  for (const auto& host : site.hosts) {
    EXPECT_LE(host.peers.size(), 32);
    EXPECT_GE(std::ranges::count(host.peers, true, &Peer::standing), 2);
  }
}

TEST(PaperCluster, InfinibandPortsWithNoKnownManagerFindTheirOwnFabric) {
  PaperCluster site(40, 1);
  for (auto& host : site.hosts) {
    host.port().info.infiniband = true;
  }
  site.loss = [](int a, int b, bool) { return (a < 20) != (b < 20) ? 1.0 : 0.0; };
  site.run(40s);
  EXPECT_THAT(site.ever, IsEmpty());
  EXPECT_EQ(site.pipeline.membership().groups().size(), 2);
  EXPECT_EQ(site.report().coverage->pairs, 2 * 20 * 19);
}

TEST(PaperCluster, NamesAnInfinibandPortThatNeverFoundItsFabric) {
  PaperCluster site(8, 1);
  for (auto& host : site.hosts) {
    host.port().info.infiniband = true;
  }
  site.hosts[6].port().info.sm_lid = 9;  // alone under another subnet manager
  site.loss = [](int a, int b, bool) { return a == 3 || b == 3 || a == 6 || b == 6 ? 1.0 : 0.0; };
  site.run(30s);
  EXPECT_THAT(site.ever, ElementsAre("port_isolated h3"));
  site.loss = cable_of(6, 1);
  site.run(20s);
  EXPECT_THAT(site.faults(), IsEmpty());
}

}  // namespace
}  // namespace ibmedic
