// GPUs, pods and RoCE's priorities.
#include <gmock/gmock.h>
#include <linux/dcbnl.h>
#include <net/if.h>

#include "lib/host/interfaces.hpp"
#include "lib/host/netlink.hpp"
#include "lib/host/routes.hpp"
#include "tests/unit/host/made_host.hpp"

namespace ibmedic::host {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(Interfaces, AnAddressIsInTheSubnetOfItsOwnInterface) {
  const Gid address = parse_ip("10.1.0.3").value_or(Gid());
  const std::vector<InterfaceAddress> all = {
      {.address = {1}, .prefix_bits = 64, .interface = 4},
      {.address = address, .prefix_bits = 120, .interface = 2},
      {.address = address, .prefix_bits = 128, .interface = 3}};
  EXPECT_EQ(subnet_of(address, 2, all), "10.1.0.0/24");
  EXPECT_EQ(subnet_of(address, 3, all), "10.1.0.3/32");
  EXPECT_EQ(subnet_of(address, 4, all), "10.1.0.0/24");
  EXPECT_EQ(subnet_of({2}, 2, all), "");
}

TEST(Interfaces, EachAddressKnowsItsInterface) {
  EXPECT_THAT(interface_addresses(), testing::Contains(testing::Field(&InterfaceAddress::interface,
                                                                      if_nametoindex("lo"))));
}

TEST_F(Host, FindsTheNearestGpuAndTheWaysToItsMemory) {
  const auto add_gpu = [&](const std::string& function, const char* node) {
    add_function(function, "0x030200", "0x10de");
    write(function + "/numa_node", node);
    link(function + "/driver", "bus/pci/drivers/nvidia");
    return sysfs.facts("mlx5_0").traits["to_gpu"];
  };
  write(adapter + "/numa_node", "0");
  EXPECT_EQ(add_gpu("devices/pci0000:97/0000:97:01.0/0000:98:00.0", "1"), "link between CPUs");
  EXPECT_EQ(add_gpu("devices/pci0000:15/0000:15:02.0/0000:20:00.0", "0"), "CPU");
  EXPECT_EQ(add_gpu(upstream + "/0000:17:01.0/0000:19:00.0", "0"), "PCIe switch");

  write("module/nvidia/taint", "POE");
  Gpus gpus = sysfs.surroundings().gpus;
  EXPECT_TRUE(gpus.functions.size() == 3 && gpus.are_nvidia && !gpus.exports_dmabuf &&
              !gpus.has_peer_memory);
  write("module/nvidia/taint", "OE");
  write("module/nvidia_peermem/version", "550");
  gpus = sysfs.surroundings().gpus;
  EXPECT_TRUE(gpus.exports_dmabuf && gpus.has_peer_memory);
}

TEST_F(Host, KnowsAFunctionThatAPodHas) {
  const std::string other = downstream + "/0000:18:00.2";
  add_function(other, "0x020700");
  fs::create_directories(sys.path() / other / "infiniband");
  EXPECT_THAT(sysfs.surroundings().lent_functions, ElementsAre("0000:18:00.2"));
  link(other + "/physfn", adapter);
  EXPECT_THAT(sysfs.surroundings().lent_functions, IsEmpty());
  EXPECT_THAT(sysfs.surroundings({}, {"mlx5_0"}).lent_functions, ElementsAre("0000:18:00.2"));

  std::vector<std::string> devices = {"mlx5_0"};
  fs::create_directories(sys.path() / adapter / "net");
  sysfs.drop_virtual_functions(devices);
  EXPECT_THAT(devices, IsEmpty());
}

TEST_F(Host, ReadsEcnAndTheForcedClass) {
  write(port_folder + "link_layer", "Ethernet");
  write(adapter + "/net/eth2/dev_port", "0");
  write(adapter + "/net/eth2/ecn/roce_np/enable/2", "1");
  write(adapter + "/net/eth2/ecn/roce_rp/enable/3", "0");
  write("class/infiniband/mlx5_0/tc/1/traffic_class", "Global tclass=106");
  const Qos qos = sysfs.facts("mlx5_0").qos.at(1);
  EXPECT_EQ(describe(qos.without_ecn), "3");
  EXPECT_EQ(qos.traffic_class, 106);
}

TEST(Dcb, TrustsDscpExactlyWhereItsTableHasAny) {
  using netlink::attribute;
  using netlink::bytes_of;
  const auto described = [](dcb_app app) {
    netlink::Bytes ieee = attribute(DCB_ATTR_IEEE_PFC, bytes_of(ieee_pfc{8, 0x18}));
    netlink::append(
        ieee, attribute(DCB_ATTR_IEEE_APP_TABLE, attribute(DCB_ATTR_IEEE_APP, bytes_of(app))));
    return describe(parse_dcb_reply(attribute(DCB_ATTR_IEEE, ieee)).value_or(Dcb()));
  };
  EXPECT_EQ(described({IEEE_8021QAZ_APP_SEL_DSCP, 4, 26}),
            "PFC on 3 and 4, DSCP trusted, DSCP 26 to 4");
  EXPECT_EQ(described({IEEE_8021QAZ_APP_SEL_DGRAM, 3, 4791}), "PFC on 3 and 4, PCP trusted");
  EXPECT_FALSE(read_dcb("lo"));
}

TEST(Routes, AreAskedOfTheKernel) {
  const Gid loopback = parse_ip("127.0.0.1").value_or(Gid());
  const Route route = find_route(loopback, loopback, 0).value_or(Route());
  EXPECT_EQ(route.interface, if_nametoindex("lo"));
  EXPECT_FALSE(route.has_gateway);
}

}  // namespace
}  // namespace ibmedic::host
