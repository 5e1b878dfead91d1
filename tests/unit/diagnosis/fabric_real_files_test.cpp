// Files from real clusters. They are not part of the project, so these tests skip without them.

#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "lib/base/error.hpp"
#include "lib/diagnosis/sweep/snapshots.hpp"
#include "lib/fabric/load.hpp"
#include "tests/table_walk.hpp"
#include "tests/unit/diagnosis/fabric_lines.hpp"

namespace ibmedic::fabric {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class FabricRealFiles : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(folder_)) {
      GTEST_SKIP() << folder_ << " is absent";
    }
  }

  std::vector<std::string> judge(const std::string& topology, const std::string& routes = "") {
    fabric_ = load_fabric(
        {.topology = folder_ / topology, .routes = routes.empty() ? "" : folder_ / routes});
    return lines_of(fabric_findings(fabric_));
  }
  [[nodiscard]] auto count(NodeKind kind) const {
    return std::ranges::count(fabric_.topology.nodes, kind, &Node::kind);
  }
  [[nodiscard]] std::set<Speed> speeds() const {
    std::set<Speed> found;
    for (const Link& link : fabric_.topology.links) {
      found.insert(link.active.speed);
    }
    return found;
  }

  const std::filesystem::path folder_ = "../shared/data/topologies";
  Fabric fabric_;
};

TEST_F(FabricRealFiles, SelenesAggregationNodesAreNoHosts) {
  // 13 leaves lack one of their 20 uplinks, and 15 spines some of theirs. No rail is swapped.
  EXPECT_THAT(judge("selene-compute.txt"), AllOf(SizeIs(28), Each(HasSubstr("uplinks_uneven"))));
  EXPECT_EQ(count(NodeKind::kSwitch), 666);
  EXPECT_EQ(count(NodeKind::kAggregation), 666);
  EXPECT_EQ(fabric_.topology.host_ports().size(), 3675);
}

TEST_F(FabricRealFiles, AvakasHasOneSlowHostAndUsableTables) {
  EXPECT_THAT(judge("avakas/ports.txt", "avakas/routes"),
              ElementsAre(testing::StartsWith("warning link_degraded: link node008 HCA-1 port 1")));
  EXPECT_EQ(count(NodeKind::kSwitch), 25);
  const std::vector<PortRef> hosts = fabric_.topology.host_ports();
  ASSERT_EQ(hosts.size(), 281);
  std::vector<Hop> hops;
  for (const PortRef from : hosts) {
    for (const PortRef to : hosts) {
      ASSERT_EQ(trace(fabric_.topology, fabric_.routes, from, to, hops), TraceEnd::kArrived);
    }
  }
}

TEST_F(FabricRealFiles, NamelessAdaptersAndLocalhostsAreDifferentHosts) {
  const std::vector<std::string> lines = judge("topograph-ndr.txt");
  ASSERT_THAT(lines, SizeIs(13));
  EXPECT_THAT(lines[0], HasSubstr("rail_swapped: link b08-p1-dgx-08-c01"));
  EXPECT_THAT(lines, testing::Contains(HasSubstr("uplinks_uneven")).Times(12));
  EXPECT_EQ(count(NodeKind::kSwitch), 40);
  std::set<std::string> names;
  for (const Node& node : fabric_.topology.nodes) {
    if (node.description.starts_with("localhost") || node.description.starts_with("MT")) {
      EXPECT_EQ(node.host, "");
      names.insert(node.name);
    }
  }
  EXPECT_EQ(names.size(), 69 + 3);
}

TEST_F(FabricRealFiles, ATruncatedFileIsRefused) {
  EXPECT_THAT([&] { judge("topograph-truncated.txt"); },
              testing::ThrowsMessage<InputError>(
                  HasSubstr("truncated.txt:10: the file ends with 1 node and no link")));
}

TEST_F(FabricRealFiles, AMixOfSpeedsByDesignIsNoFault) {
  EXPECT_THAT(judge("loginoff-qdr.txt"), ElementsAre("warning uplinks_uneven: switch ib1"));
  EXPECT_THAT(speeds(), ElementsAre(Speed::kQdr, Speed::kFdr10));
}

TEST_F(FabricRealFiles, TheLabWithFourSpeedsLoads) {
  judge("ufm-lab-small.txt");
  EXPECT_THAT(speeds(), ElementsAre(Speed::kFdr10, Speed::kFdr, Speed::kEdr, Speed::kHdr));
}

TEST_F(FabricRealFiles, SelfCabledSwitchesLmcAndNarrowLinksLoad) {
  EXPECT_THAT(judge("ibtopotool-1.topo"),
              testing::AllOf(testing::SizeIs(2), Each(HasSubstr("link_degraded"))));
  EXPECT_EQ(fabric_.topology.port(fabric_.topology.host_ports().at(0)).lmc, 1);
  for (const auto& [file, links] :
       {std::pair{"ibtopotool-2.topo", 2}, {"ibtopotool-3.topo", 10}, {"ibtopotool-4.topo", 1}}) {
    EXPECT_THAT(judge(file), IsEmpty());
    EXPECT_EQ(fabric_.topology.links.size(), links);
  }
}

}  // namespace
}  // namespace ibmedic::fabric
