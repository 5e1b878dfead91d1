#include <gmock/gmock.h>

#include "lib/base/error.hpp"
#include "lib/diagnosis/sweep/snapshots.hpp"
#include "tests/unit/diagnosis/fabric_lines.hpp"
#include "tests/unit/small_fabric.hpp"

namespace ibmedic::fabric {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class FabricChecks : public testing::Test {
 protected:
  std::vector<std::string> judge() { return lines_of(findings_ = fabric_findings(fabric_)); }
  Node& node(const std::string& name) {
    return fabric_.topology.nodes.at(SmallFabric::id(fabric_.topology, name));
  }
  Link& link(const std::string& name, PortNumber port) {
    return fabric_.topology.links.at(node(name).ports.at(port).link);
  }
  std::uint8_t& route(const std::string& name, const std::string& target) {
    return fabric_.routes.tables[SmallFabric::id(fabric_.topology, name)][SmallFabric::lid(target)];
  }

  SmallFabric plan_;
  Fabric fabric_ = plan_.sweep();
  std::vector<Finding> findings_;
};

// One switch, with a host at each of these rates, as a file gives it.
std::vector<std::string> judge_rates(const std::vector<std::string>& rates) {
  Fabric fabric;
  Topology& topology = fabric.topology;
  topology.add_node(NodeKind::kSwitch, 1, "leaf", 0);
  PortNumber port = 0;
  for (const std::string& rate : rates) {
    ++port;
    const NodeId host = topology.add_node(NodeKind::kAdapter, 0, "n" + std::to_string(port), 1);
    topology.connect({host, 1}, {0, port}, parse_rate(rate).value());
  }
  return lines_of(fabric_findings(fabric));
}

TEST_F(FabricChecks, AHealthyFabricHasNoFindingWhateverItsOldTotals) {
  plan_.counter("leaf1", 3, Counter::kSymbolErrors) = 60'000;
  plan_.counter("leaf1", 3, Counter::kLinkDowned) = 200;
  fabric_ = plan_.sweep();
  EXPECT_THAT(judge(), IsEmpty());
}

TEST_F(FabricChecks, ALinkBelowWhatBothEndsSupportIsDegraded) {
  link("leaf2", 3).active.lanes = 2;
  ASSERT_THAT(judge(), ElementsAre("warning link_degraded: link leaf2 port 3 - spine1 port 2"));
  EXPECT_EQ(findings_[0].summary,
            "The link runs at 2xHDR (100 Gb/s), not the 4xHDR (200 Gb/s) that both ends support.");
  EXPECT_THAT(findings_[0].crossing_hosts, testing::IsSupersetOf({"node03", "node04"}));
}

TEST_F(FabricChecks, ASlowLinkIsRightWhereAnEndCanDoNoMoreAndWrongWhereASettingHoldsItBack) {
  Link& slow = link("leaf2", 3);
  slow.active.speed = slow.possible.speed = slow.supported.speed = Speed::kEdr;
  EXPECT_THAT(judge(), IsEmpty());
  slow.supported = kHdr;
  ASSERT_THAT(judge(), ElementsAre(HasSubstr("link_degraded")));
  EXPECT_THAT(findings_[0].action, HasSubstr("ibportstate"));
}

TEST_F(FabricChecks, AFileShowsADegradedLinkOnlyBesideAClearMajority) {
  const auto first = ElementsAre("warning link_degraded: link n1 port 1 - leaf port 1");
  EXPECT_THAT(judge_rates({"4xEDR", "4xHDR", "4xHDR", "4xHDR"}), first);
  EXPECT_THAT(judge_rates({"1xHDR"}), first);
  EXPECT_THAT(judge_rates({"4xEDR", "4xEDR", "4xEDR", "4xHDR", "4xHDR", "4xHDR"}), IsEmpty());
  EXPECT_THAT(judge_rates({"4xHDR", "4xEDR", "4xEDR", "4xEDR"}), IsEmpty());
  EXPECT_THAT(judge_rates({"2xNDR", "4xHDR", "4xHDR", "4xHDR"}), IsEmpty());
  EXPECT_THAT(judge_rates({"1xXDR", "1xXDR"}), IsEmpty());
}

TEST_F(FabricChecks, NoMasterIsCriticalOnceAPortWaitsForOne) {
  fabric_.managers[0].state = ManagerState::kStandby;
  EXPECT_THAT(judge(), ElementsAre("warning no_subnet_manager: the fabric"));
  node("node04").ports[1].inactive = true;
  EXPECT_THAT(judge(), ElementsAre("critical no_subnet_manager: the fabric"));
}

TEST_F(FabricChecks, TheMasterMayBeBehindAGap) {
  plan_.managers.clear();
  plan_.silent = {"leaf3"};
  fabric_ = plan_.sweep();
  EXPECT_THAT(judge(), ElementsAre("info sweep_gap: the fabric"));
}

TEST_F(FabricChecks, TwoMastersAreBothNamed) {
  fabric_.managers.push_back({.guid = SmallFabric::guid("spine2"), .state = ManagerState::kMaster});
  ASSERT_THAT(judge(), ElementsAre("critical multiple_subnet_managers: the fabric"));
  EXPECT_THAT(findings_[0].evidence, ElementsAre("the manager on node01 mlx5_0 port 1 is master",
                                                 "the manager on spine2 is master"));
}

TEST_F(FabricChecks, ADuplicateLidNamesBothPortsAndBlamesNoRoute) {
  node("node05").ports[1].lid = 3;
  ASSERT_THAT(judge(), ElementsAre("critical duplicate_lid: the fabric"));
  EXPECT_EQ(findings_[0].summary,
            "LID 3 belongs to node03 mlx5_0 port 1 (on leaf2 port 1) and node05 mlx5_0 port 1 (on "
            "leaf3 port 1).");
  node("node05").ports[1].inactive = true;
  EXPECT_THAT(judge(), IsEmpty());
}

TEST_F(FabricChecks, ALidInsideAnotherPortsRangeIsADuplicateToo) {
  node("node04").ports[1].lmc = 1;
  EXPECT_THAT(judge(), ElementsAre("critical duplicate_lid: the fabric"));
}

TEST_F(FabricChecks, AHostWithASwitchsLidBlamesNoRoute) {
  node("node04").ports[1].lid = SmallFabric::lid("leaf3");
  EXPECT_THAT(judge(), ElementsAre("critical duplicate_lid: the fabric"));
}

TEST_F(FabricChecks, ADuplicateGuidShowsInAFileAndInASweep) {
  node("node05").ports[1].guid = SmallFabric::guid("node03");
  EXPECT_THAT(judge(), ElementsAre("critical duplicate_guid: the fabric"));
  plan_.silent = {"node05"};
  fabric_ = plan_.sweep();
  fabric_.duplicate_guids = {{SmallFabric::guid("node03"), {SmallFabric::guid("leaf3"), 1}}};
  ASSERT_THAT(judge(), ElementsAre("critical duplicate_guid: the fabric"));
  EXPECT_THAT(findings_[0].summary,
              HasSubstr("node03 mlx5_0 and to another node, behind leaf3 port 1"));
}

TEST_F(FabricChecks, ARouteThatStopsShortNamesItsSwitch) {
  for (const auto& [port, evidence] : std::map<std::uint8_t, std::string>{
           {kNoRoute, "leaf2 has no route to LID 4 (node04 mlx5_0)"},
           {7, "leaf2 sends LID 4 (node04 mlx5_0) to port 7, which has no link"},
           {1, "leaf2 sends LID 4 (node04 mlx5_0) to port 1, which leads to node03 mlx5_0"}}) {
    route("leaf2", "node04") = port;
    ASSERT_THAT(judge(), ElementsAre("critical route_dead_end: switch leaf2"));
    EXPECT_THAT(findings_[0].evidence, ElementsAre(evidence));
  }
}

TEST_F(FabricChecks, ALoopNamesAllOfItsSwitches) {
  route("spine2", "node04") = 1;
  ASSERT_THAT(judge(), ElementsAre("critical route_loop: switch leaf1"));
  EXPECT_EQ(describe(findings_[0].alternatives.at(0)), "switch spine2");
}

TEST_F(FabricChecks, RoutesThatNoHostUsesDoNotMatter) {
  route("spine1", "spine2") = route("spine1", "node04") = kNoRoute;
  EXPECT_THAT(judge(), IsEmpty());
}

TEST_F(FabricChecks, ASaturatedCounterIsInformation) {
  plan_.counter("leaf1", 3, Counter::kLinkDowned) = 255;
  plan_.counter("leaf1", 3, Counter::kTransmitDiscards) = 65535;
  fabric_ = plan_.sweep();
  ASSERT_THAT(judge(), ElementsAre("info counter_saturated: the fabric"));
  EXPECT_THAT(findings_[0].summary, HasSubstr("LinkDownedCounter of leaf1 port 3 is stuck at 255"));
}

TEST_F(FabricChecks, SnapshotsMustBeInOrderAndOfOneFabric) {
  Fabric later = plan_.sweep(60);
  EXPECT_THAT([&] { fabric_findings(fabric_, &later); },
              testing::ThrowsMessage<Error>(HasSubstr("swap them")));
  for (Node& other : later.topology.nodes) {
    ++other.guid;
  }
  EXPECT_THAT([&] { fabric_findings(later, &fabric_); },
              testing::ThrowsMessage<Error>(HasSubstr("different fabrics")));
}

TEST_F(FabricChecks, ThePlanesOfOneAdapterShareItsAddresses) {
  Topology& topology = fabric_.topology;
  const NodeId adapter = SmallFabric::id(topology, "node01");
  topology.connect({adapter, 2}, {SmallFabric::id(topology, "leaf2"), 8}, kHdr);
  node("node01").ports[2].guid = SmallFabric::guid("node01");
  node("node01").ports[2].lid = SmallFabric::lid("node01");
  EXPECT_THAT(judge(), IsEmpty());
}

TEST_F(FabricChecks, CablesThatAllRunBelowTheirMasksAreOneNote) {
  for (Link& one : fabric_.topology.links) {
    one.active.speed = Speed::kEdr;
  }
  // Two like cables on a switch are too few to tell.
  for (const char* name : {"node01", "node02", "node03", "node04", "node05", "node06"}) {
    link(name, 1).active = kHdr;
  }
  EXPECT_THAT(judge(), ElementsAre("info link_degraded: the fabric"));
  link("leaf1", 3).active = kHdr;
  EXPECT_THAT(judge(),
              testing::Contains(testing::StartsWith("warning link_degraded: link leaf1 port 4")));
}

}  // namespace
}  // namespace ibmedic::fabric
