#include <gmock/gmock.h>

#include <set>

#include "lib/diagnosis/load/rates.hpp"
#include "lib/diagnosis/load/rounds.hpp"
#include "lib/diagnosis/load/verdict.hpp"
#include "tests/unit/diagnosis/fabric_lines.hpp"
#include "tests/unit/diagnosis/probed_fabric.hpp"

namespace ibmedic::load {
namespace {

using fabric::lines_of;
using paths::Pair;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Known = ProbedFabric::Known;

// Ports and trunks of 200 Gb/s, whose flows do what a test says.
class Hall {
 public:
  Hall(int leaves, int spines, int hosts_per_leaf, Known known = Known::kTables)
      : fabric(leaves, spines, hosts_per_leaf, known) {
    run.site = {std::make_shared<paths::PathModel>(fabric.model), {}, fabric.endpoints};
    for (const paths::Endpoint& one : fabric.endpoints) {
      run.site.ports.push_back({.peer = {.host = one.end.host, .port = 1, .gbps = 200}});
    }
  }

  // As a collector conducts it.
  Report accept() {
    play(plan_rounds(run.site, 3, 32), false);
    retest();
    return judge_acceptance(run, nullptr);
  }

  Report verify(
      const std::string& name, int port = 0, const std::function<void()>& afterwards = [] {}) {
    const Target target = find_target(run.site, name, port).value_or(Target());
    play(aim_rounds(run.site, target.cables, 3, true), false);
    retest();
    afterwards();
    return judge_repair(run, target);
  }

  // Whether the flow itself goes up or down that trunk.
  [[nodiscard]] bool crosses(Pair flow, int leaf, int spine) const {
    return fabric.leaves(flow, leaf) && static_cast<int>(flow.dst % spines_) == spine;
  }

  ProbedFabric fabric;
  Run run;
  std::function<void(Pair, Outcome&)> spoil = [](Pair, Outcome&) {};

 private:
  void play(const std::vector<Round>& rounds, bool is_retest) {
    for (const Round& round : rounds) {
      for (const Pair pair : round) {
        Outcome outcome{.probe = Probe::kLoad,
                        .result = Result::kOk,
                        .figures = {{kGbps, 185 + ((pair.src + pair.dst) % 9)},
                                    {kBytes, 1e12},
                                    {kPings, 6000},
                                    {kLostPings, pair.src % 2}}};
        spoil(pair, outcome);
        run.flows.push_back({pair, outcome, is_retest});
      }
      ++run.coverage.rounds;
      run.coverage.seconds += 60;
    }
  }

  void retest() {
    for (int count = 0; count < 2; ++count) {
      play(aim_rounds(run.site, judge_rates(run.site, run.flows).doubtful, 1, false), true);
    }
  }

  std::size_t spines_ = fabric.model.switch_count() - fabric.model.leaves().size();
};

TEST(Rounds, LoadEveryPortAndTrunkBothWaysAndShareNoTrunk) {
  for (const auto& [leaves, spines, hosts] : {std::tuple(4, 4, 4), {6, 2, 8}, {64, 16, 16}}) {
    const Hall hall(leaves, spines, hosts);
    const std::vector<Round> rounds = plan_rounds(hall.run.site, 3, 32);
    EXPECT_LE(rounds.size(), 8);
    EXPECT_EQ(count_loaded_trunks(hall.run.site, rounds), leaves * spines);
    for (const Round& round : rounds) {
      std::set<Way> used;
      for (const Pair flow : round) {
        for (const Way& way : ways_of(hall.run.site, flow)) {
          EXPECT_TRUE(used.insert(way).second || way.part.kind == paths::Part::Kind::kSwitch);
        }
      }
      EXPECT_GE(round.size(), 0.9 * leaves * hosts);
    }
  }
}

TEST(Rounds, GiveAnOddPortPartnersAndLeaveOutWhatIsNotUsable) {
  Hall hall(1, 1, 4);
  hall.run.site.ports[2].usable = false;
  for (const Round& round : plan_rounds(hall.run.site, 3, 32)) {
    EXPECT_EQ(round.size(), 3);
    EXPECT_TRUE(std::ranges::none_of(round, [](Pair flow) { return touches(flow, 2); }));
  }
}

TEST(Rounds, HaveEveryPortThoughItsLeafHasTooFewUplinks) {
  const Hall hall(3, 1, 2);
  for (const Round& round : plan_rounds(hall.run.site, 3, 32)) {
    EXPECT_EQ(round.size(), 6);
  }
}

TEST(Accept, PassesAHealthyFabricWhateverIsKnownOfIt) {
  for (const Known known : {Known::kTables, Known::kCables, Known::kTopologyConf}) {
    const Report report = Hall(4, 4, 4, known).accept();
    EXPECT_THAT(lines_of(report.findings), IsEmpty());
    EXPECT_EQ(report.passed, true);
    EXPECT_THAT(report.scope,
                HasSubstr(known == Known::kTables ? "16 of 16 ports and 16 of 16 trunks"
                                                  : "16 of 16 ports and 0 of 16"));
  }
}

TEST(Accept, NamesASlowPortAndNotItsPartnersOrTheirTrunks) {
  for (paths::EndpointId slow = 0; slow < 16; ++slow) {
    for (const bool one_way : {false, true}) {
      Hall hall(4, 4, 4);
      hall.spoil = [&](Pair flow, Outcome& outcome) {
        outcome.figures[kGbps] *= flow.src == slow || (flow.dst == slow && !one_way) ? 0.7 : 1;
      };
      const Report report = hall.accept();
      ASSERT_THAT(
          lines_of(report.findings),
          ElementsAre(HasSubstr(fmt::format("warning low_bandwidth: link h{} port 1", slow))));
      EXPECT_THAT(report.findings[0].alternatives, IsEmpty());
      EXPECT_EQ(report.passed, false);
    }
  }
}

TEST(Accept, NamesATrunkThatIsSlowLosesOrFailsOnlyUnderLoad) {
  const std::vector<std::pair<std::string, std::function<void(Outcome&)>>> faults = {
      {"warning low_bandwidth", [](Outcome& one) { one.figures[kGbps] = 90; }},
      {"warning packet_loss", [](Outcome& one) { one.figures[kLostPings] = 30; }},
      {"critical retry_exceeded",
       [](Outcome& one) { one = {Probe::kLoad, Result::kRetryExceeded}; }}};
  for (const auto& [verdict, spoil] : faults) {
    Hall hall(6, 4, 4);
    hall.spoil = [&](Pair flow, Outcome& outcome) {
      hall.crosses(flow, 2, 1) ? spoil(outcome) : void();
    };
    const Report report = hall.accept();
    ASSERT_THAT(lines_of(report.findings),
                ElementsAre(verdict + ": link leaf2 port 6 - spine1 port 3"));
    EXPECT_THAT(report.bad_hosts(), IsEmpty());
  }
}

TEST(Accept, AFleetThatIsSlowAsAWholeIsOneFinding) {
  Hall hall(4, 4, 4);
  hall.spoil = [](Pair, Outcome& outcome) { outcome.figures[kGbps] /= 2; };
  EXPECT_THAT(lines_of(hall.accept().findings), ElementsAre("warning low_bandwidth: the fabric"));
}

TEST(Accept, OneSlowTransferIsChanceAndOneCorruptTransferIsNot) {
  for (const bool corrupt : {false, true}) {
    Hall hall(4, 4, 4);
    hall.spoil = [&](Pair, Outcome& outcome) {
      outcome = hall.run.flows.size() != 5
                    ? outcome
                    : Outcome{Probe::kLoad, corrupt ? Result::kCorrupt : Result::kOk};
    };
    const Report report = hall.accept();
    EXPECT_EQ(report.passed, !corrupt);
    EXPECT_THAT(report.bad_hosts(), IsEmpty());
  }
}

TEST(Accept, FailsWhereNothingWasLoaded) {
  Hall hall(2, 2, 2);
  hall.spoil = [](Pair, Outcome& outcome) { outcome = {}; };
  EXPECT_THAT(lines_of(hall.accept().findings),
              ElementsAre("warning check_incomplete: the fabric"));
}

TEST(Verify, PassesASoundPartBesideAnotherFaultAndItsOwnPast) {
  for (const auto& [name, port] : {std::pair("leaf2", 6), {"leaf2", 1}, {"H8", 0}, {"spine1", 0}}) {
    Hall hall(6, 4, 4);
    hall.spoil = [](Pair flow, Outcome& outcome) {
      outcome.figures[kGbps] *= touches(flow, 3) ? 0.5 : 1;
    };
    hall.run.known = {{.code = "packet_loss",
                       .severity = Severity::kCritical,
                       .subject = {.kind = Subject::Kind::kHost, .host = "h8", .port = 1}}};
    EXPECT_THAT(lines_of(hall.verify(name, port).findings), IsEmpty()) << name;
  }
}

TEST(Verify, FailsATrunkThatIsSlowOrStillLosesALittle) {
  for (const auto& [figure, value] : {std::pair(kGbps, 100), {kLostPings, 6}}) {
    Hall hall(6, 4, 4);
    hall.spoil = [&](Pair flow, Outcome& outcome) {
      outcome.figures[kLostPings] = 0;
      outcome.figures[figure] = hall.crosses(flow, 2, 1) ? value : outcome.figures[figure];
    };
    const Report report = hall.verify("leaf2", 6);
    EXPECT_THAT(lines_of(report.findings),
                ElementsAre(HasSubstr("link leaf2 port 6 - spine1 port 3")));
    EXPECT_EQ(report.passed, false);
  }
}

TEST(Verify, IsNoPassWhereTheTrunksOwnCountersShowThatTheLoadWentElsewhere) {
  for (const bool adaptive : {false, true}) {
    Hall hall(6, 4, 4);
    const Report report = hall.verify("leaf2", 6, [&] {
      fabric::Fabric before;
      fabric::Fabric after;
      for (const fabric::PortKey key : {fabric::PortKey{0x1002, 6}, {0x1007, 3}}) {
        before.counters[key].sent_bytes = 7e15;
        after.counters[key].sent_bytes = 7e15 + (adaptive ? 0.75e12 : 3e12);
      }
      hall.run.readings = {
          {"", std::make_shared<fabric::Fabric>(before), std::make_shared<fabric::Fabric>(after)}};
    });
    EXPECT_EQ(report.passed, !adaptive);
    EXPECT_TRUE(!adaptive || report.findings.at(0).summary.starts_with("Its counters show only"));
  }
}

TEST(Verify, IsNoPassWhereNoRouteIsKnownToCrossTheTrunk) {
  const Report report = Hall(4, 4, 4, Known::kCables).verify("leaf2", 6);
  EXPECT_THAT(lines_of(report.findings),
              ElementsAre("warning check_incomplete: link leaf2 port 6 - spine1 port 3"));
}

}  // namespace
}  // namespace ibmedic::load
