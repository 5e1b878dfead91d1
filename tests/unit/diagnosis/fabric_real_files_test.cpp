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

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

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
  EXPECT_THAT(judge("selene-compute.txt"), IsEmpty());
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
  EXPECT_THAT(judge("topograph-ndr.txt"), IsEmpty());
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
  EXPECT_THAT(judge("loginoff-qdr.txt"), IsEmpty());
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
