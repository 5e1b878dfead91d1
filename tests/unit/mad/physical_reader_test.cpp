#include "lib/mad/physical_reader.hpp"

#include <gmock/gmock.h>

#include "tests/unit/mad/fake_wire.hpp"
#include "tests/unit/small_fabric.hpp"

namespace ibmedic::mad {
namespace {

TEST(PhysicalReader, ASilentDeviceCostsOneTimeOutADayAndOtherVendorsAndTheManagerNone) {
  fabric::Fabric swept = fabric::SmallFabric().sweep();
  swept.topology.nodes[fabric::SmallFabric::id(swept.topology, "leaf2")].vendor_id = 0x2C9;
  swept.topology.nodes[fabric::SmallFabric::id(swept.topology, "node01")].vendor_id = 0x2C9;
  FakeWire wire;
  Client client(wire);
  PhysicalReader reader({});
  const Instant start = Clock::now();
  for (Instant now = start; now < start + 47h; now += 10min) {
    EXPECT_TRUE(reader.read(client, swept, 1min, now)->ports.empty());
  }
  EXPECT_THAT(wire.sent, testing::ElementsAre(std::pair(Attribute::kGeneralInfo, 2)));
}

}  // namespace
}  // namespace ibmedic::mad
