#include "lib/diagnosis/localise/localise.hpp"

#include <gmock/gmock.h>

#include "lib/diagnosis/detect/loss/symptoms.hpp"
#include "lib/diagnosis/window_report.hpp"
#include "lib/report/words.hpp"
#include "tests/unit/diagnosis/probed_fabric.hpp"

namespace ibmedic::localise {
namespace {

using paths::Pair;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;
using Known = ProbedFabric::Known;

Localisation judge(const ProbedFabric& site, const std::vector<PairCount>& tallies,
                   const fabric::ErrorGrowth& errors = {}) {
  return find_loss(site.model, site.endpoints, tallies, kOffline, errors);
}

// Three leaves of two hosts under one spine, judged as the collector does and as `analyze` does.
Finding to_finding(const Fault& fault) {
  return ibmedic::to_finding({fault.delay_us
                                  ? diagnosis::delay_symptom(fault)
                                  : diagnosis::loss_symptom(fault, {}, diagnosis::Doubt::kOfFile)});
}

class SmallTree : public testing::TestWithParam<Strictness> {
 protected:
  Localisation judge(std::uint64_t sent, const std::function<double(Pair)>& loss) {
    tallies = site.probe(sent, loss);
    return find_loss(site.model, site.endpoints, tallies, GetParam());
  }

  ProbedFabric site{3, 1, 2, Known::kTopologyConf};
  std::vector<PairCount> tallies;
};
INSTANTIATE_TEST_SUITE_P(, SmallTree, testing::Values(kOffline, kLive));

TEST_P(SmallTree, ThreeProbesAPairNameADeadHostCable) {
  const auto result = judge(3, [](Pair pair) { return touches(pair, 2); });
  ASSERT_THAT(subjects_of(result.faults), ElementsAre(describe(site.cable(2))));
  const Fault& fault = result.faults[0];
  EXPECT_EQ(to_finding(fault).code, "link_down");
  EXPECT_EQ(fault.subject.own_host(), "h2");
  EXPECT_EQ(fault.lost, 30);
  EXPECT_EQ(fault.explains.size(), 10);
  EXPECT_THAT(fault.cut_off_hosts, IsEmpty());
  EXPECT_THAT(result.unexplained, IsEmpty());
}

TEST_P(SmallTree, ADeadUplinkCutsItsHostsOff) {
  const auto result = judge(3, [&](Pair pair) { return site.leaves(pair, 1); });
  ASSERT_THAT(subjects_of(result.faults), ElementsAre(describe(site.uplink(1))));
  EXPECT_THAT(result.faults[0].cut_off_hosts, ElementsAre("h2", "h3"));
  EXPECT_EQ(result.faults[0].crossing_hosts.size(), 6);
}

TEST_P(SmallTree, ALossyUplinkCutsNobodyOff) {
  const auto result = judge(80, [&](Pair pair) { return site.leaves(pair, 1) ? 0.1 : 0; });
  ASSERT_THAT(subjects_of(result.faults), ElementsAre(describe(site.uplink(1))));
  const Finding finding = to_finding(result.faults[0]);
  EXPECT_EQ(finding.code, "packet_loss");
  EXPECT_EQ(finding.severity, Severity::kCritical);
  EXPECT_NEAR(finding.loss_rate.value_or(0), 0.1, 0.002);
  EXPECT_THAT(finding.cut_off_hosts, IsEmpty());
}

TEST_P(SmallTree, ADeadLeafIsOneFault) {
  const auto result = judge(3, [](Pair pair) { return touches(pair, 0) || touches(pair, 1); });
  ASSERT_THAT(subjects_of(result.faults), ElementsAre("switch leaf0"));
  EXPECT_EQ(to_finding(result.faults[0]).code, "switch_down");
  EXPECT_THAT(result.faults[0].cut_off_hosts, ElementsAre("h0", "h1"));
}

TEST_P(SmallTree, ADeadSpineCutsEveryoneOff) {
  const auto result = judge(5, [&](Pair pair) { return site.is_remote(pair); });
  ASSERT_THAT(subjects_of(result.faults), ElementsAre("switch spine0"));
  EXPECT_EQ(result.faults[0].cut_off_hosts.size(), 6);
}

TEST_P(SmallTree, TwoDeadCablesAreBothNamed) {
  const auto result = judge(3, [](Pair pair) { return touches(pair, 0) || touches(pair, 5); });
  EXPECT_THAT(subjects_of(result.faults),
              UnorderedElementsAre(describe(site.cable(0)), describe(site.cable(5))));
}

TEST_P(SmallTree, OneDeadPairConvictsNeitherHost) {
  const auto result = judge(40, [](Pair pair) { return touches(pair, 0) && touches(pair, 4); });
  EXPECT_THAT(subjects_of(result.faults), ElementsAre("path between h0 and h4"));
}

TEST_P(SmallTree, StrayLossesAreLeftUnexplained) {
  const auto result = judge(1000, [](Pair pair) { return pair.dst == pair.src + 1 ? 0.001 : 0; });
  EXPECT_THAT(result.faults, IsEmpty());
  EXPECT_EQ(result.unexplained.size(), 5);
}

TEST_P(SmallTree, TwoHostsAloneAreAPair) {
  for (const paths::PathModel& model : {site.model, paths::PathModel()}) {
    std::vector<paths::Endpoint> two = {site.endpoints[0], site.endpoints[3]};
    if (model.switch_count() == 0) {
      two[0].place = two[1].place = std::nullopt;
    }
    const std::vector<PairCount> dead = {{0, 1, 40, 40}, {1, 0, 40, 40}};
    const auto result = find_loss(model, two, dead, GetParam());
    ASSERT_THAT(subjects_of(result.faults), ElementsAre("path between h0 and h3"));
    EXPECT_THAT(result.faults[0].cut_off_hosts, IsEmpty());
  }
}

TEST_P(SmallTree, DelayIsPutWhereItIsAdded) {
  const auto slowed = [&](const std::function<bool(Pair)>& is_slow) {
    judge(20, [](Pair) { return 0; });
    for (PairCount& tally : tallies) {
      tally.min_rtt_us = 500 + (1000 * tally.src) + (is_slow({tally.src, tally.dst}) ? 30'000 : 0);
    }
    return find_delay(site.model, site.endpoints, tallies, GetParam()).faults;
  };
  EXPECT_THAT(slowed([](Pair) { return false; }), IsEmpty());
  EXPECT_THAT(slowed([](Pair pair) { return pair.src == 1; }), IsEmpty());
  EXPECT_THAT(subjects_of(slowed([&](Pair pair) { return site.leaves(pair, 2); })),
              ElementsAre(describe(site.uplink(2))));
  const std::vector<Fault> faults = slowed([](Pair pair) { return touches(pair, 1); });
  ASSERT_THAT(subjects_of(faults), ElementsAre(describe(site.cable(1))));
  EXPECT_NEAR(faults[0].delay_us.value_or(0), 31'000, 2000);
  EXPECT_EQ(to_finding(faults[0]).code, "high_latency");
  EXPECT_EQ(to_finding(faults[0]).severity, Severity::kWarning);
}

class NoTopology : public SmallTree {
 protected:
  NoTopology() {
    site.model = {};
    for (paths::Endpoint& endpoint : site.endpoints) {
      endpoint.place.reset();
    }
  }
};
INSTANTIATE_TEST_SUITE_P(, NoTopology, testing::Values(kOffline, kLive));

TEST_P(NoTopology, TwoDeadCablesOfFourAreBothNamed) {
  site.endpoints.resize(4);
  const auto result = judge(6, [](Pair pair) { return touches(pair, 0) || touches(pair, 1); });
  EXPECT_THAT(subjects_of(result.faults), UnorderedElementsAre("link of h0", "link of h1"));
}

TEST_P(NoTopology, LossAllOverConvictsNoHost) {
  EXPECT_THAT(subjects_of(judge(200, [](Pair) { return 0.05; }).faults), ElementsAre("the fabric"));
}

TEST_P(NoTopology, HostsThatStillReachEachOtherAreNotConvicted) {
  for (const std::uint64_t sent : {4, 10, 400}) {
    for (const Fault& fault : judge(sent, [&](Pair pair) { return site.leaves(pair, 0); }).faults) {
      EXPECT_EQ(fault.subject.own_host(), "") << sent;
    }
  }
}

TEST(Tables, NameTheTrunkAndItsDirection) {
  const ProbedFabric site(8, 4, 8);
  const auto result = judge(site, site.probe(50, [&](Pair p) { return site.ups(p, 2, 1) * 0.1; }));
  ASSERT_THAT(subjects_of(result.faults), ElementsAre(describe(site.uplink(2, 1))));
  EXPECT_TRUE(result.by_tables);
  EXPECT_EQ(result.faults[0].only_from.value_or(LinkEnd{}).name, "leaf2");
}

TEST(Tables, ATrunkWithARateForEachDirectionIsOneFault) {
  const ProbedFabric site(8, 4, 8);
  const auto result = judge(site, site.probe(200, [&](Pair pair) {
    return 1 - ((1 - (0.8 * site.ups(pair, 2, 1))) * (1 - (0.05 * site.downs(pair, 2, 1))));
  }));
  ASSERT_THAT(subjects_of(result.faults), ElementsAre(describe(site.uplink(2, 1))));
  EXPECT_FALSE(result.faults[0].only_from);
}

TEST(Tables, SeveralFaultsOfEachKindAreToldApart) {
  const ProbedFabric site(8, 4, 8);
  const auto result = judge(site, site.probe(100, [&](Pair pair) {
    double spared = (touches(pair, 9) ? 0.97 : 1) * (1 - site.downs(pair, 5, 0));
    for (int leaf = 0; leaf < 8; ++leaf) {
      spared *= site.ups(pair, leaf, 3) == 1 ? 0.8 : 1;
    }
    return 1 - spared;
  }));
  EXPECT_THAT(subjects_of(result.faults),
              UnorderedElementsAre(describe(site.cable(9)), describe(site.uplink(5, 0)),
                                   describe(site.spine(3))));
  for (const Fault& fault : result.faults) {
    EXPECT_THAT(fault.cut_off_hosts, IsEmpty());
  }
}

TEST(Tables, APortThatTheTopologyLacksIsNotBlamedForATrunk) {
  ProbedFabric site(4, 1, 3);
  const auto tallies = site.probe(100, [&](Pair pair) { return site.leaves(pair, 0); });
  site.endpoints[11].place.reset();
  EXPECT_THAT(subjects_of(judge(site, tallies).faults), ElementsAre(describe(site.uplink(0))));
}

TEST(AdaptiveRouting, TablesThatDoNotFitAreSetAsideAndCountersChoose) {
  const ProbedFabric site(8, 4, 8);
  // One way of one of four uplinks is dead.
  const auto tallies = site.probe(40, [&](Pair pair) { return site.leaves(pair, 3) ? 0.25 : 0; });
  const auto blind = judge(site, tallies);
  EXPECT_FALSE(blind.by_tables);
  ASSERT_EQ(blind.faults.size(), 1);
  std::vector<Subject> named = blind.faults[0].alternatives;
  named.push_back(blind.faults[0].subject);
  EXPECT_THAT(named, UnorderedElementsAre(site.uplink(3, 0), site.uplink(3, 1), site.uplink(3, 2),
                                          site.uplink(3, 3)));

  fabric::ErrorGrowth errors{.seconds = 30};
  errors.links.resize(site.topology.links.size());
  errors.links[site.uplink_id(3, 2)][0].damaged = 5000;
  errors.links[site.uplink_id(3, 1)][0].damaged = 2;
  EXPECT_THAT(subjects_of(judge(site, tallies, errors).faults),
              ElementsAre(describe(site.uplink(3, 2))));

  errors.links.assign(site.topology.links.size(), {});
  errors.links[site.uplink_id(3, 1)][0].bit_errors = 5000;
  EXPECT_THAT(subjects_of(judge(site, tallies, errors).faults),
              ElementsAre(describe(site.uplink(3, 1))));
}

TEST(AdaptiveRouting, AFewErrorsNameACableThatAWorseOneHides) {
  const ProbedFabric site(8, 4, 8);
  const auto tallies = site.probe(40, [&](Pair pair) { return site.leaves(pair, 3) ? 0.1 : 0; });
  fabric::ErrorGrowth errors{.seconds = 30};
  errors.links.resize(site.topology.links.size());
  errors.links[site.uplink_id(3, 2)][0].damaged = 5000;
  errors.links[site.uplink_id(3, 1)][0].damaged = 6;
  errors.links[site.uplink_id(3, 0)][0].discarded = 6;
  const auto named = [&] {
    return report_window(site.model, site.endpoints, tallies, errors, {}).bad_links();
  };
  EXPECT_THAT(named(), UnorderedElementsAre(site.uplink(3, 2), site.uplink(3, 1)));
  errors.seconds = 86'400;
  EXPECT_THAT(named(), ElementsAre(site.uplink(3, 2)));
}

TEST(Ecmp, PairsThatKeepToOnePathConvictNoHost) {
  const ProbedFabric site(8, 4, 8, Known::kCables);
  const auto result = judge(site, site.probe(40, [&](Pair pair) {
    return site.leaves(pair, 3) && ((pair.src * 7) + (pair.dst * 13)) % 16 < 7;
  }));
  ASSERT_EQ(result.faults.size(), 1);
  std::vector<Subject> named = result.faults[0].alternatives;
  named.push_back(result.faults[0].subject);
  EXPECT_THAT(named, testing::Contains(site.uplink(3, 2)));
}

TEST(Tables, MoreFaultsThanTheSearchNamesAreOwnedUpTo) {
  const ProbedFabric site(24, 1, 20);
  std::vector<PairCount> tallies;
  for (const Pair pair : plan::make_plan(site.model, site.endpoints).pairs) {
    if (!site.is_remote(pair)) {
      const bool dead = pair.src % 2 == 0 || pair.dst % 2 == 0;
      tallies.push_back({.src = pair.src, .dst = pair.dst, .sent = 40, .lost = dead ? 40U : 0U});
    }
  }
  const Report report = report_window(site.model, site.endpoints, tallies, {}, {});
  EXPECT_THAT(report.notes, testing::Contains(testing::HasSubstr("stopped at 200 faults")));
}

TEST(Tables, AHandfulOfChanceLossesBesideARealFaultNamesNothing) {
  const ProbedFabric site(6, 3, 8);
  std::vector<PairCount> tallies =
      site.probe(40, [](Pair pair) { return touches(pair, 40) ? 0.1 : 0; });
  int left = 4;
  for (PairCount& tally : tallies) {
    if (tally.lost == 0 && site.ups({tally.src, tally.dst}, 1, 2) > 0 &&
        tally.src % 8 == 4 - left && left > 0) {
      tally.lost = 1;
      --left;
    }
  }
  ASSERT_EQ(left, 0);
  EXPECT_THAT(report_window(site.model, site.endpoints, tallies, {}, {}).bad_links(),
              ElementsAre(site.cable(40)));
}

TEST(Tables, DiscardsAloneAreCongestionAndErrorsAreNot) {
  const ProbedFabric site(6, 3, 8);
  const auto tallies =
      site.probe(200, [&](Pair pair) { return site.ups(pair, 1, 2) > 0 ? 0.05 : 0; });
  fabric::ErrorGrowth growth{.seconds = 60};
  growth.links.resize(site.topology.links.size());
  fabric::DirectionErrors& way = growth.links[site.uplink_id(1, 2)][0];
  for (const char* code : {"congestion", "packet_loss"}) {
    way.discarded = 50'000;
    const Report report = report_window(site.model, site.endpoints, tallies, growth, {});
    ASSERT_EQ(report.findings.size(), 1);
    EXPECT_EQ(report.findings[0].code, code);
    way.damaged = 5'000;
  }
}

TEST(Severity, ATrueOnePercentIsCriticalAndATenthIsNot) {
  EXPECT_EQ(to_finding({.rate = 0.006, .lost = 12}).severity, Severity::kCritical);
  EXPECT_EQ(to_finding({.rate = 0.0098, .lost = 9800}).severity, Severity::kCritical);
  EXPECT_EQ(to_finding({.rate = 0.006, .lost = 6000}).severity, Severity::kWarning);
  EXPECT_EQ(to_finding({.rate = 0.0025, .lost = 5}).severity, Severity::kWarning);
}

}  // namespace
}  // namespace ibmedic::localise
