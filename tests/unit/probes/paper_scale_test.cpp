// Groups large enough for the diagnosis to work on a part of their pairs.
#include <gmock/gmock.h>

#include "tests/unit/diagnosis/probed_fabric.hpp"
#include "tests/unit/probes/paper_cluster.hpp"

namespace ibmedic {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class PaperClusterAtScale : public testing::Test {
 protected:
  PaperClusterAtScale() {
    site_.fabric.model = std::make_shared<paths::PathModel>(tree_.topology, tree_.routes);
    for (auto& host : site_.hosts) {
      host.port().info.infiniband = true;
    }
  }

  void expect_named(const std::string& fault, Duration limit) {
    EXPECT_TRUE(site_.run(limit, [&] { return site_.faults().contains(fault); }));
    EXPECT_THAT(site_.ever, ElementsAre(fault));
  }

  ProbedFabric tree_{20, 8, 16};
  PaperCluster site_{320, 1};
};

TEST_F(PaperClusterAtScale, ChanceLossesAreNoFindingThoughTheyAreReportedFirst) {
  site_.loss = [](int, int, bool) { return 1.5e-3; };
  site_.run(30s);
  EXPECT_EQ(site_.report().coverage->ports_probed, 320);
  EXPECT_THAT(site_.ever, IsEmpty());
}

TEST_F(PaperClusterAtScale, NamesALossyUplinkWithItsRate) {
  site_.run(18s);
  site_.loss = [&](int a, int b, bool) {
    const paths::Pair pair{static_cast<paths::EndpointId>(a), static_cast<paths::EndpointId>(b)};
    return tree_.ups(pair, 3, 5) + tree_.downs(pair, 3, 5) > 0 ? 0.1 : 0.0;
  };
  expect_named("packet_loss " + describe(tree_.uplink(3, 5)), 15s);
  site_.run(10s);
  EXPECT_THAT(site_.report().bad_hosts(), IsEmpty());
  EXPECT_NEAR(*site_.report().findings.at(0).loss_rate, 0.1, 0.05);
}

TEST_F(PaperClusterAtScale, ChanceLossesDoNotMoveTheBlameFromADeadCableToItsLeaf) {
  site_.loss = [](int, int, bool) { return 1.5e-3; };
  site_.run(18s);
  site_.loss = [](int a, int b, bool) { return a == 5 || b == 5 ? 1.0 : 1.5e-3; };
  EXPECT_TRUE(site_.run(6s, [&] { return site_.faults().contains("link_down h5"); }));
  EXPECT_THAT(site_.ever, testing::Each(testing::EndsWith(" h5")));
}

TEST_F(PaperClusterAtScale, ALossySpineIsNeverDownAndItsRepairIsSeen) {
  site_.run(18s);
  site_.loss = [&](int a, int b, bool) {
    return a / 16 != b / 16 && (a % 8 == 2 || b % 8 == 2) ? 0.05 : 5e-4;
  };
  site_.run(8s);
  site_.loss = [](int, int, bool) { return 5e-4; };
  EXPECT_TRUE(site_.run(50s, [&] { return site_.faults().empty(); }));
  EXPECT_THAT(site_.ever, ElementsAre("packet_loss switch spine2"));
}

TEST_F(PaperClusterAtScale, NamesASlowHost) {
  site_.rtt_us = [](int a, int b) { return a == 77 || b == 77 ? 900.0 : 5.0; };
  expect_named("high_latency h77", 30s);
}

}  // namespace
}  // namespace ibmedic
