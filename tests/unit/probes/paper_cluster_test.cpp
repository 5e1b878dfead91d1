#include "tests/unit/probes/paper_cluster.hpp"

#include <gmock/gmock.h>

#include "tests/unit/diagnosis/probed_fabric.hpp"

namespace ibmedic {
namespace {

using testing::AnyOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr unsigned kSeeds = 3;
constexpr int kHostsPerLeaf = 8;

auto cable_of(int host, double rate) {
  return [=](int a, int b, bool) { return a == host || b == host ? rate : 0.0; };
}

auto uplink_of(int leaf, double rate) {
  return [=](int a, int b, bool) {
    return (a / kHostsPerLeaf == leaf) != (b / kHostsPerLeaf == leaf) ? rate : 0.0;
  };
}

void add_tree(PaperCluster& site) {
  const ProbedFabric tree(static_cast<int>(site.hosts.size()) / kHostsPerLeaf, 1, kHostsPerLeaf,
                          ProbedFabric::Known::kTopologyConf);
  site.fabric.model = std::make_shared<paths::PathModel>(tree.topology);
}

void settle(PaperCluster& site) {
  site.run(20s);
  ASSERT_EQ(site.report().status(), "ok");
}

std::optional<Duration> await(PaperCluster& site, const std::string& fault, Duration limit) {
  return site.run(limit, [&] { return site.faults().contains(fault); });
}

// The finding ends, and nothing follows from what the long windows still hold.
void expect_repair(PaperCluster& site) {
  site.loss = cable_of(0, 0);
  EXPECT_TRUE(site.run(45s, [&] { return site.faults().empty(); }));
  site.ever.clear();
  site.run(20s);
  EXPECT_THAT(site.ever, IsEmpty());
}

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
  site.hosts[3].reports = false;  // no management network
  site.hosts[4].leaving = true;
  site.new_epoch(5);  // restarted
  for (int round = 0; round < 8; ++round) {
    site.run(3s);
    for (const int host : {1, 2, 3}) {
      site.diagnoser.evidence().take_knock(PaperCluster::name(host), host == 1, site.now);
    }
  }
  EXPECT_THAT(site.faults(),
              ElementsAre("agent_silent h1", "agent_silent h3", "host_unreachable h2"));
  EXPECT_THAT(site.ever, Each(AnyOf(HasSubstr("agent_silent"), "host_unreachable h2")));
  EXPECT_TRUE(site.diagnoser.forget_host("h2"));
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
  EXPECT_FALSE(site.diagnoser.evidence().hosts().contains("h2"));
}

TEST(PaperCluster, TheResultsOfANewerAgentsProbesCountAgainstNobody) {
  PaperCluster site(8, 1);
  settle(site);
  for (const int peer : {2, 3, 4}) {
    site.finish(1, peer, static_cast<Probe>(99), Result::kCorrupt);
    site.finish(5, peer, Probe::kTransfer, static_cast<Result>(99));
  }
  site.run(8s);
  EXPECT_THAT(site.ever, IsEmpty());
}

TEST(PaperCluster, OldCleanPingsTakeLessRoomAndStillCount) {
  PaperCluster site(4, 1);
  site.run(3min);
  const cluster::Membership& membership = site.diagnoser.membership();
  std::uint32_t sent = 0;
  for (const auto& sample :
       collect_samples(membership, membership.groups().at(0), site.now - 123s)) {
    sent += sample.tally.sent;
  }
  EXPECT_GT(sent, 4 * 20 * 80);
  EXPECT_LE(sent, 4 * 20 * 120);
  const auto batches =
      site.diagnoser.evidence().hosts().at("h0").batches_of(site.hosts[0].port().epoch);
  EXPECT_LE(std::ranges::count_if(batches, &TallyBatch::clean), 8);
}

TEST(PaperCluster, NamesASlowHostOnTheScaleOfRealAdapters) {
  PaperCluster site(8, 1);
  settle(site);
  site.rtt_us = [](int a, int b) { return a == 6 || b == 6 ? 900.0 : 5.0; };
  EXPECT_TRUE(await(site, "high_latency h6", 30s));
  EXPECT_THAT(site.ever, ElementsAre("high_latency h6"));
}

TEST(PaperCluster, AStallConvictsAPortOnlyWithTwoPartnersAndNoSuccess) {
  PaperCluster site(8, 1);
  settle(site);
  const auto stall = [&](int from, int to) {
    site.finish(from, to, Probe::kTransfer, Result::kStalled, 1 << 20);
  };
  stall(1, 2);
  stall(3, 4);
  stall(3, 5);
  site.finish(3, 2, Probe::kTransfer, Result::kOk, 4 << 20);
  site.run(8s);
  EXPECT_THAT(site.ever, IsEmpty());
  EXPECT_TRUE(std::ranges::any_of(site.hosts, [](const auto& host) {
    return std::ranges::any_of(host.peers,
                               [](const Peer& p) { return p.retest && p.host == "h2"; });
  }));
  stall(1, 6);
  site.run(8s);
  ASSERT_THAT(site.ever, ElementsAre("transfer_stalls h1"));
  EXPECT_EQ(site.report().findings[0].size_bytes, 1 << 20);
  site.finish(1, 7, Probe::kTransfer, Result::kOk, 1 << 20);
  expect_repair(site);
}

TEST(PaperCluster, InfinibandPortsWithNoKnownManagerFindTheirOwnFabric) {
  PaperCluster site(40, 1);
  for (auto& host : site.hosts) {
    host.port().info.infiniband = true;
  }
  site.loss = [](int a, int b, bool) { return (a < 20) != (b < 20) ? 1.0 : 0.0; };
  site.run(40s);
  EXPECT_THAT(site.ever, IsEmpty());
  EXPECT_EQ(site.diagnoser.membership().groups().size(), 2);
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
