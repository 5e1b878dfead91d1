// The fewest hosts that can tell one part from another, and hosts whose names change.
#include <gmock/gmock.h>

#include "tests/unit/probes/paper_cluster.hpp"

namespace ibmedic {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Ge;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSubsetOf;
using testing::Le;

void expect_repair(PaperCluster& site) {
  site.loss = [](int, int, bool) { return 0; };
  EXPECT_TRUE(site.run(1min, [&] { return site.report().status() == "ok"; }));
}

// Three leaves of two hosts, under one spine.
class PaperLeaves : public testing::Test {
 protected:
  PaperLeaves() {
    site_.know_leaves(2);
    site_.run(15s);
  }

  // The one finding, once the leaf's uplink has lost this share of round trips for a while.
  Finding with_bad_uplink(int leaf, double rate) {
    site_.loss = [=](int from, int to, bool) {
      return (from / 2 + 1 == leaf) != (to / 2 + 1 == leaf) ? rate : 0;
    };
    site_.run(20s);
    EXPECT_THAT(site_.report().bad_hosts(), IsEmpty());
    EXPECT_EQ(site_.report().findings.size(), 1);
    return site_.report().findings.at(0);
  }

  PaperCluster site_{6, 1};
};

TEST_F(PaperLeaves, ADeadUplink) {
  const Finding finding = with_bad_uplink(2, 1);
  EXPECT_THAT(site_.faults(), ElementsAre("link_down link leaf2 - spine1"));
  EXPECT_THAT(site_.report().bad_links(), ElementsAre(finding.subject));
  EXPECT_THAT(site_.report().affected_hosts(), IsSubsetOf({"h2", "h3"}));
  expect_repair(site_);
  EXPECT_THAT(site_.ever, testing::Each(HasSubstr("link leaf2 - spine1")));
}

TEST_F(PaperLeaves, ALossyUplink) {
  EXPECT_THAT(with_bad_uplink(3, 0.0975).loss_rate.value_or(0), AllOf(Ge(0.02), Le(0.2)));
  EXPECT_THAT(site_.faults(), ElementsAre("packet_loss link leaf3 - spine1"));
  expect_repair(site_);
  EXPECT_THAT(site_.ever, testing::Each(HasSubstr("link leaf3 - spine1")));
}

TEST_F(PaperLeaves, ADeadLeafIsOneFinding) {
  site_.loss = [](int from, int to, bool) { return from < 2 || to < 2 ? 1 : 0; };
  for (const Duration span : {10s, 3s}) {
    site_.run(span);
    EXPECT_THAT(site_.faults(), ElementsAre("switch_down switch leaf1"));
    EXPECT_THAT(site_.report().affected_hosts(), ElementsAre("h0", "h1"));
  }
  expect_repair(site_);
  EXPECT_THAT(site_.ever, testing::Each(HasSubstr("switch leaf1")));
}

TEST(PaperSmallSites, TwoHostsAloneConvictNeither) {
  PaperCluster site(2, 1);
  site.run(15s);
  site.loss = [](int, int, bool) { return 1; };
  site.run(15s);
  EXPECT_THAT(site.faults(), ElementsAre(HasSubstr("path between h0 and h1")));
  expect_repair(site);
  EXPECT_THAT(site.ever, testing::Each(HasSubstr("path between h0 and h1")));
}

TEST(PaperSmallSites, AHeavyLossIsTheHostsAtAnySize) {
  PaperCluster site(4, 1);
  site.run(15s);
  site.loss = [](int from, int to, bool) { return from == 1 || to == 1 ? 0.3 : 0; };
  site.run(15s);
  const Finding& finding = site.report().findings.at(0);
  EXPECT_THAT(finding.loss_rate.value_or(0), AllOf(Ge(0.1), Le(0.5)));
  EXPECT_FALSE(finding.size_bytes);
  EXPECT_THAT(site.report().bad_hosts(), ElementsAre("h1"));
  expect_repair(site);
  EXPECT_THAT(site.ever, ElementsAre("packet_loss h1"));
}

TEST(PaperSmallSites, TwoHostsClaimOneName) {
  PaperCluster site(3, 1);
  site.run(15s);
  const auto rival = std::make_shared<HostStatus>(site.hosts[0].status);
  for (int beat = 0; beat < 8; ++beat) {
    site.pipeline.evidence().take({.host = "h0", .instance = 2, .status = rival}, "rival",
                                  site.now);
    site.run(2s);
  }
  EXPECT_THAT(site.report().findings.at(0).summary, HasSubstr("at h0 and rival"));
  expect_repair(site);
  EXPECT_THAT(site.ever, ElementsAre("duplicate_host h0"));
  EXPECT_EQ(site.report().coverage->reporting, 3);
}

TEST(PaperSmallSites, AHostIsRenamedWithNoGoodbyeAndThenRetired) {
  PaperCluster site(3, 1);
  PaperCluster::Host& host = site.hosts[2];
  host.port().info.address.gid = {1};
  site.run(15s);
  host.status.name = "renamed";
  site.new_epoch(2);
  site.run(15s);
  EXPECT_THAT(site.pipeline.evidence().hosts(),
              ElementsAre(testing::Key("h0"), testing::Key("h1"), testing::Key("renamed")));
  EXPECT_EQ(site.report().coverage->ports_probed, 3);
  host.running = false;
  EXPECT_TRUE(site.pipeline.forget_host("renamed"));
  site.run(30s);
  EXPECT_EQ(site.report().coverage->hosts, 2);
  EXPECT_THAT(site.ever, IsEmpty());
}

}  // namespace
}  // namespace ibmedic
