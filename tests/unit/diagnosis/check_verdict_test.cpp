#include "lib/diagnosis/check_verdict.hpp"

#include <gmock/gmock.h>

#include "lib/diagnosis/host_findings.hpp"
#include "lib/report/fitness.hpp"
#include "lib/report/report.hpp"

namespace ibmedic {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr Testimony kFine{true, 2};
constexpr Testimony kCutOff{true, 0};

PeerCheck peer(const char* host, bool near, std::uint32_t lost,
               std::optional<Testimony> testimony = kFine) {
  return {{.host = host, .near = near}, {.sent = 100, .lost = lost}, testimony};
}

PortCheck check_of(std::vector<PeerCheck> peers) {
  return {{.name = "me", .port = 1, .host = "me", .device = "mlx5_0"}, 4096, std::move(peers)};
}

Report judge(std::vector<PeerCheck> peers) {
  return {.has_evidence = true, .findings = judge_check(check_of(std::move(peers)))};
}

TEST(CheckVerdict, LossToAllThatReachOthersIsMine) {
  EXPECT_THAT(judge({peer("a", true, 100), peer("b", false, 100)}).bad_hosts(), ElementsAre("me"));
  EXPECT_THAT(judge({peer("a", true, 9), peer("b", false, 12)}).bad_hosts(), ElementsAre("me"));
}

TEST(CheckVerdict, OnePeerThatAnswersClearsMe) {
  EXPECT_EQ(judge({peer("a", true, 0), peer("b", false, 100), peer("c", false, 100)}).status(),
            "warning");
  EXPECT_EQ(judge({peer("a", true, 1), peer("b", false, 40), peer("c", false, 50)}).status(),
            "warning");
}

TEST(CheckVerdict, ALonePeerConvictsNobody) {
  EXPECT_EQ(judge({peer("a", true, 100, kCutOff)}).status(), "warning");
}

TEST(CheckVerdict, PeersWhoseAgentsAreAwayAreNoEvidence) {
  EXPECT_THAT(
      judge({peer("a", true, 100, std::nullopt), peer("b", true, 100, Testimony{})}).findings,
      IsEmpty());
}

TEST(CheckVerdict, ADeadSwitchCutsMeOffAndDoesNotConvictMe) {
  const Report report = judge({peer("a", true, 100, kCutOff), peer("b", false, 100)});
  EXPECT_THAT(report.bad_hosts(), IsEmpty());
  EXPECT_THAT(report.affected_hosts(), ElementsAre("me"));
}

TEST(CheckVerdict, AStallNeedsTwoPeersAndNoSuccess) {
  std::vector<PeerCheck> peers = {peer("a", true, 0), peer("b", true, 0), peer("c", true, 0)};
  const Outcome stall{.probe = Probe::kTransfer, .result = Result::kStalled, .size = 1 << 20};
  peers[0].outcomes = {stall};
  EXPECT_EQ(judge(peers).status(), "warning");
  peers[1].outcomes = {stall};
  EXPECT_THAT(judge(peers).bad_hosts(), ElementsAre("me"));
  peers[2].outcomes = {{.probe = Probe::kTransfer, .result = Result::kOk}};
  EXPECT_EQ(judge(peers).status(), "warning");
}

TEST(CheckVerdict, CleanPingsRefuteOnlyALossThatTheyWouldHaveSeen) {
  const std::vector checks = {check_of({peer("a", true, 0)})};
  Finding known{.code = "packet_loss",
                .subject = {.kind = Subject::Kind::kLink, .ends = {checks[0].end}},
                .loss_rate = 0.2};
  EXPECT_TRUE(refutes(checks, known));
  known.loss_rate = 0.01;
  EXPECT_FALSE(refutes(checks, known));
  known.code = "link_down";
  EXPECT_TRUE(refutes(checks, known));
  known.subject.ends[0].device = "mlx5_1";
  EXPECT_FALSE(refutes(checks, known));
}

TEST(CheckVerdict, APortWithNoPeersDoesNotKeepARepairedSwitchAlive) {
  const Finding outage{.code = "switch_down", .subject = {.kind = Subject::Kind::kSwitch}};
  EXPECT_TRUE(refutes({check_of({peer("a", true, 0)}), check_of({})}, outage));
  EXPECT_FALSE(refutes({check_of({peer("a", true, 0)}), check_of({peer("b", true, 100)})}, outage));
  EXPECT_FALSE(refutes({check_of({})}, outage));
}

TEST(CheckVerdict, OnlyAConvictionOrBeingCutOffKeepsAHostFromJobs) {
  Finding loss{.code = "packet_loss",
               .severity = Severity::kCritical,
               .subject = {.kind = Subject::Kind::kLink, .ends = {check_of({}).end}}};
  EXPECT_TRUE(keeps_from_jobs(loss, "me"));
  loss.alternatives = {{.kind = Subject::Kind::kSwitch, .name = "leaf1"}};
  EXPECT_FALSE(keeps_from_jobs(loss, "me"));
  loss.cut_off_hosts = {"me"};
  EXPECT_TRUE(keeps_from_jobs(loss, "me"));
}

TEST(CheckVerdict, ASkippedTransferIsNoPass) {
  PeerCheck busy = peer("a", true, 0);
  busy.outcomes = {{.probe = Probe::kTransfer, .detail = "another transfer has the buffer"}};
  EXPECT_EQ(judge({busy}).findings.at(0).code, "check_incomplete");
  PeerCheck free = peer("b", true, 0);
  free.outcomes = {{.probe = Probe::kTransfer, .result = Result::kOk}};
  EXPECT_EQ(judge({busy, free}).status(), "ok");
}

TEST(CheckVerdict, PartialLossOnABusyPortOnlyWarns) {
  PortCheck check{.end = {.name = "a", .port = 1, .host = "a", .device = "mlx5_0"}};
  for (const char* host : {"b", "c", "d"}) {
    check.peers.push_back({{host}, {.sent = 200, .lost = 10}, Testimony{true, 2}});
  }
  EXPECT_EQ(judge_check(check).at(0).severity, Severity::kCritical);
  check.busy = true;
  EXPECT_EQ(judge_check(check).at(0).severity, Severity::kWarning);
}

}  // namespace
}  // namespace ibmedic
