// What a log tells of a host's ports and adapters.

#include "tests/unit/joblog/failures.hpp"

namespace ibmedic::joblog {
namespace {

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

}  // namespace
}  // namespace ibmedic::joblog
