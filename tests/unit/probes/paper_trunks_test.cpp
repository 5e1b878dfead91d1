#include "tests/unit/probes/paper_faults.hpp"

namespace ibmedic {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(PaperCluster, BlamesNoHostForAnUplinkThatNoTopologyShows) {
  for (unsigned seed = 0; seed < 2 * kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    PaperCluster site(seed < kSeeds ? 24 : 64, seed);
    settle(site);
    site.loss = uplink_of(1, seed % 2 == 0 ? 1 : 0.1);
    site.run(25s, [&] { return !site.report().bad_hosts().empty(); });
    EXPECT_THAT(site.report().bad_hosts(), IsEmpty());
    EXPECT_THAT(site.faults(), Contains("packet_loss the fabric"));
    EXPECT_LE(site.faults().size(), 2);
  }
}

TEST(PaperCluster, NamesAnUplinkOfTheTopology) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    PaperCluster site(48, seed);
    add_tree(site);
    settle(site);
    site.loss = uplink_of(1, seed % 2 == 0 ? 1 : 0.1);
    site.run(15s);
    EXPECT_THAT(site.ever, Each(HasSubstr("link leaf1 - spine0")));
    EXPECT_EQ(site.faults().size(), 1);
    EXPECT_EQ(site.report().affected_hosts().size(), seed % 2 == 0 ? kHostsPerLeaf : 0);
    expect_repair(site);
  }
}

TEST(PaperCluster, NamesALossyUplinkOfASmallClusterAndNothingElseOnTheWay) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    PaperCluster site(6, seed);
    const ProbedFabric tree(3, 1, 2, ProbedFabric::Known::kTopologyConf);
    site.fabric.model = std::make_shared<paths::PathModel>(tree.topology);
    site.run(10s + seed * 250ms);
    site.loss = [](int a, int b, bool) { return (a < 2) != (b < 2) ? 0.0975 : 0.0; };
    site.run(20s);
    EXPECT_THAT(site.ever, Each(HasSubstr("link leaf0 - spine0"))) << "seed " << seed;
    EXPECT_THAT(site.faults(), ElementsAre("packet_loss link leaf0 - spine0")) << "seed " << seed;
  }
}

TEST(PaperCluster, BlamesNoOneOfTheUplinksThatAdaptiveRoutingUsesAlike) {
  for (unsigned seed = 0; seed < 2 * kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    PaperCluster site(64, seed);
    const ProbedFabric tree(8, 4, kHostsPerLeaf);
    site.fabric.model = std::make_shared<paths::PathModel>(tree.topology, tree.routes);
    for (auto& host : site.hosts) {
      host.port().info.infiniband = true;
    }
    settle(site);
    site.loss = uplink_of(1, seed % 2 == 0 ? 0.5 : 0.04);
    site.run(12s);
    EXPECT_THAT(site.ever, Each(testing::EndsWith(" or another")));
    EXPECT_EQ(site.faults().size(), 1);
  }
}

TEST(PaperCluster, ANewFaultDoesNotKeepARepairedOneAlive) {
  PaperCluster site(24, 1);
  add_tree(site);
  settle(site);
  site.loss = cable_of(2, 1);
  site.run(20s);
  site.loss = uplink_of(1, 1);
  site.run(20s);
  EXPECT_THAT(site.faults(), ElementsAre("link_down link leaf1 - spine0"));
}

TEST(PaperCluster, ADeadSwitchIsOneFindingWithOrWithoutATopology) {
  for (const bool known : {true, false}) {
    PaperCluster site(48, 1);
    if (known) {
      add_tree(site);
    }
    settle(site);
    site.loss = [](int a, int b, bool) { return std::min(a, b) < kHostsPerLeaf ? 1.0 : 0.0; };
    site.run(12s);
    EXPECT_THAT(site.faults(),
                ElementsAre(known ? "switch_down switch leaf0" : "switch_down the fabric"));
    EXPECT_EQ(site.report().affected_hosts().size(), kHostsPerLeaf);
    EXPECT_THAT(site.report().bad_hosts(), IsEmpty());
  }
}

TEST(PaperCluster, BlamesNoHostForASwitchThatNoTopologyShows) {
  for (unsigned seed = 0; seed < 2 * kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    PaperCluster site(48, seed);
    settle(site);
    const double rate = seed % 2 == 0 ? 1 : 0.1;
    site.loss = [=](int a, int b, bool) { return std::min(a, b) < kHostsPerLeaf ? rate : 0.0; };
    site.run(20s);
    EXPECT_THAT(site.faults(),
                ElementsAre(rate == 1 ? "switch_down the fabric" : "packet_loss the fabric"));
    site.loss = cable_of(0, 0);
    site.run(20s);
    EXPECT_THAT(site.ever, Each(HasSubstr("the fabric")));
  }
}

TEST(PaperCluster, BlamesNoLeafForChanceLosses) {
  PaperCluster site(96, 1);
  const ProbedFabric tree(3, 4, 32);
  site.fabric.model = std::make_shared<paths::PathModel>(tree.topology, tree.routes);
  for (auto& host : site.hosts) {
    host.port().info.infiniband = true;
  }
  site.loss = [](int, int, bool) { return 1.5e-3; };
  site.run(60s);
  EXPECT_EQ(site.report().coverage->ports_probed, 96);
  EXPECT_THAT(site.ever, IsEmpty());
}

}  // namespace
}  // namespace ibmedic
