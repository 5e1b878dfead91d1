// The job's own failure, a job with none, and where to look further.

#include "tests/unit/joblog/failures.hpp"

namespace ibmedic::joblog {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

TEST(Job, ItsOwnFailureOutranksTheErrorsEvenWhenPrintedLater) {
  EXPECT_EQ(nccl_verdict(three_to(7) + "srun: error: n7: task 6: Out Of Memory\n"),
            "warning job_out_of_memory: the job");
  for (const char* end :
       {"srun: error: n7: task 6: Segmentation fault (core dumped)\n",
        "mpirun noticed that process rank 6 with PID 3 on node n7 exited on signal 9\n",
        "n7: ValueError: bad shape\n"}) {
    EXPECT_EQ(nccl_verdict(three_to(7) + end), "warning job_crashed: the job") << end;
  }
  EXPECT_EQ(nccl_verdict("MPI_ABORT was invoked on rank 6\n" + three_to(7)),
            "warning job_ended: the job");
}

TEST(Job, CleaningUpAfterANetworkErrorExcusesNoHost) {
  for (const char* end :
       {"srun: error: n7: task 6: Killed\nsrun: error: n2: task 1: Killed\n",
        "srun: error: n1: task 0: Segmentation fault\n", "srun: error: n7: task 6: Aborted\n",
        "*** JOB 1 ON n1 CANCELLED AT 2025-01-02T03:04:05 DUE TO TIME LIMIT ***\n"}) {
    EXPECT_EQ(nccl_verdict(three_to(7) + end), "critical retry_exceeded: n7; BAD n7") << end;
  }
  EXPECT_EQ(nccl_verdict("n9: KeyError: 'caught'\n" + three_to(7)),
            "critical retry_exceeded: n7; BAD n7");
}

TEST(Job, AnEarlierFailureElsewhereStillMentionsTheSuspect) {
  EXPECT_THAT(nccl_finding("n9: CUDA out of memory\n" + three_to(7)).evidence,
              testing::Contains(HasSubstr("suspect n7, which 3 hosts could not reach")));
}

TEST(Job, MpisAbortFollowsFromItsMissingProvider) {
  EXPECT_EQ(verdict_of({"Abort(15) on node 0 (rank 0 in comm 0): Fatal error in PMPI_Init\n"
                        "hook(7): OFI addrinfo() failed (x.c:7:hook:No data available)\n"}),
            "warning no_rdma_device: the job");
}

TEST(Job, SymptomsAloneBlameNoHost) {
  EXPECT_EQ(nccl_verdict(nccl_warning(1, "Net : Connection closed by remote peer n7-ib<4>")),
            "warning job_ended: the job");
  EXPECT_EQ(nccl_verdict("[rank3]: Watchdog caught collective operation timeout: WorkNCCL\n"
                         "srun: error: n1: task 0: Aborted\n"),
            "warning cause_not_logged: the job");
}

TEST(Job, AnInterruptedBenchmarkNamesTheSize) {
  const std::string start = "# OSU MPI_Get Latency Test v7.0\n# Size  Latency (us)\n";
  const Report report = report_of({start + "4096   3.10\n8192   4.20\n^Cmpirun: killing job...\n"});
  ASSERT_EQ(report.findings.size(), 1);
  EXPECT_EQ(report.findings[0].code, "transfer_stalls");
  EXPECT_EQ(report.findings[0].size_bytes, 16384);
  EXPECT_EQ(verdict_of({start + "4194304  350.00\nmpirun: killing job...\n"}),
            "warning job_ended: the job");
}

TEST(Healthy, ALogWithoutErrorsHasNoFinding) {
  const Report report = report_of({nccl_start(4) + nccl_info(1, "Using network IB") +
                                   "step 10: error 0.12, WARNING: slow loader\n"});
  EXPECT_EQ(report.status(), "ok");
  EXPECT_TRUE(report.findings.empty());
  EXPECT_EQ(report_of({"hello\n"}).status(), "unknown");
  EXPECT_EQ(nccl_verdict(port_event(1, "client reregistration")),
            "info harmless_warning: n1 mlx5_0 port 1");
}

TEST(Explanation, GivesWhenAndWhereToLookFurther) {
  const Explanation explanation =
      explain(read_texts({nccl_start(9) + "2023-11-14T22:13:20Z " + nccl_error(1, 7) +
                          "2023-11-15T00:13:50+02:00 " + nccl_error(2, 7)}),
              {});
  EXPECT_THAT(explanation.hosts, ElementsAre("n1", "n2", "n7"));
  EXPECT_THAT(explanation.pairs, ElementsAre(Pair("n1", "n7"), Pair("n2", "n7")));
  ASSERT_TRUE(explanation.time_range);
  EXPECT_EQ(explanation.time_range->first, 1700000000);
  EXPECT_EQ(explanation.time_range->last, 1700000030);
}

}  // namespace
}  // namespace ibmedic::joblog
