#include "lib/diagnosis/audit/audit.hpp"

#include <gmock/gmock.h>

#include <functional>

#include "lib/diagnosis/host_findings.hpp"
#include "lib/report/catalogue.hpp"
#include "lib/report/report.hpp"
#include "tests/unit/diagnosis/audit_hosts.hpp"

namespace ibmedic::audit {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Access = host::DeviceNode::Access;

// Four rails. The first sits behind a PCIe switch.
struct Node {
  HostStatus host = healthy_host("n1", 4);
  HostFacts facts;

  Node() {
    const host::PcieRate full{32, 16};
    slot().links = {{"0000:18:00.0", full, full, full}, {"0000:16:00.0", full, full, full}};
  }

  PortInfo& port(int rail = 0) { return host.ports[rail].info; }
  host::PciSlot& slot() { return facts.adapters["mlx5_0"].slot; }
  host::PcieLink& pcie(int hop = 0) { return slot().links[hop]; }
  void expect(int ports, double gbps) { facts.expectations.push_back({ports, gbps}); }
  void add_node(const char* device, Access access) {
    facts.surroundings.device_nodes.push_back({"/dev/infiniband/x", device, access});
  }
  void run_all_at(double gbps) {
    for (PortStatus& one : host.ports) {
      one.info.gbps = gbps;
    }
  }

  Report judge() {
    host.findings = audit_host(host, facts);
    return {.findings = judge_host(host)};
  }
};

struct Case {
  const char* name;
  std::function<void(Node&)> change;
  Lines expected;
  const char* says = "";  // in the first finding's summary
};

void run(const std::vector<Case>& cases) {
  for (const Case& one : cases) {
    SCOPED_TRACE(one.name);
    Node node;
    one.change(node);
    const std::vector<Finding> findings = node.judge().findings;
    EXPECT_EQ(lines_of(findings), one.expected);
    for (const Finding& finding : findings) {
      EXPECT_NE(find_code(finding.code), nullptr);
      EXPECT_THAT(findings[0].summary, HasSubstr(one.says));
    }
  }
}

TEST(Audit, PortStates) {
  const Lines down = {"critical port_down: n1 mlx5_1 port 1"};
  run({
      {"healthy", [](Node&) {}, {}},
      {"unused", [](Node& n) { take_down(n.host.ports[1], false); }, {}},
      {"polling", [](Node& n) { take_down(n.host.ports[1], true); }, down, "polling"},
      {"disabled",
       [](Node& n) {
         take_down(n.host.ports[1], true);
         n.port(1).physical_state = "Disabled";
       },
       down, "disabled"},
      {"init", [](Node& n) { take_down(n.host.ports[1], true, PortState::kInit); }, down,
       "subnet manager"},
      {"two full counters",
       [](Node& n) { n.port().saturated_counters = {"a is stuck", "b is stuck"}; },
       {"info counter_saturated: n1 mlx5_0 port 1"},
       "a is stuck and b is stuck"},
  });
}

TEST(Audit, AHostThatWaitsForASubnetManagerIsNotConvicted) {
  for (const bool in_use : {true, false}) {
    Node node;
    node.expect(4, 400);
    take_down(node.host.ports[1], in_use, PortState::kInit);
    const Report report = node.judge();
    EXPECT_THAT(report.bad_hosts(), IsEmpty());
    EXPECT_THAT(report.affected_hosts(), ElementsAre("n1"));
  }
}

TEST(Audit, OnlyTheDevicesThatAnExpectationNamesMeetIt) {
  const auto lose_a_rail = [](Node& n, std::vector<std::string> devices) {
    take_down(n.host.ports[1], false);
    n.facts.expectations.push_back({3, 0, std::move(devices)});
  };
  run({{"any three", [&](Node& n) { lose_a_rail(n, {}); }, {}},
       {"three of compute",
        [&](Node& n) { lose_a_rail(n, {"mlx5_[0-2]"}); },
        {"critical ports_missing: n1"}},
       {"a rate of others",
        [](Node& n) {
          n.run_all_at(200);
          n.facts.expectations.push_back({0, 400, {"mlx5_3"}});
        },
        {"warning link_degraded: link of n1 mlx5_3 port 1"}}});
}

TEST(Audit, RatesWithNoExpectation) {
  const Lines slow = {"warning link_degraded: link of n1 mlx5_0 port 1"};
  run({
      {"slower than its like", [](Node& n) { n.port().gbps = 200; }, slow, "3 like ports"},
      {"another board",
       [](Node& n) {
         n.port().gbps = 200;
         trait::set(n.port(), "board", "B2");
       },
       {}},
      {"half and half", [](Node& n) { n.port(0).gbps = n.port(1).gbps = 200; }, {}},
      {"unreadable rate", [](Node& n) { n.port().gbps = 0; }, {}},
      {"one lane",
       [](Node& n) {
         n.host.ports.resize(1);
         trait::set(n.port(), "link", "1X NDR");
       },
       slow, "one lane"},
      {"a splitter cable",
       [](Node& n) {
         n.host.ports.resize(1);
         trait::set(n.port(), "link", "2X NDR");
       },
       {}},
  });
}

TEST(Audit, Expectations) {
  const Lines missing = {"critical ports_missing: n1"};
  run({
      {"met", [](Node& n) { n.expect(4, 400); }, {}},
      {"too few", [](Node& n) { n.expect(5, 0); }, missing, "4 of the 5 ports"},
      {"too few at boot",
       [](Node& n) {
         n.expect(5, 0);
         n.host.booting = true;
       },
       {}},
      {"a used port that is down is one finding",
       [](Node& n) {
         n.expect(4, 400);
         take_down(n.host.ports[1], true);
       },
       {"critical port_down: n1 mlx5_1 port 1"}},
      {"slow",
       [](Node& n) {
         n.expect(4, 400);
         n.port().gbps = 200;
       },
       {"warning link_degraded: link of n1 mlx5_0 port 1"},
       "expects 400"},
      {"slow by design",
       [](Node& n) {
         n.expect(3, 400);
         n.port().gbps = 200;
       },
       {}},
      {"a rate alone",
       [](Node& n) {
         n.expect(0, 400);
         n.port().gbps = 200;
       },
       {"warning link_degraded: link of n1 mlx5_0 port 1"}},
      {"a management port is no rail",
       [](Node& n) {
         n.expect(4, 400);
         make_roce(n.port());
         n.port().gbps = 25;
       },
       missing, "3 of the 4 ports of 400 Gb/s"},
  });
}

TEST(Audit, Slots) {
  const Lines degraded = {"warning pcie_degraded: n1 mlx5_0"};
  const Lines limited = {"warning pcie_limited: n1 mlx5_0"};
  run({
      {"lost lanes", [](Node& n) { n.pcie().now.lanes = 8; }, degraded, "252 of the port's 400"},
      {"slow bridge", [](Node& n) { n.pcie(1).now.gigatransfers = 8; }, degraded, "0000:16:00.0"},
      {"slower, and still enough",
       [](Node& n) {
         n.run_all_at(200);
         n.pcie().now.gigatransfers = 16;
       },
       {"info pcie_degraded: n1 mlx5_0"}},
      {"no bridge to see", [](Node& n) { n.slot().links = {{"", {32, 8}, {32, 16}, {}}}; },
       degraded},
      {"narrow slot", [](Node& n) { n.pcie().now = n.pcie().upper_most = {32, 8}; }, limited,
       "slot allows 32 GT/s x8"},
      {"old switch", [](Node& n) { n.pcie(1).now = n.pcie(1).lower_most = {16, 16}; }, limited,
       "above the adapter"},
      {"old slot that is enough",
       [](Node& n) {
         n.run_all_at(100);
         n.pcie().now = n.pcie().upper_most = {8, 16};
       },
       {}},
      {"QDR carries 32 Gb/s",
       [](Node& n) {
         n.run_all_at(40);
         trait::set(n.port(), "link", "4X QDR");
         n.pcie().now = n.pcie().upper_most = {5, 8};
       },
       {}},
      {"Socket Direct", [](Node& n) { n.pcie().now = n.pcie().lower_most = {32, 8}; }, {}},
      {"an unused adapter",
       [](Node& n) {
         n.pcie().now.lanes = 1;
         take_down(n.host.ports[0], false);
       },
       {}},
      {"ACS",
       [](Node& n) { n.slot().redirecting_bridges = {"0000:17:00.0"}; },
       {"warning acs_enabled: n1 mlx5_0"},
       "0000:17:00.0"},
      {"IOMMU", [](Node& n) { n.slot().iommu = "translated"; }, {"info iommu_enabled: n1 mlx5_0"}},
      {"IOMMU passes through", [](Node& n) { n.slot().iommu = "passthrough"; }, {}},
      {"one NUMA node", [](Node& n) { n.slot().numa_node = -1; }, {}},
      {"unknown NUMA node",
       [](Node& n) {
         n.slot().numa_node = -1;
         n.facts.surroundings.several_numa_nodes = true;
       },
       {"info numa_unknown: n1 mlx5_0"}},
  });
}

TEST(Audit, Addressing) {
  const Lines pkey = {"info pkey_unusual: n1 mlx5_0 port 1"};
  run({
      {"limited member", [](Node& n) { n.port().address.pkey = 0x7fff; }, pkey, "limited"},
      {"not at index 0", [](Node& n) { n.port().pkey_index = 1; }, pkey, "index 1"},
      {"no partition",
       [](Node& n) { n.port().unusable = "it is a member of no partition"; },
       {"warning port_unusable: n1 mlx5_0 port 1"}},
      {"RoCE v2", [](Node& n) { make_roce(n.port()); }, {}},
      {"RoCE v1",
       [](Node& n) {
         make_roce(n.port());
         n.port().subnet += " (RoCE v1)";
       },
       {"info roce_v1: n1 mlx5_0 port 1"}},
      {"small MTU",
       [](Node& n) {
         make_roce(n.port());
         n.port().address.mtu = 1024;
       },
       {"info mtu_low: n1 mlx5_0 port 1"},
       "1024"},
  });
}

TEST(Audit, DeviceNodesAndTheBus) {
  const auto add_bare = [](Node& n) {
    n.facts.surroundings.bare_adapters = {{"0000:20:00.0", ""}};
  };
  run({
      {"for root only",
       [](Node& n) { n.add_node("mlx5_0", Access::kRootOnly); },
       {"warning device_permissions: n1"}},
      {"of another device", [](Node& n) { n.add_node("mlx5_9", Access::kRootOnly); }, {}},
      {"no rdma_cm, and no IP", [](Node& n) { n.add_node("", Access::kMissing); }, {}},
      {"no rdma_cm",
       [](Node& n) {
         make_roce(n.port());
         n.add_node("", Access::kMissing);
       },
       {"info device_node_missing: n1"}},
      {"bare adapter", add_bare, {"warning adapter_without_device: n1"}},
      {"bare at boot",
       [&](Node& n) {
         add_bare(n);
         n.host.booting = true;
       },
       {}},
      {"bare, and so missing",
       [&](Node& n) {
         add_bare(n);
         take_down(n.host.ports[1], true);
         n.host.ports[1].missing = true;
       },
       {"critical port_down: n1 mlx5_1 port 1"}},
  });
  Node node;
  add_bare(node);
  node.host.ports.clear();
  EXPECT_THAT(lines_of(node.judge().findings), ElementsAre("warning no_rdma_device: n1"));
  node.host.needs_fabric = true;
  const std::vector<Finding> findings = node.judge().findings;
  ASSERT_THAT(lines_of(findings), ElementsAre("critical no_rdma_device: n1"));
  EXPECT_THAT(findings[0].evidence, ElementsAre("The adapter at 0000:20:00.0 has no driver."));
}

TEST(Audit, Limits) {
  EXPECT_THAT(audit_limits("n1", std::nullopt, std::nullopt), IsEmpty());
  EXPECT_THAT(audit_limits("n1", 64 << 20, 32 << 20), IsEmpty());
  EXPECT_THAT(lines_of(audit_limits("n1", 8 << 20, 0)),
              ElementsAre("warning memlock_low: n1", "warning shared_memory_low: n1"));
}

TEST(Audit, Readiness) {
  const PortInfo up{.infiniband = true, .state = PortState::kActive, .gbps = 400};
  const PortInfo init{.infiniband = true, .state = PortState::kInit};
  const PortInfo polling{.infiniband = true};
  const PortInfo no_address{.state = PortState::kActive};
  struct Row {
    std::vector<PortInfo> ports;
    std::vector<Expectation> expectations;
    Readiness readiness;
  };
  for (const Row& row : std::vector<Row>{{{}, {}, Readiness::kNotReady},
                                         {{init, no_address}, {}, Readiness::kNotReady},
                                         {{up, init}, {}, Readiness::kTraining},
                                         {{up, polling}, {}, Readiness::kMayGrow},
                                         {{up, up}, {}, Readiness::kReady},
                                         {{up, polling}, {{2, 0}}, Readiness::kNotReady},
                                         {{up, polling}, {{1, 400}}, Readiness::kReady}}) {
    EXPECT_EQ(readiness_of(row.ports, row.expectations), row.readiness);
  }
}

TEST(AuditSlots, ALinkAboveTheSwitchThatItSharesWithAGpuIsNoLimit) {
  Node node;
  node.port().gbps = 800;
  const host::PcieRate gen5{32, 16};
  const host::PcieRate gen6{64, 16};
  node.slot().links = {{"0000:18:00.0", gen6, gen6, gen6}, {"0000:16:00.0", gen5, gen6, gen5}};
  EXPECT_THAT(lines_of(audit_host(node.host, node.facts)),
              ElementsAre("warning pcie_limited: n1 mlx5_0"));
  node.slot().links[1].above_gpu = true;
  EXPECT_THAT(audit_host(node.host, node.facts), IsEmpty());
}

}  // namespace
}  // namespace ibmedic::audit
