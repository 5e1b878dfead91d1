#include <gmock/gmock.h>

#include "tests/unit/joblog/logs.hpp"

namespace ibmedic::joblog {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

std::string after_start(const std::string& lines) {
  return nccl_start(1) + lines + "\nstep 1\nstep 2\nstep 3\n";
}

void expect_verdicts(const std::vector<std::pair<std::string, std::string>>& samples) {
  for (const auto& [lines, verdict] : samples) {
    EXPECT_EQ(verdict_of({after_start(lines)}), verdict) << lines;
  }
}

TEST(AnyLine, ReadsStatusesEventsAndCallsOfAnyProgram) {
  expect_verdicts({
      {"n4: kvd: send to 192.0.2.1 ended in IBV_WC_RETRY_EXC_ERR",
       "critical retry_exceeded: path between n1 and n4"},
      {"kvd: work completion failed with status 13", "critical receiver_not_ready: the job"},
      {"Check failed: wc.status == IBV_WC_SUCCESS (10 vs. 0)", "warning request_rejected: the job"},
      {"RuntimeError: put failed: local protection error", "critical local_error: the job"},
      {"n4: kvd: async event IBV_EVENT_PORT_ERR on mlx5_2 port 1",
       "critical port_down: n4 mlx5_2 port 1; BAD n4"},
      {"kvd: async event IBV_EVENT_SM_CHANGE", "info harmless_warning: the job"},
      {"kvd: ibv_reg_dmabuf_mr returned an error, errno=14",
       "critical registration_failed: the job"},
      {"E0102 03:04:05.6 7 a.cc:8] Failed to create QP: Cannot allocate memory [12]",
       "critical qp_create_failed: the job"},
      {"kvd: rdma_resolve_route: Connection timed out", "warning connect_failed: the job"},
      {"kvd: training of mlx5_4 failed", "warning cause_not_logged: the job"},
  });
}

TEST(AnyLine, AnErrorThatCannotBeReadIsQuotedAndNeverOk) {
  for (const char* line :
       {"FATAL: the ring is torn", "n1:1:2 [0] a.cc:1 NCCL WARN something new",
        "E1130 03:04:05.6 7 a.cc:8] No way out", "kvd: the transport has failed",
        "RuntimeError: NCCL error: unhandled system error", "a.out: Assertion `x' failed."}) {
    const Report report = report_of({after_start(line)});
    EXPECT_EQ(report.status(), "unknown") << line;
    EXPECT_THAT(report.findings.at(0).evidence, ElementsAre(std::string("a.log:2: ") + line));
  }
}

TEST(AnyLine, NoiseStaysOk) {
  for (const char* line :
       {"step 10 | val_error: 0.12 | timeout=30", "export NCCL_IB_TIMEOUT=22",
        "backend nccl, timeout 1800 s", "Tests: 12 passed, 0 failed",
        "a.py:3: UserWarning: RDMA error: none is near", "bash: cannot set terminal process group",
        "[   12.345678] ACPI Error: No handler",
        "n1:1:2 [0] NCCL INFO NET/Plugin: Failed to find a symbol"}) {
    EXPECT_EQ(report_of({after_start(line)}).status(), "ok") << line;
  }
}

TEST(AnyLine, AnExceptionThatEndsTheLogHasEndedTheJob) {
  EXPECT_EQ(verdict_of({nccl_start(1) + "KeyError: 'x'\n"}), "warning job_crashed: the job");
  EXPECT_EQ(verdict_of({after_start("KeyError: 'x'")}), "");
}

TEST(Programs, EachHasItsAnswer) {
  expect_verdicts({
      {"LNetError: 1:0:(o2iblnd_cb.c:3:f()) 10.0.0.4@o2ib rejected: no listener at 987",
       "warning connect_failed: the job"},
      {"n3.77hfi_userinit: assign_context command failed: Device or resource busy",
       "critical qp_create_failed: n3 or the job"},
      {"a.cpp:1: neither nv_peer_mem, or nvidia_peermem detected.",
       "warning no_rdma_device: the job"},
      {nccl_warning(1, "NET/IB : SHARP coll init error: No SHARP trees(-9)"),
       "warning sharp_unavailable: the job"},
      {"  8 job processes are considered dead (unreachable)\n  Process 5 on node 192.0.2.1 "
       "managing GPU 0",
       "warning job_ended: the job"},
      {nccl_warning(1,
                    "NET/OFI Error: 15 (Unreachable remote My host id: i-0a Peer host id: i-0b)"),
       "critical retry_exceeded: path between i-0b and n1"},
      {"Jan  2 03:04:05 n2 kernel: mlx5_core 0000:01:00.0: probe_one:1:(pid 2): mlx5_init_one "
       "failed with error code -16",
       "critical adapter_failed: n2 0000:01:00.0; BAD n2"},
  });
}

TEST(Programs, ServersThatStopTogetherConvictNoClient) {
  std::string log;
  for (const char* server : {"1", "2", "3", "4"}) {
    log += std::string("Jan  2 03:04:05 n5 kernel: LNet: Timed out RDMA with 10.0.0.") + server +
           "@o2ib (31)\n";
  }
  EXPECT_THAT(verdict_of({log}), StartsWith("critical retry_exceeded"));
  EXPECT_THAT(report_of({log}).bad_hosts(), IsEmpty());
}

TEST(Programs, OpenSmTellsAFlapFromAReboot) {
  const auto away = [](const std::string& hour, const std::string& back) {
    const std::string port =
        " port with GUID:0x0000000000000071 LID range [6,6] of node:n7 mlx5_1\n";
    return "Jan 02 " + hour + ":00:00 1 [A] 0x02 -> f: Removed" + port +
           (back.empty() ? ""
                         : "Jan 02 " + hour + back + " 1 [A] 0x02 -> f: Discovered new" + port);
  };
  const auto thrice = [&](const std::string& back) {
    return away("01", back) + away("02", back) + away("03", back);
  };
  EXPECT_EQ(verdict_of({thrice(":00:04")}), "warning link_flapping: link of n7 mlx5_1");
  EXPECT_EQ(verdict_of({thrice(":04:00")}), "");
  EXPECT_EQ(verdict_of({away("01", "")}), "warning port_down: link of n7 mlx5_1");
}

TEST(AfterEffects, WhatFollowsATimeOutOrAFailedConnectionIsNoCause) {
  for (const char* cause : {"[rank2]: Watchdog caught collective operation timeout: WorkNCCL\n",
                            "DeepEP combine RDMA receiver timeout, channel: 1\n",
                            "kvd: rdma_connect failed: No route to host\n"}) {
    for (const std::string& effect : {std::string("[rank5]: CUDA out of memory.\n"),
                                      std::string("CUDA error: launch failure\n"),
                                      nccl_warning(1, "Cuda failure 'out of memory'"),
                                      std::string("[n1:9 :0:9] Caught signal 11 (Segm)\n")}) {
      const Report report = report_of({cause + effect});
      ASSERT_EQ(report.findings.size(), 1) << cause << effect;
      EXPECT_THAT(report.findings[0].evidence.back(), HasSubstr("After-effect")) << cause << effect;
      EXPECT_THAT(verdict_of({effect + cause}), StartsWith("warning job_")) << cause << effect;
    }
  }
}

}  // namespace
}  // namespace ibmedic::joblog
