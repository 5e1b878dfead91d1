// What the hosts' own states and the sweep's findings come to, together and over time.
#include <gmock/gmock.h>

#include "tests/unit/probes/paper_cluster.hpp"

namespace ibmedic {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Subject cable_of(const std::string& host) {
  return {.kind = Subject::Kind::kLink,
          .ends = {{.name = host, .port = 1, .host = host, .device = "mlx5_0"}}};
}

TEST(PaperOutages, ASwitchThatTheSweepSeesReturnLeavesItsHostsAMinute) {
  PaperCluster site(8, 1, {});
  site.run(15s);
  site.port_down(1);
  site.fabric.findings = {{.code = "switch_down",
                           .severity = Severity::kCritical,
                           .subject = {.kind = Subject::Kind::kSwitch, .name = "leaf1"},
                           .cut_off_hosts = {"h1"}}};
  site.run(70s);
  site.fabric.findings = {
      {.code = "link_down", .severity = Severity::kCritical, .subject = cable_of("h1")}};
  site.run(55s);
  EXPECT_THAT(site.ever, ElementsAre("switch_down switch leaf1"));
  site.run(10s);
  EXPECT_THAT(site.report().bad_hosts(), ElementsAre("h1"));
}

TEST(PaperOutages, APortThatStaysWithoutAManagerIsNoLongerBlamedOnItsCable) {
  PaperCluster site(8, 1, {});
  site.run(15s);
  site.port_down(1);
  site.run(5s);
  site.port_down(1, PortState::kInit);
  site.run(20s);
  EXPECT_THAT(site.report().bad_hosts(), ElementsAre("h1"));
  site.run(15s);
  EXPECT_THAT(site.report().bad_hosts(), IsEmpty());
  EXPECT_THAT(site.report().findings.at(0).summary, HasSubstr("subnet manager"));
}

TEST(PaperOutages, AgentsThatNeverReportedDoNotHideThoseThatStopped) {
  diagnosis::Settings settings;
  for (int host = 0; host < 14; ++host) {
    settings.expected_hosts.insert(PaperCluster::name(host));
  }
  PaperCluster site(8, 1, settings);
  site.run(35s);
  for (int host = 0; host < 6; ++host) {
    site.hosts[host].reports = false;
  }
  site.run(15s);
  EXPECT_THAT(
      site.report().findings,
      ElementsAre(testing::Field(&Finding::summary, HasSubstr("6 agents are expected")),
                  testing::Field(&Finding::summary, HasSubstr("6 agents have stopped reporting"))));
}

TEST(PaperOutages, OneCableThatFlapsBadlyMakesNoVictimsOfThoseThatFlapALittle) {
  PaperCluster site(8, 1);
  for (const int host : {1, 2, 3}) {
    site.hosts[host].status.findings = {
        {.code = "link_flapping",
         .severity = host == 1 ? Severity::kCritical : Severity::kWarning,
         .subject = cable_of(PaperCluster::name(host))}};
  }
  site.run(5s);
  EXPECT_THAT(site.report().bad_hosts(), ElementsAre("h1"));
  EXPECT_THAT(site.report().affected_hosts(), IsEmpty());
}

}  // namespace
}  // namespace ibmedic
