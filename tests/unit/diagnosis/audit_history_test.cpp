#include <gmock/gmock.h>

#include "lib/diagnosis/audit/port_history.hpp"
#include "lib/diagnosis/audit/used_ports.hpp"
#include "lib/diagnosis/host_findings.hpp"
#include "tests/unit/diagnosis/audit_hosts.hpp"

namespace ibmedic::audit {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct Port {
  PortHistory history;
  Instant now = Instant() + 1h;

  // A reading a minute.
  void read(const char* counter, const std::vector<std::uint64_t>& values) {
    for (const std::uint64_t value : values) {
      history.take({{counter, value}}, now += 1min);
    }
  }

  void flap(int times, Duration apart, bool booting = false, PortState state = PortState::kDown) {
    for (int flap = 0; flap < times; ++flap) {
      history.note_down(now += apart, state, booting);
    }
  }

  std::vector<Finding> findings() const {
    return history.findings({.name = "n1", .port = 1, .host = "n1", .device = "mlx5_0"}, 5min, now);
  }

  std::string verdict() const {
    const Lines lines = lines_of(findings());
    return lines.empty() ? "" : lines[0].substr(0, lines[0].find(':'));
  }
};

TEST(PortHistory, GivesTheRawRateOfAnEthernetLinkWhoseFecFails) {
  Port port;
  for (const std::uint64_t minute : {1, 2}) {
    port.history.take({{"rx_bits_phy", minute * 1'000'000'000},
                       {"rx_corrected_bits_phy", minute * 300'000},
                       {"rx_pcs_symbol_err_phy", minute * 20}},
                      port.now += 1min);
  }
  EXPECT_THAT(port.findings().at(0).evidence,
              testing::Contains("The raw bit error rate was 3e-4 then."));
}

TEST(PortHistory, JudgesCountersByGrowth) {
  struct Row {
    const char* counter;
    std::vector<std::uint64_t> values;
    const char* verdict;
  };
  for (const Row& row : std::vector<Row>{
           {"symbol_error", {60000, 60000}, ""},
           {"symbol_error", {0, 3}, ""},
           {"symbol_error", {0, 2, 4}, "warning link_errors"},
           {"symbol_error", {0, 5000, 5001}, "warning link_errors"},
           {"symbol_error", {0, 200, 400}, "critical link_errors"},
           {"symbol_error", {9000, 500, 500}, ""},
           {"port_rcv_errors", {0, 9}, ""},
           {"port_rcv_errors", {0, 400, 800}, "warning link_errors"},
           {"port_rcv_errors", {0, 2000, 4000}, "critical link_errors"},
           {"rx_crc_errors", {0, 10}, "warning link_errors"},
           {"rx_corrected_bits_phy", {0, 1'000'000, 2'000'000}, ""},
           {"fec_corrected_blocks", {0, 1'000'000, 2'000'000}, ""},
           {"rx_pcs_symbol_err_phy", {0, 10}, "warning link_errors"},
           {"fec_uncorrectable_blocks", {0, 2000, 4000}, "critical link_errors"},
           {"link_error_recovery", {0, 2}, ""},
           {"link_error_recovery", {0, 10, 20}, "critical link_errors"},
           {"local_link_integrity_errors", {0, 1}, "warning link_errors"},
           {"excessive_buffer_overrun_errors", {0, 7, 14}, "warning link_errors"},
           {"link_downed", {0, 100}, ""},
           {"tx_pause_storm_error_events", {3, 4}, "warning pause_storm"},
           {"tx_prio3_pause_duration", {0, 25'000'000}, ""},
           {"tx_prio3_pause_duration", {0, 35'000'000}, "warning pause_storm"},
           {"rx_global_pause_duration", {0, 59'000'000}, "info port_paused"},
           {"retry_exceeded_err", {0, 900, 90'000}, "info transport_errors"},
           {"req_rnr_retries_exceeded", {0, 1}, "info transport_errors"},
           {"local_ack_timeout_err", {0, 99}, ""},
           {"packet_seq_err", {0, 1000}, "info transport_errors"},
       }) {
    Port port;
    port.read(row.counter, row.values);
    EXPECT_EQ(port.verdict(), row.verdict) << row.counter << " to " << row.values.back();
  }
}

TEST(PortHistory, ACounterThatCouldNotBeReadBringsNoOldTotal) {
  Port port;
  port.read("port_rcv_errors", {0});
  port.read("symbol_error", {9000});
  port.read("port_rcv_errors", {0});
  port.read("symbol_error", {9000});
  EXPECT_EQ(port.verdict(), "");
}

TEST(PortHistory, ErrorsOfALinkThatRetrainedDoNotCount) {
  Port port;
  port.read("symbol_error", {0});
  port.flap(1, 10s);
  port.read("symbol_error", {5000, 5000});
  EXPECT_EQ(port.verdict(), "");
}

TEST(PortHistory, AFindingKeepsItsTextAndEndsOnceClean) {
  Port port;
  port.read("symbol_error", {0, 200, 400});
  const Finding raised = port.findings().at(0);
  EXPECT_EQ(raised.summary, "symbol_error of n1 mlx5_0 port 1 grew by 400 in 2 min.");
  EXPECT_FALSE(raised.clearing);
  port.now += 59s;
  EXPECT_FALSE(port.findings().at(0).clearing);
  port.now -= 59s;
  port.read("symbol_error", {400});
  EXPECT_TRUE(port.findings().at(0).clearing);
  port.read("symbol_error", {400, 400, 400, 400});
  EXPECT_EQ(port.findings().at(0).summary, raised.summary);
  EXPECT_TRUE(port.findings().at(0).clearing);
  port.read("symbol_error", {400});
  EXPECT_THAT(port.findings(), IsEmpty());
}

TEST(PortHistory, AFullCounterCannotShowThatErrorsHaveStopped) {
  Port port;
  port.read("symbol_error", {0, 65535});
  port.now += 24h;
  port.read("symbol_error", {65535});
  EXPECT_EQ(port.verdict(), "warning link_errors");
  EXPECT_FALSE(port.findings().at(0).clearing);
  port.read("symbol_error", {0});
  EXPECT_EQ(port.verdict(), "");
}

TEST(PortHistory, ACounterThatTrainingFillsRevivesNoOldErrors) {
  Port port;
  port.read("symbol_error", {0, 10});
  port.flap(1, 24h);
  port.read("symbol_error", {65535});
  EXPECT_EQ(port.verdict(), "");
}

TEST(PortHistory, FlapsAreClearingOnceThreeGapsHavePassed) {
  Port port;
  port.flap(5, 1min);
  port.now += 3min;
  EXPECT_FALSE(port.findings().at(0).clearing);
  port.now += 1s;
  EXPECT_TRUE(port.findings().at(0).clearing);
  EXPECT_EQ(port.findings().at(0).summary, "n1 mlx5_0 port 1 went down 5 times in 4 min.");
  port.flap(1, 20min);
  EXPECT_EQ(port.verdict(), "warning link_flapping") << "the burst had ended";
}

TEST(PortHistory, APortThatASubnetManagerResetsHasNotFlapped) {
  Port port;
  port.flap(5, 1min, false, PortState::kInit);
  EXPECT_EQ(port.verdict(), "");
  port.flap(3, 1min, false, PortState::kActive);
  EXPECT_EQ(port.verdict(), "warning link_flapping") << "it was back before it was looked at";
}

TEST(PortHistory, CountsFlaps) {
  struct Row {
    int times;
    Duration apart;
    bool at_boot;
    const char* verdict;
  };
  for (const Row& row : std::vector<Row>{{2, 20s, false, ""},
                                         {4, 1s, false, ""},
                                         {9, 10s, true, ""},
                                         {3, 7h, false, ""},
                                         {3, 2h, false, "warning link_flapping"},
                                         {4, 20s, false, "warning link_flapping"},
                                         {5, 2min, false, "critical link_flapping"},
                                         {30, 1s, false, "critical link_flapping"}}) {
    Port port;
    port.flap(row.times, row.apart, row.at_boot);
    EXPECT_EQ(port.verdict(), row.verdict) << row.times << " " << format_duration(row.apart);
    port.now += std::clamp<Duration>(3 * row.apart, 5min, 1h) + 1s;
    EXPECT_EQ(port.verdict(), "");
  }
}

struct Remembering {
  UsedPorts used;
  Instant now = Instant() + 1h;

  Lines see(HostStatus host, const std::vector<std::string>& exclude = {}) {
    for (PortStatus& port : host.ports) {
      port.in_use = false;
    }
    used.apply(host, {.exclude = exclude}, now);
    return lines_of(judge_host(host));
  }
};

TEST(UsedPorts, MissesAPortAlsoAfterADisklessReboot) {
  Remembering agent;
  agent.used.remember({"mlx5_0:1", "mlx5_1:1"});
  HostStatus host = healthy_host("n1", 1);
  host.booting = true;
  EXPECT_THAT(agent.see(host), IsEmpty());
  host.booting = false;
  EXPECT_THAT(agent.see(host), ElementsAre("critical port_down: n1 mlx5_1 port 1"));
  EXPECT_THAT(agent.see(host, {"mlx5_1"}), IsEmpty());
}

TEST(UsedPorts, AReplacedAdapterIsNoFault) {
  HostStatus replaced = healthy_host("n1", 2);
  replaced.ports[1].info.device = "ibp3s0";
  Remembering running;
  running.see(healthy_host("n1", 2));
  EXPECT_EQ(running.see(healthy_host("n1", 1)).size(), 1);
  EXPECT_THAT(running.see(replaced), IsEmpty());
  Remembering rebooted;
  rebooted.used.remember({"mlx5_0:1", "mlx5_1:1"});
  EXPECT_THAT(rebooted.see(replaced), IsEmpty());
}

TEST(UsedPorts, ABondStandsForItsTwoPorts) {
  Remembering agent;
  agent.see(healthy_host("n1", 3));
  HostStatus bonded = healthy_host("n1", 2);
  bonded.ports[1].info.device = "mlx5_bond_0";
  EXPECT_THAT(agent.see(bonded), IsEmpty());
  bonded.ports.erase(bonded.ports.begin());
  EXPECT_THAT(agent.see(bonded), ElementsAre("critical port_down: n1 mlx5_0 port 1"));
}

TEST(UsedPorts, AnAddressIsMissedAfterAWhile) {
  Remembering agent;
  HostStatus host = healthy_host("n1", 2);
  make_roce(host.ports[0].info);
  make_roce(host.ports[1].info);
  host.ports[1].info.ip.clear();  // never in use
  agent.see(host);
  host.ports[0].info.ip.clear();
  EXPECT_THAT(agent.see(host), IsEmpty());
  agent.now += 30s;
  EXPECT_THAT(agent.see(host), ElementsAre("warning address_lost: n1 mlx5_0 port 1"));
  agent.used.forget();
  EXPECT_THAT(agent.see(host), IsEmpty());
}

}  // namespace
}  // namespace ibmedic::audit
