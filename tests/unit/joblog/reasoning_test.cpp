// The kinds of fault that a log can reveal, and who is blamed for each. All logs are made up.

#include "lib/fabric/topology.hpp"
#include "tests/unit/joblog/logs.hpp"

namespace ibmedic::joblog {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

std::string nccl_verdict(const std::string& errors) {
  return verdict_of({nccl_start(20) + errors});
}
Finding nccl_finding(const std::string& errors) {
  return report_of({nccl_start(20) + errors}).findings.at(0);
}

std::string three_to(int peer, int status = 12) {
  return nccl_error(1, peer, status) + nccl_error(2, peer, status) + nccl_error(3, peer, status);
}

std::string port_event(int host, const std::string& name) {
  return nccl_warning(host, "NET/IB : mlx5_0:1 Got async event : " + name);
}

std::string ucx(const std::string& host, const std::string& text) {
  return "[" + host + ":981  :0:981] ib_mlx5_log.c:177  " + text + "\n";
}

std::string ucx_retry(const std::string& host, const std::string& layer = "IB") {
  return ucx(host,
             "Transport retry count exceeded on mlx5_0:1/" + layer + " (synd 0x15 vend 0x81)");
}

std::string ucx_peer(const std::string& host, const std::string& peer, int wqe = 4) {
  return ucx(host, "DCI QP 0x1 wqe[" + std::to_string(wqe) + "]: SEND [rqpn 0x2 " + peer + "]");
}

std::string kernel(const std::string& text) {
  return "Mar  4 10:11:12 n7 kernel: mlx5_core 0000:3b:00.0: " + text + "\n";
}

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
  EXPECT_EQ(verdict_of({spare}), "critical no_subnet_manager: the fabric");
  EXPECT_EQ(verdict_of({"\t\tState: Active\n\t\tPhysical state: LinkUp\n" + spare}),
            "warning no_subnet_manager: the fabric");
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

TEST(Hardware, APortEventConvictsItsHostAndNotTheVictims) {
  EXPECT_EQ(nccl_verdict(nccl_error(1, 7) + port_event(7, "port error") + nccl_error(2, 1) +
                         nccl_error(3, 1) + nccl_error(4, 1) + port_event(7, "port active")),
            "critical port_down: n7 mlx5_0 port 1; BAD n7");
}

TEST(Hardware, APortEventDoesNotHideAnotherDeadHost) {
  EXPECT_EQ(nccl_verdict(port_event(9, "port error") + nccl_error(8, 9) + three_to(7)),
            "critical retry_exceeded: n7; critical port_down: n9 mlx5_0 port 1; BAD n7; BAD n9");
}

TEST(Hardware, AFlapThatHurtNobodyIsAWarning) {
  EXPECT_EQ(nccl_verdict(port_event(7, "port error") + port_event(7, "port active")),
            "warning link_flapping: n7 mlx5_0 port 1");
}

TEST(Hardware, ManyPortsDownAreOneFinding) {
  EXPECT_EQ(nccl_verdict(port_event(1, "port error") + port_event(2, "port error") +
                         port_event(3, "port error")),
            "critical port_down: the fabric or n1 or n2 or n3");
}

TEST(Hardware, TheKernelsLinkDownCountsOnlyWithHarm) {
  EXPECT_EQ(verdict_of({kernel("Link down") + kernel("Link up")}), "");
  EXPECT_EQ(verdict_of({kernel("Link down")}), "warning port_down: n7 0000:3b:00.0");
  EXPECT_EQ(verdict_of({nccl_start(7) + nccl_error(1, 7), kernel("Link down")}),
            "critical port_down: n7 0000:3b:00.0; BAD n7");
}

TEST(Hardware, FirmwareThatDoesNotAnswerConvictsItsHost) {
  EXPECT_EQ(verdict_of(
                {ucx("n7", "mlx5dv_devx_obj_create(QP) failed, syndrome 0: Connection timed out")}),
            "critical adapter_failed: n7; BAD n7");
  EXPECT_EQ(verdict_of(
                {kernel("device's health compromised - reached miss count") + kernel("Link down")}),
            "critical adapter_failed: n7 0000:3b:00.0; BAD n7");
}

TEST(Hardware, OtherComplaintsOfAHost) {
  EXPECT_EQ(verdict_of({" Port number 1 state is Init\n"}),
            "critical no_subnet_manager: the fabric");
  EXPECT_EQ(nccl_verdict(nccl_error(1, 7) + "srun: error: Node failure on n7\n"),
            "critical host_unreachable: n7; BAD n7");
  EXPECT_EQ(verdict_of({kernel("63.008 Gb/s available PCIe bandwidth, limited by x8 (capable of "
                               "252.048 Gb/s with x16)")}),
            "warning link_degraded: n7 0000:3b:00.0");
}

TEST(Hardware, ALocalErrorPointsAtItsHostAndNotAtThePeer) {
  EXPECT_EQ(nccl_verdict(nccl_error(1, 7, 4) + nccl_error(7, 1, 11) + nccl_error(2, 1)),
            "critical local_error: n1 mlx5_3 or the job");
}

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

TEST(Settings, MemlockIsToldFromTooManyQps) {
  const std::string no_qp =
      "n7: libfabric:1:verbs:ep:f():8<warn> rdma_create_qp: Cannot allocate memory (12)\n";
  EXPECT_EQ(
      nccl_verdict(nccl_warning(1, "Call to ibv_reg_mr failed with error Cannot allocate memory")),
      "critical memlock_low: n1 or the job");
  EXPECT_EQ(
      verdict_of(
          {no_qp, kernel("CREATE_QP(0x500) op_mod(0x0) failed, status limits exceeded(0x8)")}),
      "critical qp_create_failed: n7 0000:3b:00.0 or the job");
  const Report locked =
      report_of({"libibverbs: Warning: RLIMIT_MEMLOCK is 32768 bytes.\n" + no_qp});
  ASSERT_EQ(locked.findings.size(), 1);
  EXPECT_EQ(locked.findings[0].code, "memlock_low");
  EXPECT_THAT(locked.findings[0].summary, HasSubstr("32768 bytes"));
  EXPECT_EQ(verdict_of({"libibverbs: Warning: RLIMIT_MEMLOCK is 32768 bytes.\n"}),
            "warning memlock_low: the job");
}

TEST(Settings, AWrongGidIsNotACable) {
  const std::string gids = "localGid fe80::1 remoteGids::ffff:198.51.100.7";
  EXPECT_EQ(nccl_verdict(nccl_error(1, 7, 12, gids) + nccl_error(2, 7, 12, gids) +
                         nccl_error(3, 7, 12, gids)),
            "critical gid_mismatch: the job");
  EXPECT_EQ(verdict_of({ucx_retry("n1", "RoCE") + ucx_peer("n1", "dgid ::ffff:198.51.100.7", 0)}),
            "critical gid_mismatch: the job or path between n1 and ::ffff:198.51.100.7");
  EXPECT_EQ(nccl_verdict(port_event(7, "GID table change") + three_to(7)),
            "critical gid_mismatch: the job or path between n1 and n7");
}

TEST(Settings, DifferentMtusAreBothNamed) {
  const std::string mtus =
      nccl_info(1, "NET/IB: Dev 0 Port 1 qpn 70 mtu 5 GID 3 (0/10200C0FFFF0000)") +
      nccl_info(7, "NET/IB: Dev 0 Port 1 qpn 71 mtu 3 GID 3 (0/70200C0FFFF0000)");
  const Finding finding = nccl_finding(mtus + nccl_error(1, 7, 9) + nccl_error(7, 1, 5));
  EXPECT_EQ(finding.code, "mtu_mismatch");
  EXPECT_THAT(finding.summary, HasSubstr("1024 on n7, 4096 on n1"));
  EXPECT_EQ(nccl_verdict(mtus), "");
  EXPECT_EQ(nccl_verdict(nccl_error(1, 7, 10)), "warning request_rejected: the job");
}

TEST(Settings, AnEthernetPortAmongInfiniBandOnesIsNamed) {
  const Finding finding = nccl_finding(
      nccl_info(1, "NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_4:1/RoCE [RO]; OOB eth0:192.0.2.1<0>") +
      nccl_warning(1, "Call to ibv_modify_qp failed with error Invalid argument"));
  EXPECT_EQ(finding.code, "port_unusable");
  EXPECT_THAT(finding.action, HasSubstr("NCCL_IB_HCA=^=mlx5_4:1"));
}

TEST(Settings, RailsPartitionsAndSharedMemory) {
  EXPECT_EQ(
      nccl_verdict(nccl_warning(1, "Call to ibv_modify_qp failed with error Connection timed out")),
      "warning connect_failed: the job");
  EXPECT_EQ(verdict_of({ucx("n1", "there is no valid pkey to use on mlx5_0:1/IB")}),
            "critical pkey_mismatch: n1 mlx5_0 port 1 or the job");
  EXPECT_EQ(
      verdict_of({"MXM was unable to create an endpoint. Check the link.\n----------------\n" +
                  ucx("n3", "MXM ERROR Slave cannot obtain shared memory segment")}),
      "warning shared_memory_failed: n3");
}

TEST(Settings, AFallBackToTcpNamesTheHostsThatDid) {
  const std::string tcp =
      nccl_info(2, "Failed to open libibverbs.so[.1]") + nccl_info(2, "Using network Socket");
  const Finding finding = nccl_finding(nccl_info(1, "Using network IB") + tcp);
  EXPECT_EQ(finding.code, "tcp_fallback");
  EXPECT_EQ(finding.summary,
            "The job used TCP instead of RDMA on n2: libibverbs is not installed.");
  EXPECT_EQ(verdict_of({nccl_info(2, "NCCL_IB_DISABLE set by environment to 1.") + tcp}),
            "info tcp_fallback: n2");
  EXPECT_EQ(verdict_of({tcp + nccl_info(2, "comm 0x1 rank 0 nRanks 8 nNodes 1 localRanks 8")}), "");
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

TEST(Identity, TheCallersTableNamesLidsAndGids) {
  // Each process's second line comes after the others' first.
  const std::string log = ucx_retry("n1") + ucx_retry("n2") + ucx_retry("n3") +
                          ucx_peer("n3", "rlid 57") + ucx_peer("n1", "rlid 57") +
                          ucx_peer("n2", "rlid 57");
  EXPECT_EQ(verdict_of({log}), "critical retry_exceeded: LID 57 or the job");

  fabric::Topology topology;
  const auto leaf = topology.add_node(fabric::NodeKind::kSwitch, 1, "leaf", 2);
  const auto adapter = topology.add_node(fabric::NodeKind::kAdapter, 2, "n7 mlx5_1", 1);
  topology.connect({adapter, 1}, {leaf, 1});
  fabric::Port& port = topology.port({adapter, 1});
  port.guid = 0x0002c90300000007;
  port.lid = 56;
  port.lmc = 1;
  Identities known;
  known.add(topology);
  EXPECT_EQ(verdict_of({log}, known), "critical retry_exceeded: n7 mlx5_1 port 1; BAD n7");
  for (Endpoint end : {Endpoint{.gid = "fe80::2:c903:0:7"},
                       {.address = "fe80::202:c903:0:7%ib0"},
                       {.address = "n7-ib.example.org"}}) {
    known.resolve(end);
    EXPECT_EQ(end.host, "n7");
  }
}

TEST(Identity, StartUpLinesNameRanksAndGids) {
  const Log log =
      read_texts({"[n1:00010] MCW rank 1 bound to socket 0\n"
                  " Data for node: n2\tNum slots: 8\n \tProcess OMPI jobid: [5,1] App: 0 Process "
                  "rank: 2 Bound\n"
                  "[0] MPI startup(): 3       4711     n3   {0,1}\n"
                  "#  Rank  4 Group  0 Pid   4940 on n4 device  0 [0x61] GPU\n"
                  "5: " +
                  nccl_info(5, "Bootstrap: Using eth0:192.0.2.5<0>") +
                  nccl_info(6, "comm 0x1 rank 6 nranks 16 cudaDev 0 busId 1000 - Init COMPLETE") +
                  nccl_info(7, "comm 0x2 rank 6 nranks 8 cudaDev 0 busId 1000 - Init COMPLETE") +
                  nccl_info(7, "NET/IB: Dev 0 Port 1 qpn 71 mtu 3 GID 3 (0/70200C0FFFF0000)")});
  int host = 0;
  for (Endpoint end : {Endpoint{.rank = "rank 1"},
                       {.rank = "rank 2"},
                       {.rank = "rank 3"},
                       {.rank = "rank 4"},
                       {.rank = "rank 5"},
                       {.rank = "PyTorch rank 6"},
                       {.gid = "::ffff:192.0.2.7"}}) {
    log.identities().resolve(end);
    EXPECT_EQ(end.host, "n" + std::to_string(++host));
  }
}

TEST(Identity, AnAddressThatTwoHostsClaimNamesNeither) {
  EXPECT_EQ(nccl_verdict(nccl_info(8, "Bootstrap : Using eth0:192.0.2.7<0>") + three_to(7)),
            "critical retry_exceeded: 192.0.2.7 or the job");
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
