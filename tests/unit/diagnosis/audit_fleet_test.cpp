#include <gmock/gmock.h>

#include <functional>

#include "lib/diagnosis/audit/audit.hpp"
#include "lib/diagnosis/pipeline.hpp"
#include "lib/report/catalogue.hpp"
#include "tests/unit/diagnosis/audit_hosts.hpp"

namespace ibmedic::audit {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Hosts of two rails that report to a collector, and probe nothing.
struct Fleet {
  Instant now = Instant() + 1h;
  diagnosis::Pipeline pipeline{{.clear_after = 20s}, now};
  diagnosis::FabricState fabric;
  std::vector<HostStatus> hosts;
  std::vector<Outcome> outcomes;

  Fleet() {
    for (Epoch number = 0; number < 8; ++number) {
      hosts.push_back(healthy_host(fmt::format("n{}", number), 2));
      hosts.back().ports[0].epoch = 100 + number;
      hosts.back().ports[1].epoch = 200 + number;
    }
  }

  PortInfo& port(int host) { return hosts[host].ports[0].info; }
  LinkEnd end(int host) { return end_of(hosts[host].name, port(host)); }

  void set(const std::vector<int>& numbers, const char* name, const char* value) {
    for (const int number : numbers) {
      for (PortStatus& one : hosts[number].ports) {
        trait::set(one.info, name, value);
      }
    }
  }

  void use_roce() {
    for (HostStatus& host : hosts) {
      make_roce(host.ports[0].info);
    }
  }

  void transfer(int from, int to, double gbps, std::uint64_t size = 4 << 20) {
    now += 1ms;
    outcomes.push_back({Probe::kTransfer,
                        Result::kOk,
                        hosts[from].ports[0].epoch,
                        hosts[to].ports[0].epoch,
                        now,
                        now,
                        size,
                        "",
                        {{"gbps", gbps}}});
  }

  // Each host with the next two, at 380 Gb/s unless one of them is `slow`.
  void transfer_round(int slow, double gbps, std::uint64_t size = 4 << 20) {
    for (int from = 0; from < 8; ++from) {
      for (const int to : {(from + 1) % 8, (from + 2) % 8}) {
        transfer(from, to, from == slow || to == slow ? gbps : 380, size);
      }
    }
  }

  Report run(Duration span = 2s) {
    Report report;
    for (const Instant until = now + span; now < until; now += 2s) {
      for (const HostStatus& host : hosts) {
        pipeline.evidence().take({.host = host.name,
                                  .instance = 1,
                                  .status = std::make_shared<HostStatus>(host),
                                  .outcomes = &host == &hosts.back() ? std::exchange(outcomes, {})
                                                                     : std::vector<Outcome>()},
                                 host.name, now);
      }
      report = pipeline.diagnose(fabric, now).report;
    }
    return report;
  }
};

TEST(OddOneOut, HasOtherPrioritiesOrIsFurtherFromItsGpu) {
  Fleet fleet;
  fleet.set({0, 1, 2, 3, 4, 5, 6, 7}, trait::kToGpu, "CPU");
  fleet.set({0, 1, 2, 3, 4, 5, 6, 7}, trait::kQos, "PFC on 3, DSCP trusted");
  trait::set(fleet.hosts[1].ports[1].info, trait::kToGpu, "PCIe switch");
  trait::set(fleet.port(2), trait::kToGpu, "link between CPUs");
  trait::set(fleet.port(3), trait::kQos, "PFC on 3, PCP trusted");
  std::set<std::string> found;
  for (const Finding& finding : fleet.run().findings) {
    found.insert(finding.code + " " + finding.subject.host);
  }
  EXPECT_THAT(found, ElementsAre("gpu_far n2", "qos_mismatch n3"));
}

TEST(OddOneOut, Rules) {
  struct Case {
    const char* name;
    std::function<void(Fleet&)> change;
    Lines expected;
    const char* says = "";
  };
  const Lines behind = {"warning version_mismatch: n3"};
  for (const Case& one : std::vector<Case>{
           {"all alike", [](Fleet&) {}, {}},
           {"old firmware", [](Fleet& f) { f.set({3}, "firmware", "28.9.1000"); }, behind,
            "n3 has firmware 28.9.1000, and 7 hosts with board B1 have 28.41.1000."},
           {"old kernel and library",
            [](Fleet& f) {
              f.set({3}, "kernel", "5.10.0");
              f.set({3}, "library", "libibverbs.so.1.11.33.0");
            },
            behind},
           {"old kernel under the same vendor's driver",
            [](Fleet& f) {
              f.set({0, 1, 2, 3, 4, 5, 6, 7}, "driver", "mlx5_core 24.10");
              f.set({3}, "kernel", "5.10.0");
            },
            {}},
           {"new driver",
            [](Fleet& f) { f.set({3}, "driver", "mlx5_core 24.10"); },
            {"info version_mismatch: n3"}},
           {"old agent",
            [](Fleet& f) { f.hosts[3].version = "0.9"; },
            {"info version_mismatch: n3"}},
           {"mid-upgrade",
            [](Fleet& f) { f.set({0, 1, 2}, "firmware", "28.43.1014"); },
            {"info mixed_versions: the fabric"},
            "28.41.1000 on n[3-7]; 28.43.1014 on n[0-2]"},
           {"another board",
            [](Fleet& f) {
              f.set({3}, "board", "B2");
              f.set({3}, "firmware", "20.1");
              f.port(3).gbps = 200;
            },
            {}},
           {"slow",
            [](Fleet& f) { f.port(3).gbps = 200; },
            {"warning link_degraded: link of n3 mlx5_0 port 1"},
            "7 like hosts runs at 400"},
           {"fast", [](Fleet& f) { f.port(3).gbps = 800; }, {}},
           {"a slower rack", [](Fleet& f) { f.port(2).gbps = f.port(3).gbps = 200; }, {}},
           {"a port short",
            [](Fleet& f) { f.hosts[3].ports.pop_back(); },
            {"warning port_count_low: n3"},
            "uses 1 port of board B1, and 7 like hosts use 2"},
           {"a login node",
            [](Fleet& f) {
              f.hosts[3].ports.pop_back();
              f.hosts[3].name = "login1";
            },
            {}},
           {"still booting",
            [](Fleet& f) {
              f.hosts[3].ports.pop_back();
              f.hosts[3].booting = true;
            },
            {}},
           {"InfiniBand MTU",
            [](Fleet& f) { f.port(3).address.mtu = 2048; },
            {"warning mtu_mismatch: n3 mlx5_0 port 1"}},
           {"RoCE MTU, whatever the board",
            [](Fleet& f) {
              f.use_roce();
              f.set({3}, "board", "B2");
              f.port(3).address.mtu = 1024;
            },
            {"warning mtu_mismatch: n3 mlx5_0 port 1"},
            "MTU of 1024, and 7 other hosts have 4096"},
           {"RoCE MTU with no norm",
            [](Fleet& f) {
              f.use_roce();
              f.port(2).address.mtu = f.port(3).address.mtu = 1024;
            },
            {"warning mtu_mismatch: the fabric"},
            "1024 on n[2-3]; 4096 on"},
           {"RoCE MTU of another subnet",
            [](Fleet& f) {
              f.use_roce();
              f.port(3).subnet = "10.2.0.0/16";
              f.port(3).address.mtu = 1024;
            },
            {}},
           {"GID index",
            [](Fleet& f) {
              f.use_roce();
              f.port(3).gid_index = 5;
            },
            {"info gid_mismatch: the fabric"},
            "5 on n3"},
           {"low bandwidth",
            [](Fleet& f) { f.transfer_round(3, 200); },
            {"warning low_bandwidth: n3 mlx5_0 port 1"},
            "200 Gb/s at best with 4 peers, and like ports reach 380"},
           {"a little less bandwidth", [](Fleet& f) { f.transfer_round(3, 300); }, {}},
           {"short transfers", [](Fleet& f) { f.transfer_round(3, 200, 1 << 20); }, {}},
           {"slow but for once",
            [](Fleet& f) {
              f.transfer_round(3, 200);
              f.transfer(3, 7, 380);
            },
            {}},
       }) {
    SCOPED_TRACE(one.name);
    Fleet fleet;
    one.change(fleet);
    const std::vector<Finding> findings = fleet.run().findings;
    EXPECT_EQ(lines_of(findings), one.expected);
    for (const Finding& finding : findings) {
      EXPECT_NE(find_code(finding.code), nullptr);
      EXPECT_THAT(finding.summary, HasSubstr(one.says));
    }
  }
}

TEST(OddOneOut, EndsAfterTheRepair) {
  Fleet fleet;
  fleet.port(3).gbps = 200;
  ASSERT_EQ(fleet.run().findings.size(), 1);
  fleet.port(3).gbps = 400;
  EXPECT_THAT(fleet.run(24s).findings, IsEmpty());
}

Finding on_cable(const char* code, const LinkEnd& end) {
  return {
      .code = code, .severity = Severity::kCritical, .subject = own_link(end), .summary = "Bad."};
}

TEST(HostFindings, TheAgentsHoldAndTheCollectorsDoNotAddUp) {
  Fleet fleet;
  fleet.hosts[3].findings = {on_cable("link_errors", fleet.end(3))};
  EXPECT_THAT(fleet.run().bad_hosts(), ElementsAre("n3"));
  fleet.hosts[3].findings[0].clearing = true;
  EXPECT_THAT(fleet.run(16s).bad_hosts(), ElementsAre("n3"));
  EXPECT_THAT(fleet.run(8s).findings, IsEmpty());
}

TEST(HostFindings, WhatTheSweepSeesTooIsOneFinding) {
  Fleet fleet;
  fleet.hosts[3].findings = {on_cable("link_errors", fleet.end(3))};
  fleet.fabric.findings = fleet.hosts[3].findings;
  fleet.fabric.findings[0].subject.ends.push_back({.name = "leaf1", .port = 4});
  EXPECT_THAT(lines_of(fleet.run().findings),
              ElementsAre("critical link_errors: link n3 mlx5_0 port 1 - leaf1 port 4"));
}

TEST(HostFindings, HostsThatFlapTogetherAreVictims) {
  Fleet fleet;
  for (const int host : {1, 2}) {
    fleet.hosts[host].findings = {on_cable("link_flapping", fleet.end(host))};
  }
  EXPECT_THAT(fleet.run().bad_hosts(), ElementsAre("n1", "n2"));
  fleet.hosts[3].findings = {on_cable("link_flapping", fleet.end(3))};
  const Report report = fleet.run();
  EXPECT_THAT(lines_of(report.findings), ElementsAre("critical link_flapping: the fabric"));
  EXPECT_THAT(report.affected_hosts(), ElementsAre("n1", "n2", "n3"));
}

TEST(HostFindings, HowAFleetWasBuiltIsSaidOnce) {
  Fleet fleet;
  for (HostStatus& host : fleet.hosts) {
    host.findings = {{.code = "pcie_limited",
                      .severity = Severity::kWarning,
                      .subject = whole_host(host.name),
                      .summary = "Narrow."}};
  }
  const std::vector<Finding> findings = fleet.run().findings;
  ASSERT_THAT(lines_of(findings), ElementsAre("warning pcie_limited: the fabric"));
  EXPECT_THAT(findings[0].evidence, ElementsAre("On n[0-7]."));
}

TEST(OwnPast, APortOrTheWholeFleetThatFallsBelowItIsOneFinding) {
  for (const auto& [slow, usual, expected] : std::vector<std::tuple<int, float, std::string>>{
           {-1, 400, ""}, {3, 380, "it used to reach 380"}, {-1, 543, "8 of 8 measured ports"}}) {
    Fleet fleet;
    for (HostStatus& host : fleet.hosts) {
      host.ports[0].info.gbps = host.ports[1].info.gbps = 800;
      host.ports[0].info.sm_guid = 1;
    }
    fleet.run();
    for (const HostStatus& host : fleet.hosts) {
      diagnosis::Evidence& evidence = fleet.pipeline.evidence();
      evidence.set_rates(evidence.find_port(host.ports[0].epoch)->id, usual);
    }
    fleet.transfer_round(slow, 290);
    std::vector<Finding> findings = fleet.run(40s).findings;
    std::erase_if(findings, [](const Finding& one) { return one.code != "low_bandwidth"; });
    ASSERT_EQ(findings.size(), expected.empty() ? 0U : 1U) << expected;
    EXPECT_TRUE(findings.empty() || findings[0].summary.find(expected) != std::string::npos);
  }
}

}  // namespace
}  // namespace ibmedic::audit
