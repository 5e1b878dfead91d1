#include <gmock/gmock.h>

#include "lib/base/error.hpp"
#include "lib/diagnosis/sweep/sweep_history.hpp"
#include "lib/report/report.hpp"
#include "tests/unit/diagnosis/fabric_lines.hpp"
#include "tests/unit/small_fabric.hpp"

namespace ibmedic::fabric {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kTrunk = "link leaf2 port 3 - spine1 port 2";
constexpr const char* kHostLink = "link node04 mlx5_0 port 1 - leaf2 port 2";

auto only(const std::string& verdict, const std::string& subject) {
  return ElementsAre(verdict + ": " + subject);
}

class Sweeps : public testing::Test {
 protected:
  Sweeps() { sweep(); }

  std::vector<std::string> sweep(double seconds_later = 30) {
    return show(plan_.sweep(now_ += seconds_later));
  }
  std::vector<std::string> show(Fabric fabric) {
    history_.observe(std::make_shared<Fabric>(std::move(fabric)));
    report_.findings = history_.findings();
    return lines_of(report_.findings);
  }
  const Finding& finding() { return report_.findings.at(0); }
  std::uint64_t& trunk_counter(Counter counter) { return plan_.counter("spine1", 2, counter); }

  SmallFabric plan_;
  SweepHistory history_;
  Report report_;
  double now_ = 1e9;
};

TEST_F(Sweeps, ATrunkThatWasUpIsNamedWithTheHostsThatUsedItUntilItIsBack) {
  plan_.cable("leaf2", 3).plugged = false;
  sweep();
  ASSERT_THAT(sweep(120), only("critical link_down", kTrunk));
  EXPECT_EQ(finding().summary, "The link was up, and has been down for 2 min.");
  EXPECT_THAT(finding().crossing_hosts, testing::IsSupersetOf({"node03", "node04"}));
  EXPECT_THAT(report_.bad_hosts(), IsEmpty());
  EXPECT_THAT(report_.affected_hosts(), IsEmpty());
  plan_.cable("leaf2", 3).plugged = true;
  EXPECT_THAT(sweep(), IsEmpty());
}

TEST_F(Sweeps, AHostsDeadLinkIsJudgedByWhatItsAgentSays) {
  plan_.power("node04", false);
  EXPECT_THAT(sweep(), only("warning link_down", kHostLink));
  history_.set_hosts({.reporting = {"node04"}});
  EXPECT_THAT(sweep(), only("critical link_down", kHostLink));
  EXPECT_THAT(report_.bad_hosts(), ElementsAre("node04"));
  history_.set_hosts({.departed = {"node04"}});
  EXPECT_THAT(sweep(), IsEmpty());
}

TEST_F(Sweeps, ADeadSwitchIsOneFindingAndItsHostsAreVictims) {
  plan_.power("leaf3", false);
  EXPECT_THAT(sweep(), only("critical switch_down", "switch leaf3"));
  EXPECT_THAT(report_.affected_hosts(), ElementsAre("node05", "node06"));
  EXPECT_THAT(report_.bad_hosts(), IsEmpty());
  plan_.power("leaf3", true);
  plan_.power("spine2", false);
  EXPECT_THAT(sweep(), only("critical switch_down", "switch spine2"));
  EXPECT_THAT(report_.affected_hosts(), IsEmpty());
}

TEST_F(Sweeps, ASwitchBehindItsOnlyCableIsAnAlternative) {
  plan_.cable("leaf2", 4).plugged = false;
  sweep();
  history_.forget("leaf2", 4);
  plan_.cable("leaf2", 3).plugged = false;
  ASSERT_THAT(sweep(), only("critical link_down", kTrunk));
  EXPECT_EQ(describe(finding().alternatives.at(0)), "switch leaf2");
  EXPECT_THAT(report_.affected_hosts(), ElementsAre("node03", "node04"));
}

TEST_F(Sweeps, ACollectorThatIsCutOffDoesNotBlameTheRestOfTheFabric) {
  plan_.cable("leaf1", 3).plugged = plan_.cable("leaf1", 4).plugged = false;
  EXPECT_THAT(sweep(), only("critical switch_down", "switch leaf1"));
  EXPECT_THAT(report_.affected_hosts(), ElementsAre("node01", "node02"));
  plan_.power("node01", false);
  EXPECT_THAT(sweep(), ElementsAre(HasSubstr("link_down: link node01 mlx5_0 port 1 - leaf1")));
  EXPECT_THAT(report_.affected_hosts(), ElementsAre("node01"));
}

TEST_F(Sweeps, ASilentSwitchCutsOffNobody) {
  plan_.silent = {"leaf3"};
  sweep();
  EXPECT_THAT(sweep(), only("warning switch_silent", "switch leaf3"));
  EXPECT_THAT(report_.affected_hosts(), IsEmpty());
}

TEST_F(Sweeps, ACableMovedToAnotherPortIsNoFault) {
  plan_.cable("leaf2", 3).ports[1] = 7;
  plan_.cable("node04", 1).ports[1] = 8;
  EXPECT_THAT(sweep(), ElementsAre("info cable_moved: link node04 mlx5_0 port 1 - leaf2 port 8",
                                   "info cable_moved: link leaf2 port 3 - spine1 port 7"));
}

TEST_F(Sweeps, ErrorsCountByTheirRateAndEndWhenTheyStop) {
  for (int hour = 0; hour < 10; ++hour) {
    trunk_counter(Counter::kSymbolErrors) += 10;
    EXPECT_THAT(sweep(3600), IsEmpty());
  }
  sweep(3600);
  trunk_counter(Counter::kSymbolErrors) += 4;
  EXPECT_THAT(sweep(), only("warning link_errors", kTrunk));
  trunk_counter(Counter::kSymbolErrors) += 500;
  ASSERT_THAT(sweep(), only("critical link_errors", kTrunk));
  EXPECT_THAT(finding().summary, HasSubstr("SymbolErrorCounter of spine1 port 2 grew by 504 in "));
  ASSERT_THAT(sweep(290), only("critical link_errors", kTrunk));
  EXPECT_TRUE(finding().clearing);
  EXPECT_THAT(sweep(), IsEmpty());
}

TEST_F(Sweeps, ErrorsInEverySweepAreClearingAfterOneCleanSweep) {
  for (int turn = 0; turn < 10; ++turn) {
    trunk_counter(Counter::kSymbolErrors) += 50;
    sweep();
    EXPECT_FALSE(finding().clearing);
  }
  sweep(5);
  EXPECT_FALSE(finding().clearing) << "a second look is too short to tell";
  Fabric unanswered = plan_.sweep(now_ += 30);
  unanswered.counters.clear();
  show(unanswered);
  EXPECT_FALSE(finding().clearing) << "no reading is no clean reading";
  sweep(1);
  EXPECT_TRUE(finding().clearing);
}

TEST_F(Sweeps, ASteadyFaultNeitherClearsNorFlipsBetweenItsEvents) {
  struct Row {
    Counter counter;
    std::vector<std::uint64_t> gains;  // in turn
    std::vector<int> sweeps_apart;
    const char* verdict;
  };
  for (const Row& row :
       std::vector<Row>{{Counter::kLinkDowned, {1}, {2}, "critical link_flapping"},
                        {Counter::kLinkDowned, {1}, {40}, "warning link_flapping"},
                        {Counter::kLinkDowned, {1}, {9, 9, 13, 13}, "critical link_flapping"},
                        {Counter::kSymbolErrors, {3}, {6, 10}, "warning link_errors"},
                        {Counter::kSymbolErrors, {130, 110, 110}, {40}, "critical link_errors"},
                        {Counter::kSymbolErrors, {50}, {1}, "critical link_errors"}}) {
    history_ = SweepHistory();
    sweep();
    for (std::size_t event = 0; event < 40; ++event) {
      trunk_counter(row.counter) += row.gains[event % row.gains.size()];
      for (int turn = 0; turn < row.sweeps_apart[event % row.sweeps_apart.size()]; ++turn) {
        const auto lines = sweep();
        if (event >= 3) {
          ASSERT_THAT(lines, only(row.verdict, kTrunk)) << row.sweeps_apart[0] << " " << event;
          ASSERT_FALSE(finding().clearing) << row.sweeps_apart[0] << " " << event;
        }
      }
    }
    trunk_counter(row.counter) = 0;
    EXPECT_THAT(sweep(3601), IsEmpty());
  }
}

TEST_F(Sweeps, AStrayErrorDoesNotProlongALaterBurst) {
  trunk_counter(Counter::kSymbolErrors) += 1;
  sweep();
  sweep(3000);
  trunk_counter(Counter::kSymbolErrors) += 500;
  sweep();
  sweep();
  EXPECT_TRUE(finding().clearing);
}

TEST_F(Sweeps, SnapshotsGiveNothingAsClearing) {
  history_ = SweepHistory({.live = false});
  sweep();
  trunk_counter(Counter::kSymbolErrors) += 500;
  sweep();
  sweep();
  EXPECT_FALSE(finding().clearing);
}

TEST_F(Sweeps, ErrorsStayWithTheirEndWhenASwitchIsRenamed) {
  trunk_counter(Counter::kSymbolErrors) += 500;
  sweep();
  Fabric fabric = plan_.sweep(now_ += 30);
  fabric.topology.nodes[SmallFabric::id(fabric.topology, "spine1")].name = "core1";
  show(fabric);
  EXPECT_THAT(finding().summary, HasSubstr("of core1 port 2"));
}

TEST_F(Sweeps, CrossingHostsFollowTheRoutes) {
  trunk_counter(Counter::kSymbolErrors) += 500;
  sweep();
  EXPECT_THAT(finding().crossing_hosts, testing::Contains("node01"));
  Fabric fabric = plan_.sweep(now_ += 30);
  fabric.routes = {};
  show(fabric);
  EXPECT_THAT(finding().crossing_hosts, ElementsAre("node03", "node04"));
}

TEST_F(Sweeps, OneBurstOfErrorsDrainsNoHost) {
  plan_.counter("node04", 1, Counter::kSymbolErrors) += 500;
  EXPECT_THAT(sweep(), only("warning link_errors", kHostLink));
  plan_.counter("node04", 1, Counter::kSymbolErrors) += 200;
  EXPECT_THAT(sweep(), only("critical link_errors", kHostLink));
}

TEST_F(Sweeps, ABurstThatFillsTheCounterIsCritical) {
  plan_.counter("node04", 1, Counter::kSymbolErrors) = 65535;
  sweep();
  EXPECT_THAT(report_.bad_hosts(), ElementsAre("node04"));
}

TEST_F(Sweeps, ACableThatBouncesAsItIsReseatedDrainsNoHost) {
  plan_.counter("node04", 1, Counter::kLinkDowned) += 3;
  EXPECT_THAT(sweep(), only("warning link_flapping", kHostLink));
  plan_.counter("node04", 1, Counter::kLinkDowned) += 2;
  EXPECT_THAT(sweep(), only("critical link_flapping", kHostLink));
}

TEST_F(Sweeps, CongestionAndDamageFromUpstreamConvictNoCable) {
  for (const Counter counter : {Counter::kTransmitDiscards, Counter::kRemotePhysicalErrors,
                                Counter::kSwitchRelayErrors, Counter::kVl15Dropped}) {
    trunk_counter(counter) = 5000;
  }
  EXPECT_THAT(sweep(), IsEmpty());
}

TEST_F(Sweeps, AResetIsNoErrorAndHidesNone) {
  trunk_counter(Counter::kSymbolErrors) = 9000;
  history_ = SweepHistory();
  sweep();
  trunk_counter(Counter::kSymbolErrors) = 1000;
  ASSERT_THAT(sweep(), only("critical link_errors", kTrunk));
  EXPECT_THAT(finding().summary, HasSubstr("grew by 1000"));
  trunk_counter(Counter::kSymbolErrors) = 0;
  EXPECT_THAT(sweep(400), IsEmpty());
}

TEST_F(Sweeps, ACounterThatFillsUpDoesNotClearItsCable) {
  trunk_counter(Counter::kSymbolErrors) = 65535;
  sweep();
  EXPECT_THAT(sweep(86'400), ElementsAre(std::string("warning link_errors: ") + kTrunk,
                                         "info counter_saturated: the fabric"));
  EXPECT_FALSE(finding().clearing);
  trunk_counter(Counter::kSymbolErrors) = 0;
  EXPECT_THAT(sweep(), IsEmpty());
}

TEST_F(Sweeps, FlapsBetweenSweepsShowInTheCounterAndOutlastTheRerouting) {
  trunk_counter(Counter::kLinkDowned) = 2;
  trunk_counter(Counter::kSymbolErrors) = 900;  // training makes these
  EXPECT_THAT(sweep(), IsEmpty());
  trunk_counter(Counter::kLinkDowned) = 3;
  EXPECT_THAT(sweep(), only("critical link_flapping", kTrunk));
  EXPECT_FALSE(finding().clearing);
  ASSERT_THAT(sweep(120), only("critical link_flapping", kTrunk));
  EXPECT_TRUE(finding().clearing);
  EXPECT_THAT(sweep(190), IsEmpty());
}

TEST_F(Sweeps, AFlappingLinkStaysOneFindingWhileItIsDown) {
  for (int flap = 0; flap < 6; ++flap) {
    plan_.cable("leaf2", 3).plugged = flap % 2 == 1;
    sweep();
  }
  EXPECT_THAT(sweep(), only("critical link_flapping", kTrunk));
  plan_.cable("leaf2", 3).plugged = false;
  EXPECT_THAT(sweep(), only("critical link_flapping", kTrunk));
  ASSERT_THAT(sweep(1800), only("critical link_flapping", kTrunk));
  EXPECT_FALSE(finding().clearing);
}

TEST_F(Sweeps, RebootsOfAHostOrASwitchAreNoFlaps) {
  for (int boot = 0; boot < 4; ++boot) {
    for (const char* name : {"node04", "spine2"}) {
      plan_.power(name, false);
      sweep();
      plan_.power(name, true);
      sweep();
    }
    plan_.counter("leaf2", 2, Counter::kLinkDowned) += 3;
    EXPECT_THAT(sweep(), IsEmpty());
  }
}

TEST_F(Sweeps, AHandoverBlamesNobodyButAManagerThatNeverTakesOverIsNamed) {
  plan_.managers = {{.guid = SmallFabric::guid("node06"), .state = ManagerState::kStandby}};
  for (int turn = 0; turn < 3; ++turn) {
    EXPECT_THAT(sweep(), IsEmpty());
    EXPECT_TRUE(history_.undecided());
  }
  EXPECT_THAT(sweep(), only("warning no_subnet_manager", "the fabric"));
  plan_.managers[0].state = ManagerState::kMaster;
  EXPECT_THAT(sweep(), IsEmpty());
}

TEST_F(Sweeps, ARouteFaultCountsOnlyOnceTheTablesRest) {
  const auto half_routed = [&](std::uint8_t port) {
    Fabric fabric = plan_.sweep(now_ += 30);
    fabric.routes.tables[SmallFabric::id(fabric.topology, "leaf2")][4] = port;
    return show(fabric);
  };
  EXPECT_THAT(half_routed(6), IsEmpty());
  EXPECT_THAT(half_routed(7), IsEmpty());
  EXPECT_THAT(half_routed(7), only("critical route_dead_end", "switch leaf2"));
}

TEST_F(Sweeps, RoutesIntoADeadLinkAreNoSecondFinding) {
  const Routes stale = plan_.sweep().routes;
  plan_.cable("leaf2", 3).plugged = false;
  for (int turn = 0; turn < 3; ++turn) {
    Fabric fabric = plan_.sweep(now_ += 30);
    fabric.routes = stale;
    EXPECT_THAT(show(fabric), only("critical link_down", kTrunk));
  }
}

TEST_F(Sweeps, ALinkIsForgottenByEitherEndsNameOrGuid) {
  for (const auto& [end, port] : std::map<std::string, int>{
           {"leaf2", 2}, {"Node04.example.org", 0}, {"0x0002c90300000400", 1}}) {
    plan_.power("node04", true);
    sweep();
    plan_.power("node04", false);
    sweep();
    EXPECT_THAT(history_.forget("leaf2", 1), IsEmpty());
    EXPECT_EQ(describe(history_.forget(end, port).at(0)), kHostLink);
    EXPECT_THAT(history_.findings(), IsEmpty());
    EXPECT_THAT(sweep(), IsEmpty());
  }
}

TEST_F(Sweeps, AForgottenSwitchTakesItsHostsLinksAlong) {
  plan_.power("leaf3", false);
  sweep();
  EXPECT_EQ(history_.forget("leaf3", 0).size(), 4);
  EXPECT_THAT(sweep(), IsEmpty());
}

TEST_F(Sweeps, BufferOverrunsAloneDrainNoHost) {
  plan_.counter("node04", 1, Counter::kBufferOverruns) = 14;
  EXPECT_THAT(sweep(), testing::ElementsAre(testing::StartsWith("warning link_errors")));
}

TEST_F(Sweeps, ErrorsMadeDuringARestartCountAndDownsDoNot) {
  trunk_counter(Counter::kSymbolErrors) = 60'000;
  history_ = SweepHistory();
  ASSERT_THAT(sweep(), IsEmpty());
  const std::string saved = history_.save();
  trunk_counter(Counter::kSymbolErrors) += 50;
  plan_.counter("leaf2", 2, Counter::kLinkDowned) = 9;
  history_ = SweepHistory();
  history_.restore(saved);
  EXPECT_THAT(sweep(), only("warning link_errors", kTrunk));
}

TEST_F(Sweeps, ARestartKeepsLinksFlapsAndErrors) {
  trunk_counter(Counter::kLinkDowned) = 3;
  plan_.counter("node04", 1, Counter::kReceiveErrors) = 20;
  const auto before = sweep();
  ASSERT_EQ(before.size(), 2);
  const std::string saved = history_.save();
  history_ = SweepHistory();
  history_.restore(saved);
  EXPECT_EQ(sweep(), before);
  EXPECT_EQ(history_.save(), saved);

  history_ = SweepHistory();
  history_.restore(saved);
  plan_.power("spine2", false);
  EXPECT_THAT(sweep(), testing::Contains("critical switch_down: switch spine2"));
  EXPECT_THROW(history_.restore(saved.substr(0, 100)), Error);
}

}  // namespace
}  // namespace ibmedic::fabric
