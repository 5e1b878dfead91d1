#include "lib/diagnosis/correlate/correlate.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <random>

#include "lib/report/json.hpp"
#include "lib/report/words.hpp"
#include "tests/unit/diagnosis/probed_fabric.hpp"

namespace ibmedic::diagnosis {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::UnorderedElementsAre;

constexpr Instant kStart = Instant() + 1h;

// Four leaves of eight hosts, under four spines.
class Correlate : public testing::Test {
 protected:
  Correlate() { know(true); }

  void know(bool topology) {
    std::vector<fabric::AgentPort> ports;
    ports.reserve(site.endpoints.size());
    for (const paths::Endpoint& endpoint : site.endpoints) {
      ports.push_back(
          {endpoint.end.host, endpoint.end.device, 1, topology ? endpoint.end.guid : 0});
    }
    std::ranges::sort(ports, {}, &fabric::AgentPort::host);
    const paths::PathModel none;
    const paths::PathModel& model = topology ? site.model : none;
    graph = {};
    graph.update(model, ports, fabric::join_ports(model.topology(), ports));
  }

  static Symptom loss(const Subject& subject, const std::vector<Subject>& alternatives = {}) {
    return {.kind = Kind::kLoss,
            .source = Source::kPings,
            .severity = Severity::kCritical,
            .subject = subject,
            .alternatives = alternatives,
            .figures = LossFigures{.rate = 0.05, .lost = 50, .crossed = 1000},
            .began = kStart};
  }

  static Symptom told(const char* code, const Subject& subject, Source source = Source::kSweep,
                      Severity severity = Severity::kWarning, Duration after = 0s) {
    Symptom symptom = reported({code, severity, subject, {}, code}, source);
    symptom.began = kStart + after;
    return symptom;
  }

  Symptom port_down(int host, Duration after = 0s) const {
    return told("port_down", on_host(site.cable(host)), Source::kAgent, Severity::kCritical, after);
  }

  Report report_of(std::vector<Symptom> symptoms) const {
    Report report;
    for (const Fault& fault : correlate(std::move(symptoms), graph)) {
      report.findings.push_back(to_finding(fault));
    }
    return report;
  }

  std::vector<std::string> lines_of(std::vector<Symptom> symptoms) const {
    std::vector<std::string> lines;
    for (const Finding& finding : report_of(std::move(symptoms)).findings) {
      const std::string host = finding.subject.own_host();
      lines.push_back(finding.code + ' ' + (host.empty() ? describe(finding.subject) : host));
    }
    return lines;
  }

  ProbedFabric site{4, 4, 8};
  PartGraph graph;
};

TEST_F(Correlate, LossAndErrorsOfOneCableAreOneFault) {
  Subject reversed = site.uplink(1, 2);
  std::ranges::reverse(reversed.ends);
  const auto found = report_of({told("link_errors", reversed), loss(site.uplink(1, 2))}).findings;
  ASSERT_THAT(found, SizeIs(1));
  EXPECT_EQ(found[0].code, "packet_loss");
  EXPECT_THAT(found[0].evidence, Contains("link_errors"));
}

TEST_F(Correlate, AFaintLossDoesNotMakeItsHostTheCauseOfAWaitForTheSubnetManager) {
  Symptom faint = loss(site.cable(3));
  faint.severity = Severity::kWarning;
  const Symptom waits = reported({"port_down",
                                  Severity::kCritical,
                                  on_host(site.cable(3)),
                                  {Subject{.kind = Subject::Kind::kFabric}}},
                                 Source::kAgent);
  ASSERT_EQ(waits.kind, Kind::kUnmanaged);
  EXPECT_THAT(report_of({faint, waits}).bad_hosts(), IsEmpty());
}

TEST_F(Correlate, APortThatIsDownSaysMoreThanItsLoss) {
  Subject host_end_only = site.cable(3);
  host_end_only.ends.pop_back();
  const auto found = report_of({loss(host_end_only), told("link_down", site.cable(3))}).findings;
  ASSERT_THAT(found, SizeIs(1));
  EXPECT_EQ(found[0].code, "link_down");
  EXPECT_EQ(found[0].subject, site.cable(3));
  EXPECT_EQ(found[0].severity, Severity::kCritical);
  EXPECT_EQ(found[0].loss_rate, 0.05);
}

TEST_F(Correlate, CountersPickAmongAlternatives) {
  const auto found = report_of({loss(site.uplink(1, 0), {site.uplink(1, 1), site.uplink(1, 2)}),
                                told("link_errors", site.uplink(1, 2))})
                         .findings;
  ASSERT_THAT(found, SizeIs(1));
  EXPECT_EQ(found[0].subject, site.uplink(1, 2));
  EXPECT_THAT(found[0].alternatives, IsEmpty());
  EXPECT_EQ(found[0].severity, Severity::kCritical);
}

TEST_F(Correlate, AFaintLossIsNotPickedForAGraveOne) {
  Symptom faint = loss(site.cable(9));
  faint.severity = Severity::kWarning;
  const Report report = report_of({faint, loss(site.uplink(1, 0), {site.cable(9)})});
  EXPECT_THAT(report.findings, SizeIs(2));
  EXPECT_THAT(report.bad_hosts(), IsEmpty());
}

TEST_F(Correlate, ASwitchExplainsWhatBeginsWithItAndNothingOlder) {
  EXPECT_THAT(lines_of({told("switch_down", site.leaf(0)), loss(site.cable(0)), port_down(1),
                        port_down(2, -5min), port_down(8)}),
              UnorderedElementsAre("switch_down switch leaf0", "port_down h2", "port_down h8"));
  EXPECT_THAT(lines_of({loss(site.leaf(0)), told("link_errors", site.uplink(0, 0)),
                        told("link_errors", site.uplink(2, 0))}),
              ElementsAre("packet_loss switch leaf0", HasSubstr("link_errors link leaf2")));
}

TEST_F(Correlate, ErrorsOnManyCablesOfASwitchAreOneFault) {
  std::vector<Symptom> erring = {told("link_errors", site.cable(0))};
  for (int spine = 0; spine < 4; ++spine) {
    erring.push_back(told("link_errors", site.uplink(0, spine)));
  }
  EXPECT_THAT(lines_of(erring), SizeIs(5));
  erring.push_back(told("link_errors", site.cable(1)));
  erring.push_back(told("link_errors", site.uplink(2, 0)));
  const auto found = report_of(erring).findings;
  ASSERT_THAT(found, SizeIs(2));
  EXPECT_EQ(found[0].subject, site.leaf(0));
  EXPECT_THAT(found[0].evidence, SizeIs(6));
  EXPECT_EQ(found[1].subject, site.uplink(2, 0));
}

TEST_F(Correlate, OtherMattersStayApart) {
  EXPECT_THAT(lines_of({loss(site.uplink(1, 2)), told("link_degraded", site.uplink(1, 2)),
                        told("high_latency", site.cable(0)), told("link_errors", site.cable(0))}),
              SizeIs(4));
}

TEST_F(Correlate, PortsShareACauseOnlyOnOneLeafAndAtOneTime) {
  for (const bool topology : {true, false}) {
    know(topology);
    const Report together = report_of({port_down(9), port_down(12, 2s), port_down(15)});
    EXPECT_THAT(together.bad_hosts(), IsEmpty());
    EXPECT_THAT(together.affected_hosts(), ElementsAre("h12", "h15", "h9"));
    EXPECT_EQ(together.findings.at(0).subject, topology ? site.leaf(1) : Subject());
    EXPECT_THAT(report_of({port_down(9), port_down(12, 17s), port_down(15, 34s)}).bad_hosts(),
                SizeIs(3));
    EXPECT_THAT(report_of({port_down(7), port_down(8), port_down(16), port_down(24)}).bad_hosts(),
                SizeIs(4));
  }
}

TEST_F(Correlate, ACableThatHasFlappedBeforeIsNotConvictedByItsLeafsOutage) {
  for (const Duration flapped : {Duration(-1h), Duration(0s)}) {
    const Symptom flaps =
        told("link_flapping", site.cable(9), Source::kAgent, Severity::kWarning, flapped);
    const Report outage = report_of({flaps, port_down(9), port_down(12), port_down(15)});
    EXPECT_THAT(outage.bad_hosts(), IsEmpty());
    EXPECT_THAT(outage.affected_hosts(), ElementsAre("h12", "h15", "h9"));
    EXPECT_THAT(lines_of({flaps, port_down(9)}), ElementsAre("link_flapping h9"));
    EXPECT_THAT(report_of({flaps, port_down(9)}).bad_hosts(), ElementsAre("h9"));
  }
}

TEST_F(Correlate, FlapsThatASweepFindsAgainAfterAnOutageAreOlderThanIt) {
  constexpr Severity kCritical = Severity::kCritical;
  const Report outage =
      report_of({told("link_flapping", on_host(site.cable(9)), Source::kAgent, kCritical),
                 told("link_flapping", site.cable(9), Source::kSweep, kCritical, 7min),
                 port_down(9, 5min), port_down(12, 5min), port_down(15, 5min)});
  EXPECT_THAT(outage.bad_hosts(), ElementsAre("h9"));
}

TEST_F(Correlate, ALossyCableStaysBadThroughItsLeafsOutage) {
  const Report outage = report_of(
      {loss(site.cable(9)), port_down(9, 1min), port_down(12, 1min), port_down(15, 1min)});
  EXPECT_THAT(outage.bad_hosts(), ElementsAre("h9"));
  EXPECT_THAT(outage.affected_hosts(), ElementsAre("h12", "h15"));
  EXPECT_THAT(lines_of({loss(site.cable(9)), port_down(9, 1min)}), ElementsAre("port_down h9"));

  Symptom first_of_several = port_down(9, 1min);
  first_of_several.tentative = true;
  EXPECT_THAT(lines_of({loss(site.cable(9)), first_of_several}), SizeIs(2));
}

TEST_F(Correlate, ARemarkOfManyPortsIsOneLineAndOneThatAFaultExplainsIsNone) {
  std::vector<Symptom> remarks;
  for (int host = 0; host < 20; ++host) {
    for (const char* code : {"counter_saturated", "transport_errors"}) {
      remarks.push_back(told(code, on_host(site.cable(host)), Source::kAgent, Severity::kInfo));
    }
  }
  EXPECT_THAT(lines_of(remarks),
              UnorderedElementsAre("counter_saturated the fabric", "transport_errors the fabric"));
  remarks.push_back(loss(site.cable(25)));
  EXPECT_THAT(lines_of(remarks),
              UnorderedElementsAre("counter_saturated the fabric", "packet_loss h25"));
}

TEST_F(Correlate, TheOrderOfTheSymptomsDoesNotMatter) {
  const std::vector<Subject> parts = {site.cable(0),
                                      site.cable(1),
                                      site.cable(2),
                                      site.cable(9),
                                      on_host(site.cable(1)),
                                      on_host(site.cable(3)),
                                      site.leaf(0),
                                      site.uplink(0, 0),
                                      site.uplink(0, 1),
                                      {Subject::Kind::kHost, "h2"},
                                      {}};
  EXPECT_TRUE(rc::check([&] {
    std::map<std::string, Symptom> distinct;
    for (int count = *rc::gen::inRange(2, 25); count > 0; --count) {
      const char* code = *rc::gen::element<const char*>(
          "port_down", "link_down", "link_flapping", "link_errors", "packet_loss", "congestion",
          "host_unreachable", "agent_silent", "no_rdma_device", "transport_errors",
          "link_degraded");
      Symptom symptom =
          told(code, *rc::gen::elementOf(parts), *rc::gen::element(Source::kAgent, Source::kSweep),
               *rc::gen::element(Severity::kInfo, Severity::kWarning, Severity::kCritical),
               *rc::gen::element(0, 3, 60) * 1s);
      if (*rc::gen::inRange(0, 5) == 0) {
        symptom.alternatives = {*rc::gen::elementOf(parts)};
      }
      distinct.emplace(code + describe(symptom.subject), std::move(symptom));
    }
    std::vector<Symptom> symptoms;
    symptoms.reserve(distinct.size());
    for (const auto& [name, symptom] : distinct) {
      symptoms.push_back(symptom);
    }
    const std::string first = render_json(report_of(symptoms));
    std::ranges::shuffle(symptoms, std::mt19937(*rc::gen::arbitrary<unsigned>()));
    RC_ASSERT(render_json(report_of(symptoms)) == first);
  }));
}

}  // namespace
}  // namespace ibmedic::diagnosis
