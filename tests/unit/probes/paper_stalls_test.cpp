#include "tests/unit/probes/paper_faults.hpp"

namespace ibmedic {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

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

}  // namespace
}  // namespace ibmedic
