// Limits and settings that stop a job, and convict no host.

#include "tests/unit/joblog/failures.hpp"

namespace ibmedic::joblog {
namespace {

using testing::HasSubstr;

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

}  // namespace
}  // namespace ibmedic::joblog
