#include "lib/host/sysfs.hpp"

#include <gmock/gmock.h>

#include "lib/host/ethtool.hpp"
#include "lib/host/interfaces.hpp"
#include "tests/unit/host/made_host.hpp"

namespace ibmedic::host {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;
using testing::Pair;

TEST_F(Host, ReadsTraitsAndLeavesOutTheUnknown) {
  write(adapter + "/numa_node", "1");
  write(adapter + "/iommu_group/type", "DMA-FQ");
  link(adapter + "/driver", "bus/pci/drivers/mlx5_core");
  write("bus/pci/drivers/mlx5_core/module/version", "24.10-1.1.4");
  EXPECT_THAT(sysfs.facts("mlx5_0").traits,
              ElementsAre(Pair("board", "MT_0000000838"), Pair("driver", "mlx5_core 24.10-1.1.4"),
                          Pair("iommu", "translated"), Pair("numa_node", "1"),
                          Pair("pci_address", "0000:18:00.0"), Pair("pcie", "32 GT/s x16")));
  write(adapter + "/numa_node", "-1");
  EXPECT_FALSE(sysfs.facts("mlx5_0").traits.contains("numa_node"));
  EXPECT_EQ(slot().numa_node, -1);
}

TEST_F(Host, OnlyInfinibandHasAWidth) {
  EXPECT_THAT(port().traits.get(), ElementsAre(Pair("link", "4X NDR")));
  write(port_folder + "link_layer", "Ethernet");
  write(port_folder + "rate", "2.5 Gb/sec (1X SDR)");
  PortInfo disguised{.device = "mlx5_0", .number = 1, .infiniband = true};
  sysfs.complete(disguised);
  EXPECT_THAT(disguised.traits.get(), IsEmpty());
  EXPECT_EQ(disguised.gbps, 2.5);
}

TEST_F(Host, FollowsTheLinksUpToTheRootPort) {
  write(upstream + "/current_link_width", "8");
  write(root + "/max_link_speed", "16 GT/s");
  const auto links = slot().links;
  ASSERT_THAT(links, ElementsAre(Field(&PcieLink::address, "0000:18:00.0"),
                                 Field(&PcieLink::address, "0000:16:00.0")));
  EXPECT_EQ(links[1].now.text(), "32 GT/s x8");
  EXPECT_EQ(links[1].upper_most.text(), "16 GT/s x16");
  EXPECT_NEAR(links[1].now.gbps(), 252.06, 0.01);
  EXPECT_EQ((PcieRate{5, 8}.gbps()), 32);
}

TEST_F(Host, BelievesNoUnknownOrEmulatedLink) {
  write(upstream + "/current_link_speed", "Unknown");
  EXPECT_EQ(slot().links.size(), 1);
  write(root + "/vendor", "0x1b36");
  EXPECT_THAT(slot().links, IsEmpty());
}

TEST_F(Host, AcsCountsOnlyOnTheWayToAGpu) {
  set_acs(0x1d);
  EXPECT_THAT(slot().redirecting_bridges, IsEmpty());
  add_function(upstream + "/0000:17:01.0/0000:19:00.0", "0x030000", "0x1a03");
  EXPECT_THAT(slot().redirecting_bridges, IsEmpty());
  add_function(upstream + "/0000:17:02.0/0000:1a:00.0", "0x030200", "0x10de");
  EXPECT_THAT(slot().redirecting_bridges, ElementsAre("0000:17:00.0"));
  set_acs(0x1d, 64);
  EXPECT_THAT(slot().redirecting_bridges, IsEmpty());
  set_acs(0x01);
  EXPECT_THAT(slot().redirecting_bridges, IsEmpty());
}

TEST_F(Host, FindsOnlyTheAdaptersThatShouldHaveADevice) {
  add_function(root + "/0000:20:00.0", "0x020700");
  link(root + "/0000:20:00.0/driver", "bus/pci/drivers/mlx5_core");
  add_function(root + "/0000:21:00.0", "0x020000");  // a bond's second member
  add_function(root + "/0000:22:00.0", "0x020700");
  link(root + "/0000:22:00.0/driver", "bus/pci/drivers/vfio-pci");
  add_function(downstream + "/0000:18:00.2", "0x020700");
  link(downstream + "/0000:18:00.2/physfn", adapter);
  const auto bare = sysfs.surroundings().bare_adapters;
  ASSERT_THAT(bare, ElementsAre(Field(&BareAdapter::address, "0000:20:00.0")));
  EXPECT_EQ(bare[0].driver, "mlx5_core");
  fs::remove_all(sys.path() / "class/infiniband");
  EXPECT_EQ(sysfs.surroundings().bare_adapters.size(), 1);
  EXPECT_THAT(Sysfs(sys.path() / "copies/infiniband").surroundings().bare_adapters, IsEmpty());
}

TEST_F(Host, ReadsDeviceNodesAndNumaNodes) {
  using Access = DeviceNode::Access;
  write("devices/system/node/online", "0-1");
  for (const auto& [name, mode] : {std::pair("uverbs0", 0666), std::pair("uverbs1", 0600)}) {
    write(std::string("class/infiniband_verbs/") + name + "/ibdev", "mlx5_0");
    fs::permissions(sys.write(std::string("dev/") + name, ""), fs::perms(mode));
  }
  const Surroundings around = sysfs.surroundings(sys.path() / "dev");
  EXPECT_TRUE(around.several_numa_nodes);
  EXPECT_THAT(around.device_nodes, ElementsAre(Field(&DeviceNode::access, Access::kUsers),
                                               Field(&DeviceNode::access, Access::kRootOnly),
                                               Field(&DeviceNode::access, Access::kMissing)));
}

TEST_F(Host, KeepsVirtualFunctionsOnlyWhereThereIsNothingElse) {
  add_device("mlx5_2", downstream + "/0000:18:00.2");
  link(downstream + "/0000:18:00.2/physfn", adapter);
  std::vector<std::string> devices = sysfs.devices();
  sysfs.drop_virtual_functions(devices);
  EXPECT_THAT(devices, ElementsAre("mlx5_0"));
  devices = {"mlx5_2"};
  sysfs.drop_virtual_functions(devices);
  EXPECT_THAT(devices, ElementsAre("mlx5_2"));
}

TEST_F(Host, KnowsAnNvswitchBridgeByItsVpdOrItsBoard) {
  EXPECT_FALSE(sysfs.manages_switches("mlx5_0"));
  write(adapter + "/vpd", "\x82 VA SMDL=SW_MNG");
  EXPECT_TRUE(sysfs.manages_switches("mlx5_0"));
  fs::remove(sys.path() / adapter / "vpd");
  write("class/infiniband/mlx5_0/board_id", "MT_0000001121");
  EXPECT_TRUE(sysfs.manages_switches("mlx5_0"));
}

TEST_F(Host, AnUnreadableCounterLosesNoOther) {
  write(port_folder + "counters/link_downed", "N/A (no PMA)");
  write(port_folder + "counters/link_error_recovery/folder", "");
  write(port_folder + "counters/symbol_error", "65535");
  write(port_folder + "counters/port_rcv_errors", "255");
  write(port_folder + "hw_counters/packet_seq_err", "7");
  const CounterReading reading = sysfs.link_counters(port());
  EXPECT_THAT(reading, ElementsAre(Pair("port_rcv_errors", 255), Pair("symbol_error", 65535)));
  EXPECT_THAT(saturated_counters(reading), ElementsAre("symbol_error is stuck at 65535"));
  EXPECT_THAT(sysfs.transport_counters(port()), ElementsAre(Pair("packet_seq_err", 7)));
}

TEST_F(Host, AnEthernetPortCountsOnItsOwnInterface) {
  write(port_folder + "link_layer", "Ethernet");
  write(adapter + "/net/eth0/dev_port", "1");
  write(adapter + "/net/eth1/dev_port", "0");
  write(adapter + "/net/eth1/statistics/rx_crc_errors", "12");
  EXPECT_EQ(interface_name(sysfs.interfaces_of(port()).at(0)), "eth1");
  EXPECT_THAT(sysfs.link_counters(port()), ElementsAre(Pair("rx_crc_errors", 12)));
}

TEST(Ethtool, AnInterfaceWithNoStatisticsGivesNone) {
  EXPECT_THAT(interface_statistics("lo", {""}), IsEmpty());
  EXPECT_THAT(interface_statistics("a name too long for any interface", {""}), IsEmpty());
}

TEST_F(Host, KnowsTheLinksAboveASwitchThatHoldsAGpu) {
  EXPECT_FALSE(slot().links.at(1).above_gpu);
  add_function(upstream + "/0000:17:02.0/0000:1a:00.0", "0x030200", "0x10de");
  EXPECT_FALSE(slot().links.at(0).above_gpu);
  EXPECT_TRUE(slot().links.at(1).above_gpu);
}

TEST_F(Host, ReadsEachMemberOfABond) {
  write(port_folder + "link_layer", "Ethernet");
  const std::string bond = "devices/virtual/net/bond0";
  const std::string other = downstream + "/0000:18:00.1";
  write(bond + "/bonding/slaves", "eth0 eth1");
  for (const auto& [function, name] : {std::pair(adapter, "eth0"), std::pair(other, "eth1")}) {
    const std::string folder = function + "/net/" + name;
    write(folder + "/dev_port", "0");
    write(folder + "/carrier", "1");
    write(folder + "/statistics/rx_crc_errors", "5");
    link(folder + "/master", bond);
    link(folder + "/device", function);
    link(bond + "/lower_" + name, folder);
  }
  EXPECT_THAT(port().dead_members, IsEmpty());
  EXPECT_THAT(sysfs.link_counters(port()), ElementsAre(Pair("rx_crc_errors", 10)));
  write(other + "/net/eth1/carrier", "0");
  EXPECT_THAT(port().dead_members, ElementsAre("eth1"));
  add_device("mlx5_1", other);
  EXPECT_THAT(port().dead_members, IsEmpty());
}

TEST_F(Host, CountsTheTrafficOfBroadcomAndOfVirtualFunctions) {
  const auto count = [&](const std::string& folder, const char* bytes) {
    write(folder + "hw_counters/tx_bytes", bytes);
    write(folder + "hw_counters/rx_bytes", bytes);
  };
  const auto traffic = [&] {
    return std::pair(sysfs.traffic(port()).bytes.value_or(0), sysfs.traffic(port()).whole);
  };
  EXPECT_THAT(traffic(), Pair(0, false));
  count(port_folder, "10");
  EXPECT_THAT(traffic(), Pair(20, true));
  const std::string function = downstream + "/0000:18:00.2";
  link(adapter + "/virtfn0", function);
  EXPECT_THAT(traffic(), Pair(20, true));
  link(function + "/driver", "bus/pci/drivers/any");
  EXPECT_THAT(traffic(), Pair(20, false));
  count(function + "/infiniband/mlx5_9/ports/1/", "100");
  EXPECT_THAT(traffic(), Pair(220, true));
}

TEST_F(Host, FindsTheDefaultRoute) {
  const std::string any(32, '0');
  const std::string rest = " 00 " + any + " 00 " + any + " 00000400 00000001 00000000 00000003 ";
  write("ipv6_route", any + rest + "lo");
  write("route",
        "Iface Destination Gateway Flags RefCnt Use Metric Mask\n"
        "eth1 0000010A 00000000 0001 0 0 0 00FFFFFF");
  EXPECT_EQ(default_route_interface(sys.path()), "");
  write("ipv6_route", any + rest + "eth6\n" + any + rest + "lo");
  EXPECT_EQ(default_route_interface(sys.path()), "eth6");
  write(
      "route",
      "eth0 00000000 FE00000A 0003 0 0 100 00000000\neth1 00000000 FE00010A 0003 0 0 200 00000000");
  EXPECT_EQ(default_route_interface(sys.path()), "eth0");
}

}  // namespace
}  // namespace ibmedic::host
