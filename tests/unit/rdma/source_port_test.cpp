#include "lib/rdma/source_port.hpp"

#include <gtest/gtest.h>

#include "lib/host/interfaces.hpp"

namespace ibmedic::rdma {
namespace {

Gid ip(const char* text) { return host::parse_ip(text).value_or(Gid()); }

TEST(SourcePort, IsAsTheKernelMakesIt) {
  EXPECT_EQ(source_port_of_label(0x12345), 58177);
  EXPECT_EQ(source_port_of_label(1), 49153);
  EXPECT_EQ(source_port_of_qp(17), 57236);
}

TEST(SourcePort, IsKnownOnlyOfMlx5AndSoftRoce) {
  EXPECT_EQ(source_port_rule(0x02c9, 4129), SourcePortRule::kFlowLabel);
  EXPECT_EQ(source_port_rule(0xffffff, 0), SourcePortRule::kQpNumber);
  EXPECT_EQ(source_port_rule(0x02c9, 4103), SourcePortRule::kUnknown);
  EXPECT_EQ(source_port_rule(0x14e4, 5968), SourcePortRule::kUnknown);
}

TEST(SourcePort, OnlyAnotherSubnetIsRouted) {
  PortInfo port{.address = {.gid = ip("10.1.0.4")}, .subnet = "10.1.0.4/31"};
  EXPECT_FALSE(is_routed(port, ip("10.1.0.5")));
  EXPECT_TRUE(is_routed(port, ip("10.1.0.6")));
  port = {.address = {.gid = ip("fd00:1::4")}, .subnet = "fd00:1::/64"};
  EXPECT_FALSE(is_routed(port, ip("fd00:1::9")));
  EXPECT_TRUE(is_routed(port, ip("fd00:2::4")));
  port.subnet += " (RoCE v1)";
  EXPECT_FALSE(is_routed(port, ip("fd00:2::4")));
}

TEST(SourcePort, HopsCountFromAnyUsualLimit) {
  std::array<std::byte, 40> header{};
  header[28] = std::byte{61};
  header[7] = std::byte{250};
  EXPECT_EQ(count_hops(header, true), 3);
  EXPECT_EQ(count_hops(header, false), 5);
}

}  // namespace
}  // namespace ibmedic::rdma
