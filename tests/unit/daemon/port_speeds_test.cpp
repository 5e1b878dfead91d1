#include <gmock/gmock.h>

#include "daemon/common/port_speeds.hpp"

namespace ibmedic {
namespace {

constexpr UnixTime kStart = 1'800'000'000;
constexpr UnixTime kDay = 24 * 3600;

TEST(PortSpeeds, NeitherAFlukeNorALongFaultSetsWhatIsUsual) {
  PortSpeeds speeds;
  for (int day = 0; day < 80; ++day) {
    speeds.add({day == 4 ? 399.0F : day < 10 ? 380.0F : 260.0F, 2}, kStart + (day * kDay));
    EXPECT_NEAR(speeds.usual().gbps, day == 0 ? 0 : 380, 0.5) << day;
  }
  EXPECT_EQ(speeds.latest().gbps, 260);
}

TEST(PortSpeeds, KeepsNinetyDaysThroughGapsAndARestart) {
  PortSpeeds speeds;
  for (int day = 0; day < 400; day += 2) {
    speeds.add({100, 3}, kStart + (day * kDay));
    speeds.add({200, 0}, kStart + (day * kDay) + 1);
  }
  EXPECT_EQ(speeds.save().size(), 93U);
  const std::vector<PortSpeeds::Day> days = PortSpeeds::restore(speeds.save()).days();
  ASSERT_EQ(days.size(), 46U);
  EXPECT_EQ(days.back().start - days.front().start, 90 * kDay);
  EXPECT_NEAR(days.front().mean.gbps, 150, 0.1);
  EXPECT_NEAR(days.back().mean.rtt_us, 3, 0.01);
}

}  // namespace
}  // namespace ibmedic
