#include <gmock/gmock.h>

#include "tests/unit/probes/paper_cluster.hpp"

namespace ibmedic {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class PaperConnections : public testing::Test {
 protected:
  PaperConnections() { site_.run(15s); }

  void transfer(std::initializer_list<int> peers, Result result, Duration then) {
    for (const int peer : peers) {
      site_.finish(1, peer, Probe::kTransfer, result, 1 << 20);
    }
    site_.run(then);
  }

  PaperCluster site_{4, 1, {.clear_after = 20s}};
};

TEST_F(PaperConnections, ARepairLeavesNoBlameOnThePairsThatAreYetToBeRetested) {
  for (int round = 0; round < 3; ++round) {
    transfer({0, 2, 3}, Result::kCorrupt, 15s);
  }
  transfer({0}, Result::kOk, 15s);
  EXPECT_THAT(site_.ever, ElementsAre("data_corrupt h1"));

  // One that keeps failing after the repair is the pair's own.
  for (const Duration then : {15s, 15s, 3s}) {
    transfer({2}, Result::kCorrupt, then);
  }
  EXPECT_THAT(site_.faults(), Contains(HasSubstr("path between h1 and h2")));
}

TEST_F(PaperConnections, AnOldFailureOfAnotherKindDoesNotMakeANewOneLasting) {
  transfer({2}, Result::kStalled, 30s);
  transfer({2}, Result::kCorrupt, 15s);
  EXPECT_THAT(site_.ever, testing::IsEmpty());
  transfer({2}, Result::kCorrupt, 15s);
  transfer({2}, Result::kCorrupt, 3s);
  EXPECT_THAT(site_.ever, ElementsAre("data_corrupt path between h1 and h2"));
}

TEST_F(PaperConnections, AStallIsOverOnlyOnceATransferHasPassed) {
  transfer({0, 2, 3}, Result::kStalled, 5min);
  ASSERT_THAT(site_.report().bad_hosts(), ElementsAre("h1"));
  EXPECT_TRUE(site_.report().findings.at(0).unchecked);
  site_.finish(1, 2, Probe::kConnect, Result::kOk);
  site_.run(30s);
  EXPECT_THAT(site_.report().bad_hosts(), ElementsAre("h1"));
  transfer({2}, Result::kOk, 30s);
  EXPECT_THAT(site_.faults(), testing::IsEmpty());
}

}  // namespace
}  // namespace ibmedic
