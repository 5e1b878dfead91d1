#include "lib/diagnosis/incidents/incidents.hpp"

#include <gmock/gmock.h>

#include "lib/report/report.hpp"

namespace ibmedic::diagnosis {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

Symptom on_port(const char* code, Severity severity = Severity::kCritical) {
  return reported({code, severity, {Subject::Kind::kHost, "h1", "mlx5_0", 1}}, Source::kAgent);
}

Symptom outage() {
  return reported({.code = "switch_down",
                   .severity = Severity::kCritical,
                   .subject = {.kind = Subject::Kind::kSwitch, .name = "leaf1"},
                   .cut_off_hosts = {"h1", "h2"}},
                  Source::kSweep);
}

class Lifecycle : public testing::Test {
 protected:
  // Returns the findings at the end.
  std::vector<Finding> show(std::optional<Symptom> symptom, Duration span) {
    for (const Instant until = now + span; now < until; now += 1s) {
      std::vector<Fault> faults;
      if (symptom) {
        symptom->last_seen = now;
        faults.push_back({*symptom});
      }
      incidents.update(std::move(faults), {}, now);
      for (const Finding& finding : incidents.findings()) {
        ids.insert(finding.id);
      }
    }
    return incidents.findings();
  }

  Duration time_to_end() {
    const Instant start = now;
    while (!show({}, 1s).empty()) {
    }
    return now - start;
  }

  Instant now = Instant() + 1h;
  Incidents incidents{5min, 1};
  std::set<std::string> ids;
};

TEST_F(Lifecycle, TheIdStaysWhileTheVerdictSharpens) {
  Symptom vague = on_port("packet_loss", Severity::kWarning);
  vague.alternatives = {std::exchange(vague.subject, outage().subject)};
  show(vague, 3s);
  show(on_port("packet_loss"), 3s);
  EXPECT_EQ(show(on_port("port_down"), 1s).at(0).code, "port_down");
  EXPECT_THAT(ids, SizeIs(1));
}

TEST_F(Lifecycle, ARepairedHostThatIsLateBackFromAnOutageIsStillItsVictim) {
  show(on_port("packet_loss"), 3s);
  show({}, 30s);
  Symptom later = outage();
  later.began = now;
  show(later, 3s);
  const std::vector<Finding> findings = show(on_port("port_down"), 1s);
  ASSERT_THAT(findings, SizeIs(2));
  EXPECT_TRUE(findings[0].clearing);
  EXPECT_EQ(findings[0].code, "packet_loss");
  EXPECT_THAT(findings[1].cut_off_hosts, ElementsAre("h1"));
}

TEST_F(Lifecycle, AWaitForTheSubnetManagerDoesNotTakeOverAHostsFault) {
  Symptom broken = on_port("port_down");
  Symptom waits = outage();
  waits.kind = Kind::kUnmanaged;
  broken.serial = waits.serial = 1;
  show(broken, 1min);
  EXPECT_THAT(Report{.findings = show(waits, 20s)}.bad_hosts(), ElementsAre("h1"));
}

TEST_F(Lifecycle, WhatSaysLessMustOutlastWhatWasSeen) {
  show(on_port("port_down"), 3s);
  EXPECT_EQ(show(on_port("packet_loss"), 25s).at(0).code, "port_down");
  EXPECT_EQ(show(on_port("packet_loss"), 10s).at(0).code, "packet_loss");
}

TEST_F(Lifecycle, TheSeverityFallsOnlyAfterItsHold) {
  show(on_port("packet_loss"), 3s);
  EXPECT_EQ(show(on_port("packet_loss", Severity::kWarning), 295s).at(0).severity,
            Severity::kCritical);
  EXPECT_EQ(show(on_port("packet_loss", Severity::kWarning), 10s).at(0).severity,
            Severity::kWarning);
}

TEST_F(Lifecycle, AFaultThatReturnsIsHeldLongerEachTimeUpToALimit) {
  show(on_port("port_down"), 3s);
  EXPECT_EQ(time_to_end(), 301s);
  show({}, 10min);
  show(on_port("port_down"), 3s);
  EXPECT_EQ(time_to_end(), 601s);

  ids.clear();
  for (int time = 0; time < 12; ++time) {
    show(on_port("port_down"), 3s);
    EXPECT_THAT(show({}, 15min), SizeIs(1));
  }
  EXPECT_THAT(ids, SizeIs(1));
  EXPECT_EQ(15min + time_to_end(), 1h + 1s);

  show({}, 7h);
  show(on_port("port_down"), 3s);
  EXPECT_EQ(time_to_end(), 301s);
}

TEST_F(Lifecycle, VictimsAreFreeOnceTheirCauseIsOver) {
  show(outage(), 3s);
  const Finding culprit = show({}, 1s).at(0);
  EXPECT_TRUE(culprit.clearing);
  EXPECT_THAT(culprit.cut_off_hosts, IsEmpty());
}

TEST_F(Lifecycle, AVictimThatIsSlowToReturnIsCutOffForAMinuteAndThenAtFault) {
  show(outage(), 3s);
  const Report early{.findings = show(on_port("port_down"), 55s)};
  EXPECT_THAT(early.affected_hosts(), ElementsAre("h1"));
  EXPECT_THAT(early.bad_hosts(), IsEmpty());
  EXPECT_THAT(Report{.findings = show(on_port("port_down"), 10s)}.bad_hosts(), ElementsAre("h1"));
}

TEST_F(Lifecycle, AHostThatWentOffWithItsSwitchHasThreeMinutesToBoot) {
  const Symptom off = on_port("host_unreachable");
  incidents.update({{outage(), {off}}}, {}, now);
  EXPECT_THAT(Report{.findings = show(off, 175s)}.bad_hosts(), IsEmpty());
  EXPECT_THAT(Report{.findings = show(off, 10s)}.bad_hosts(), ElementsAre("h1"));
}

TEST_F(Lifecycle, AnOutageIsNotAbsorbedWhileAVictimIsYetToReturn) {
  Symptom trunk = outage();
  trunk.subject.name = "spine1";
  trunk.cut_off_hosts.clear();
  trunk.serial = 1;
  Symptom leaf = outage();
  leaf.serial = 2;
  incidents.update({{trunk}, {leaf}}, {}, now);
  trunk.replaced = {leaf.serial};
  incidents.update({{trunk}, {on_port("port_down")}}, {}, now + 1s);
  const Report report{.findings = incidents.findings()};
  EXPECT_THAT(report.bad_hosts(), IsEmpty());
  EXPECT_THAT(report.affected_hosts(), ElementsAre("h1"));
}

TEST_F(Lifecycle, RetriesThatAFaultCausedAreNotToldWhileItClears) {
  show(on_port("link_down"), 3s);
  EXPECT_THAT(show(on_port("transport_errors", Severity::kInfo), 2min), SizeIs(1));
  EXPECT_THAT(ids, SizeIs(1));
}

}  // namespace
}  // namespace ibmedic::diagnosis
