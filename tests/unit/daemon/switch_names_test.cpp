#include "daemon/collector/switch_names.hpp"

#include <gtest/gtest.h>

#include "daemon/agent/lldp.hpp"
#include "tests/unit/temp_dir.hpp"

namespace ibmedic::collector {
namespace {

using traces::SwitchPort;

TEST(SwitchNames, ADnsNameMayHaveThePortFirstOrLast) {
  EXPECT_EQ(split_dns_name("swp3s1.spine1.example.org"), (SwitchPort{"spine1", "swp3s1"}));
  EXPECT_EQ(split_dns_name("et-0-0-12.spine-1.example.org"), (SwitchPort{"spine-1", "et-0-0-12"}));
  EXPECT_EQ(split_dns_name("pod1-spine1-Ethernet48.example.org"),
            (SwitchPort{"pod1-spine1", "Ethernet48"}));
  EXPECT_EQ(split_dns_name("spine1.example.org"), (SwitchPort{"spine1", ""}));
  EXPECT_EQ(split_dns_name("eth1.example.org"), (SwitchPort{"eth1", ""}));
}

TEST(SwitchNames, LldpGivesAPortsNameOrElseItsDescription) {
  const auto heard = agent::parse_neighbours(R"({"lldp": [{"interface": [
      {"name": "eth1", "chassis": [{"name": [{"value": "leaf1.example.org"}]}],
       "port": [{"id": [{"type": "ifname", "value": "swp4"}], "descr": [{"value": "to n1"}]}]},
      {"name": "eth2", "chassis": [{"name": [{"value": "leaf2"}]}],
       "port": [{"id": [{"type": "mac", "value": "02:00:00:00:00:01"}], "descr": [{"value": "swp5"}]}]},
      {"name": "eth3"}, {"name": "eth3"}]}]})");
  ASSERT_EQ(heard.size(), 2);
  EXPECT_EQ(heard.at("eth1").name + ' ' + heard.at("eth1").port, "leaf1 swp4");
  EXPECT_EQ(heard.at("eth2").name + ' ' + heard.at("eth2").port, "leaf2 swp5");
  EXPECT_TRUE(agent::parse_neighbours(R"({"lldp": [{}]})").empty());
}

TEST(SwitchNames, LldpWinsOverThePlan) {
  const TempDir folder;
  const std::string plan = folder.write(
      "plan.csv",
      "StartDevice,StartPort,EndDevice,EndPort\n"
      "n1,mlx5_0,Leaf1,swp1\nn1,mlx5_1,leaf2,swp1\nn2,eth2,leaf1,swp2\nleaf1,swp49,spine1,swp1\n");
  FabricView view;
  view.readings[0].plan =
      std::make_shared<fabric::CablingPlan>(fabric::read_cabling_plan(std::array{plan}));
  const Instant now = Clock::now();
  const PortInfo port{
      .device = "mlx5_1", .number = 1, .neighbour = "leaf3", .neighbour_port = "swp7"};
  diagnosis::Evidence evidence;
  evidence.take(
      {.host = "n1",
       .instance = 1,
       .status = std::make_shared<HostStatus>(HostStatus{.name = "n1", .ports = {{port, 1}}}),
       .traces = {{.from = 1, .to = 1, .hops = {""}}}},
      "", now);
  SwitchNames finder;
  const traces::Names names = *finder.follow(evidence, view, now);
  EXPECT_EQ(names.of_host_port.at({"n1", "mlx5_0"}), (SwitchPort{"Leaf1", "swp1"}));
  EXPECT_EQ(names.of_host_port.at({"n1", "mlx5_1"}), (SwitchPort{"leaf3", "swp7"}));
  EXPECT_EQ(names.of_host_port.at({"n2", ""}), (SwitchPort{"leaf1", "swp2"}));
  EXPECT_EQ(names.of_trunk.find({"spine1", "leaf1"})->second,
            (std::array<std::string, 2>{"swp1", "swp49"}));
}

}  // namespace
}  // namespace ibmedic::collector
