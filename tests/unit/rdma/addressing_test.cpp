#include "lib/rdma/addressing.hpp"

#include <arpa/inet.h>
#include <gtest/gtest.h>

#include "lib/rdma/device.hpp"

namespace ibmedic::rdma {
namespace {

Gid gid(const char* text) {
  Gid bytes{};
  inet_pton(AF_INET6, text, bytes.data());
  return bytes;
}

TEST(Addressing, PrefersRoceV2OverIpv4WhereverItIsInTheTable) {
  std::vector<GidEntry> table = {{0, gid("fe80::1"), false},
                                 {1, gid("fe80::1"), true},
                                 {2, gid("::ffff:10.0.0.1"), false},
                                 {5, gid("2001:db8::1"), true},
                                 {7, gid("::ffff:10.0.0.1"), true}};
  EXPECT_EQ(choose_gid(table, std::nullopt).value().index, 7);
  EXPECT_EQ(choose_gid(table, 2).value().index, 2);
  EXPECT_FALSE(choose_gid(table, 3));
  table.pop_back();
  EXPECT_EQ(choose_gid(table, std::nullopt).value().index, 5);
}

TEST(Addressing, PrefersAFullMembership) {
  const std::vector<std::uint16_t> table = {0x7fff, 0, 0x8001, 0x0002};
  EXPECT_EQ(choose_pkey(table, std::nullopt), 2);
  EXPECT_EQ(choose_pkey(table, 0x8002), 3);
  EXPECT_FALSE(choose_pkey(table, 0x8003));
}

TEST(Addressing, InfinibandHasAGrhOnlyWhereItMust) {
  const PortInfo from{.number = 1, .infiniband = true, .address = {.gid = gid("fe80::1")}};
  const ibv_ah_attr plain =
      make_address_vector(from, {.lid = 9, .gid = gid("fe80::2")}, {.service_level = 11}, 1);
  EXPECT_EQ(std::tuple(plain.dlid, plain.sl, plain.is_global), std::tuple(9, 11, 0));
  EXPECT_TRUE(make_address_vector(from, {.gid = gid("fec0::2")}, {}, 1).is_global);
  EXPECT_TRUE(
      make_address_vector(from, {.gid = gid("fe80::2"), .needs_grh = true}, {}, 1).is_global);
}

TEST(Addressing, RoceCarriesTheClassAndTheFlowLabel) {
  const ibv_ah_attr vector =
      make_address_vector({.gid_index = 3}, {}, {.service_level = 11, .traffic_class = 106}, ~0U);
  EXPECT_EQ(std::tuple(vector.is_global, vector.sl, vector.grh.sgid_index, vector.grh.traffic_class,
                       vector.grh.flow_label),
            std::tuple(1, 3, 3, 106, 0xfffff));
  EXPECT_EQ(path_mtu({.mtu = 4096}, {.mtu = 1024}), IBV_MTU_1024);
}

TEST(Addressing, OnlyOnePortOfTheSameKindIsUnicast) {
  const PortInfo ipv4{.address = {.gid = gid("::ffff:10.0.0.1")}};
  const PortInfo ipv6{.address = {.gid = gid("2001:db8::1")}};
  EXPECT_TRUE(is_unicast(ipv4, {.gid = gid("::ffff:10.9.0.2")}));
  EXPECT_TRUE(is_unicast(ipv6, {.gid = gid("2001:db8::2")}));
  for (const char* wrong :
       {"::", "ff0e::1", "::ffff:224.0.0.1", "::ffff:255.255.255.255", "::ffff:0.0.0.0"}) {
    EXPECT_FALSE(is_unicast(ipv4, {.gid = gid(wrong)})) << wrong;
    EXPECT_FALSE(is_unicast(ipv6, {.gid = gid(wrong)})) << wrong;
  }
  EXPECT_FALSE(is_unicast(ipv4, ipv6.address));
  EXPECT_FALSE(is_unicast(ipv6, ipv4.address));

  const PortInfo infiniband{.infiniband = true};
  EXPECT_TRUE(is_unicast(infiniband, {.lid = 0xbfff}));
  EXPECT_FALSE(is_unicast(infiniband, {.lid = 0xc000}));
  EXPECT_FALSE(is_unicast(infiniband, {.lid = 0}));
  EXPECT_FALSE(is_unicast(infiniband, {.lid = 7, .gid = gid("ff12::1")}));
}

TEST(DeviceClock, CountsAcrossAWrap) {
  EXPECT_DOUBLE_EQ(DeviceClock({.mask = 0xffff, .kilohertz = 1000}).microseconds(0xfffe, 3), 5);
}

TEST(Addressing, RoceV2IsEcnCapable) {
  const auto traffic_class = [](const PortInfo& from, std::uint8_t configured) {
    return make_address_vector(from, {.needs_grh = true}, {.traffic_class = configured}, 0)
        .grh.traffic_class;
  };
  EXPECT_EQ(traffic_class({}, 0), 2);
  EXPECT_EQ(traffic_class({}, 104), 106);
  EXPECT_EQ(traffic_class({}, 105), 105);
  EXPECT_EQ(traffic_class({.subnet = "10.0.0.0/8 (RoCE v1)"}, 0), 0);
  EXPECT_EQ(traffic_class({.infiniband = true}, 0), 0);
}

TEST(Addressing, AnotherInfinibandSubnetIsReachedByItsFlid) {
  const PortInfo from{
      .infiniband = true, .address = {.gid = gid("fec0:0:4001:1::1")}, .gid_index = 1};
  const auto way_to = [&](const char* text) {
    const ibv_ah_attr vector = make_address_vector(from, {.lid = 9, .gid = gid(text)}, {}, 0);
    return std::tuple(vector.dlid, vector.is_global, vector.grh.sgid_index);
  };
  EXPECT_EQ(way_to("fec0:0:4002:1::2"), std::tuple(9, 0, 0));
  EXPECT_EQ(way_to("fec0:0:5003:2::2"), std::tuple(0x5003, 1, 1));
}

}  // namespace
}  // namespace ibmedic::rdma
