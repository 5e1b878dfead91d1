// Which of a host's ports jobs need, and which are missed.
#include <gmock/gmock.h>

#include "lib/diagnosis/audit/audit.hpp"
#include "lib/diagnosis/audit/used_ports.hpp"
#include "lib/diagnosis/evidence/expected_ports.hpp"
#include "lib/diagnosis/host_findings.hpp"
#include "tests/unit/diagnosis/audit_hosts.hpp"

namespace ibmedic::audit {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Key;

HostStatus roce_host(int ports) {
  HostStatus host = healthy_host("n1", ports);
  for (PortStatus& port : host.ports) {
    make_roce(port.info);
  }
  return host;
}

HostStatus with_down(HostStatus host, const std::vector<int>& rails) {
  for (const int rail : rails) {
    take_down(host.ports[rail], false);
    host.ports[rail].info.default_route = false;
  }
  return host;
}

struct Agent {
  UsedPorts memory;
  UsedPorts::Settings settings;

  Lines see(HostStatus host) {
    for (PortStatus& port : host.ports) {
      port.in_use = false;
    }
    memory.apply(host, settings, Instant());
    host.findings = audit_host(host, {.expectations = {{.ports = settings.expected_ports}}});
    return lines_of(judge_host(host));
  }
};

TEST(PortRoles, AFunctionThatAPodHasIsNotMissed) {
  Agent agent;
  agent.see(roce_host(3));
  agent.settings.lent = 1;
  EXPECT_THAT(agent.see(roce_host(2)), IsEmpty());
  EXPECT_THAT(agent.see(roce_host(1)), testing::Contains(testing::StartsWith("critical")));
  agent.settings.lent = 3;
  EXPECT_THAT(agent.see(roce_host(0)), testing::Each(testing::StartsWith("info")));
}

TEST(PortRoles, TheDefaultRoutesPortOnlyWarnsAlsoAfterARestart) {
  HostStatus host = roce_host(2);
  host.ports[1].info.default_route = true;
  Agent agent;
  agent.see(host);
  EXPECT_THAT(agent.see(with_down(host, {1})), ElementsAre("warning port_down: n1 mlx5_1 port 1"));
  EXPECT_THAT(agent.see(with_down(host, {0})), ElementsAre("critical port_down: n1 mlx5_0 port 1"));
  Agent restarted;
  restarted.memory.remember({"mlx5_0:1", "mlx5_1:1"});
  restarted.memory.remember(agent.memory.roles());
  host.ports.pop_back();
  EXPECT_THAT(restarted.see(host), ElementsAre("warning port_down: n1 mlx5_1 port 1"));
}

TEST(PortRoles, EthernetBesideInfinibandOnlyWarnsUnlessConfigured) {
  HostStatus host = healthy_host("n1", 2);
  make_roce(host.ports[1].info);
  const auto lose_it = [&](const UsedPorts::Settings& settings) {
    Agent agent{.settings = settings};
    agent.see(host);
    return agent.see(with_down(host, {1}));
  };
  EXPECT_THAT(lose_it({}), ElementsAre("warning port_down: n1 mlx5_1 port 1"));
  EXPECT_THAT(lose_it({.fabric_ports = {"mlx5_1"}}),
              ElementsAre("critical port_down: n1 mlx5_1 port 1"));
  EXPECT_THAT(lose_it({.expected_ports = 2}), testing::Contains("critical ports_missing: n1"));
}

TEST(PortRoles, TheOnlyPortIsTheFabrics) {
  HostStatus host = roce_host(1);
  host.ports[0].info.default_route = true;
  Agent agent;
  agent.see(host);
  EXPECT_THAT(agent.see(with_down(host, {0})), ElementsAre("critical port_down: n1 mlx5_0 port 1"));
}

TEST(PortRoles, AHostThatNeverUsedAPortHasNoFault) {
  EXPECT_THAT(Agent().see(healthy_host("n1", 0)), ElementsAre("info no_rdma_device: n1"));
  EXPECT_THAT(Agent().see(with_down(healthy_host("n1", 1), {0})),
              ElementsAre("info port_down: n1 mlx5_0 port 1"));
}

TEST(PortRoles, AMovedCableIsNoFault) {
  const HostStatus host = healthy_host("n1", 3);
  Agent agent;
  agent.see(with_down(host, {2}));
  EXPECT_THAT(agent.see(with_down(host, {1, 2})),
              ElementsAre("critical port_down: n1 mlx5_1 port 1"));
  agent.memory.expect({"mlx5_0:1", "mlx5_1:1"});
  EXPECT_THAT(agent.see(with_down(host, {1})), IsEmpty());
  EXPECT_THAT(agent.see(with_down(host, {1, 2})),
              testing::Contains("critical port_down: n1 mlx5_2 port 1"));
}

TEST(PortRoles, AStoragePortThatComesUpReplacesNoRail) {
  HostStatus host = healthy_host("n1", 3);
  make_roce(host.ports[2].info);
  Agent agent;
  agent.see(with_down(host, {2}));
  EXPECT_THAT(agent.see(with_down(host, {1})), ElementsAre("critical port_down: n1 mlx5_1 port 1"));
}

TEST(PortRoles, APortThatItsLikeUseIsMissedUntilForgotten) {
  const HostStatus host = with_down(healthy_host("n1", 3), {1});
  const std::vector<std::string> usual = {"mlx5_0:1", "mlx5_1:1", "mlx5_2:1"};
  Agent agent;
  EXPECT_THAT(agent.see(host), IsEmpty());
  agent.memory.expect(usual);
  EXPECT_THAT(agent.see(host), ElementsAre("critical port_down: n1 mlx5_1 port 1"));
  agent.settings.expected_ports = 2;
  EXPECT_THAT(agent.see(host), IsEmpty());
  agent.settings.expected_ports = 0;
  agent.memory.forget();
  agent.memory.expect(usual);
  EXPECT_THAT(agent.see(host), IsEmpty());
}

TEST(PortRoles, OnlyTwoThirdsOfOneMakeSetWhatIsExpected) {
  diagnosis::Evidence::Hosts hosts;
  const auto add = [&](const HostStatus& host) {
    hosts[host.name].status = std::make_shared<HostStatus>(host);
  };
  add(healthy_host("gpu1", 2));
  add(with_down(healthy_host("gpu2", 2), {1}));
  add(with_down(healthy_host("login1", 2), {1}));
  add(healthy_host("gpu9", 1));
  EXPECT_THAT(diagnosis::find_expected_ports(hosts), IsEmpty());
  add(healthy_host("gpu3", 2));
  ASSERT_THAT(diagnosis::find_expected_ports(hosts), ElementsAre(Key("gpu2")));
  EXPECT_THAT(diagnosis::find_expected_ports(hosts).at("gpu2"),
              ElementsAre("mlx5_0:1", "mlx5_1:1"));
  add(healthy_host("gpu4", 2));
  add(with_down(healthy_host("gpu5", 2), {1}));
  EXPECT_THAT(diagnosis::find_expected_ports(hosts), IsEmpty());
}

TEST(PortRoles, AnUncabledSecondPortIsNoIdleCard) {
  HostFacts facts;
  for (int rail = 0; rail < 4; ++rail) {
    facts.adapters[fmt::format("mlx5_{}", rail)].card = std::to_string(rail / 2);
  }
  const HostStatus host = healthy_host("n1", 4);
  EXPECT_THAT(audit_idle_cards(with_down(host, {1, 3}), facts), IsEmpty());
  EXPECT_THAT(audit_idle_cards(with_down(host, {1, 3}), {}), IsEmpty());
  EXPECT_THAT(lines_of(audit_idle_cards(with_down(host, {2, 3}), facts)),
              ElementsAre("warning port_down: n1 mlx5_2 port 1"));
}

TEST(PortRoles, PortsWithOneAddressAreOneWarning) {
  HostStatus host = roce_host(3);
  host.ports[0].info.address.gid = host.ports[1].info.address.gid = {1};
  host.ports[2].info.address.gid = {2};
  EXPECT_THAT(lines_of(audit_host(host, {})), ElementsAre("warning address_shared: n1"));
  EXPECT_TRUE(shares_address(host, host.ports[1].info));
  EXPECT_FALSE(shares_address(host, host.ports[2].info));
}

TEST(PortRoles, ABondsDeadMemberIsAWarning) {
  HostStatus host = roce_host(1);
  host.ports[0].info.dead_members = {"eth1"};
  EXPECT_THAT(lines_of(audit_host(host, {})),
              ElementsAre("warning link_degraded: link of n1 mlx5_0 port 1"));
}

}  // namespace
}  // namespace ibmedic::audit
