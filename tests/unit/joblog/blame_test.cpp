// Who is blamed for transfers that failed.

#include "tests/unit/joblog/failures.hpp"

namespace ibmedic::joblog {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Blame, TheRailsOfOneDeadPeerDoNotConvictTheSurvivor) {
  std::string one_adapter;
  std::string each_rail;
  for (const std::string rail : {"0", "1", "2", "3"}) {
    const std::string peer = ucx_peer("n1", "dlid=2" + rail + " sl=0");
    one_adapter += ucx_retry("n1") + peer;
    each_rail += ucx("n1", "Transport retry count exceeded on mlx5_" + rail +
                               ":1/IB (synd 0x15 vend 0x81)") +
                 peer;
  }
  EXPECT_THAT(report_of({one_adapter}).bad_hosts(), ElementsAre("n1"));
  EXPECT_THAT(report_of({each_rail}).bad_hosts(), ElementsAre());
  EXPECT_TRUE(report_of({each_rail}).is_critical());
}

TEST(Blame, AFlapOfLongAgoExplainsNoFailure) {
  const auto flap = [](const std::string& day) {
    const std::string head = " n5 kernel: mlx5_core 0000:3b:00.1 ens1f1: Link ";
    return day + "T08:00:00Z" + head + "up\n" + day + "T09:00:00Z" + head + "down\n" + day +
           "T09:00:05Z" + head + "up\n";
  };
  const std::string job =
      "2026-12-30 10:00:00 [Rank 3] Watchdog caught collective operation timeout: WorkNCCL\n";
  const std::string old = flap("2026-11-03") + flap("2026-11-20");
  EXPECT_THAT(report_of({job, old}).bad_hosts(), ElementsAre());
  EXPECT_THAT(report_of({job, old + flap("2026-12-30")}).bad_hosts(), ElementsAre("n5"));
}

TEST(Blame, ASparePortInAListingHidesNoCulprit) {
  const std::string spare = "\t\tState: Initializing\n\t\tPhysical state: LinkUp\n";
  EXPECT_THAT(nccl_verdict(spare + three_to(7)), HasSubstr("BAD n7"));
}

TEST(Blame, ManySendersConvictTheirPeer) {
  EXPECT_EQ(nccl_verdict(three_to(7)), "critical retry_exceeded: n7; BAD n7");
  EXPECT_EQ(nccl_verdict(three_to(7, 13)), "critical receiver_not_ready: n7; BAD n7");
  EXPECT_THAT(nccl_finding(three_to(7)).action, HasSubstr("`ibmedic probe n7` on n1"));
}

TEST(Blame, TwoSendersPointAtTheirPeerAndOnePairAtNobody) {
  EXPECT_EQ(nccl_verdict(nccl_error(1, 7) + nccl_error(2, 7)),
            "critical retry_exceeded: n7 or the fabric");
  EXPECT_EQ(nccl_verdict(nccl_error(1, 7) + nccl_error(7, 1) + nccl_error(1, 7)),
            "critical retry_exceeded: path between n1 and n7");
}

TEST(Blame, PyTorchsRepeatOfAWarningIsNoSecondSender) {
  const std::string error = nccl_error(1, 7);
  const std::string repeat =
      "[rank3]: ncclRemoteError: A call failed\n[rank3]: Last error:\n[rank3]: " +
      error.substr(error.find("NET/IB"));
  EXPECT_EQ(nccl_verdict(error + repeat), "critical retry_exceeded: path between n1 and n7");
  EXPECT_EQ(nccl_verdict(error + nccl_error(2, 7, 12, "hca mlx5_0") + repeat),
            "critical retry_exceeded: n7 or the fabric");
}

TEST(Blame, OneAdapterFailingToManyPeersIsConvicted) {
  EXPECT_EQ(nccl_verdict(nccl_error(7, 1) + nccl_error(7, 2) + nccl_error(7, 3)),
            "critical retry_exceeded: n7 mlx5_3; BAD n7");
}

TEST(Blame, AHostThatFailsBothWaysIsConvicted) {
  EXPECT_EQ(nccl_verdict(nccl_error(7, 1) + three_to(7)),
            "critical retry_exceeded: n7 mlx5_3; BAD n7");
}

TEST(Blame, RanksThatMayShareAHostAreOneWitness) {
  std::string log;
  for (const char* rank : {"7", "8", "9"}) {
    log +=
        "[n1:mpi_rank_3][handle_cqe] Got completion with error 12, vendor code=0x81, dest rank=" +
        std::string(rank) + "\n";
  }
  EXPECT_THAT(report_of({log}).bad_hosts(), testing::IsEmpty());
}

TEST(Blame, AVictimThatAbortsIsNotConvictedByThoseWhoThenMissIt) {
  std::string cascade;
  for (int host = 10; host < 20; ++host) {
    cascade += nccl_error(host, 1);
  }
  EXPECT_EQ(nccl_verdict(three_to(7) + cascade), "critical retry_exceeded: n7; BAD n7");
  EXPECT_EQ(nccl_verdict(nccl_error(1, 7) + cascade), "critical retry_exceeded: n1 mlx5_3 or n7");
}

TEST(Blame, TwoDeadHostsAreTwoFindings) {
  EXPECT_EQ(nccl_verdict(three_to(7) + three_to(8)),
            "critical retry_exceeded: n7; critical retry_exceeded: n8; BAD n7; BAD n8");
}

TEST(Blame, ErrorsAllOverConvictNoHost) {
  std::string log = three_to(7);
  for (int host = 10; host < 20; host += 2) {
    log += nccl_error(host, host + 1);
  }
  EXPECT_EQ(nccl_verdict(log), "critical retry_exceeded: the fabric");
}

TEST(Blame, FlushesAndAbortsAreAfterEffects) {
  const Report report = report_of(
      {nccl_error(1, 7) + nccl_error(1, 7, 5) + nccl_error(1, 7, 5) + nccl_error(1, 7) +
       "srun: error: n1: task 0: Segmentation fault\nsrun: error: n7: task 1: Terminated\n"});
  ASSERT_EQ(report.findings.size(), 1);
  EXPECT_THAT(report.findings[0].evidence,
              ElementsAre(testing::StartsWith("a.log:1: n1:410:433 [0]"), "1 more line like it",
                          "After-effect: flushed requests on n1 (2 lines, from a.log:2)",
                          "After-effect: ended processes on n[1,7] (2 lines, from a.log:5)"));
  EXPECT_EQ(nccl_verdict(three_to(7, 5)), "warning cause_not_logged: the job");
}

}  // namespace
}  // namespace ibmedic::joblog
