#include "daemon/collector/past/port_series.hpp"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

namespace ibmedic::collector {
namespace {

TEST(PortSeries, KeepsTheHighestOfEachStepForADay) {
  constexpr UnixTime kStart = 1'800'000'000;
  constexpr fabric::PortKey kPort{7, 2};
  PortSeries series;
  const auto take = [&](double rate, UnixTime after) {
    auto signals = std::make_shared<fabric::Signals>();
    (*signals)[kPort].rates[fabric::BitError::kRaw] = rate;
    series.take({.readings = {{.signals = signals}}}, kStart + after);
    return nlohmann::json::parse(series.document(kPort)).at("raw");
  };
  take(3e-6, 0);
  take(1e-9, 60);
  const nlohmann::json points = take(0, 1200);
  ASSERT_EQ(points.size(), 2);
  EXPECT_EQ(points[0][0], kStart);
  EXPECT_NEAR(points[0][1].get<double>(), 3e-6, 3e-7);
  EXPECT_EQ(points[1], nlohmann::json({kStart + 1200, 0}));
  EXPECT_EQ(take(0, 24 * 3600)[0][0], kStart + 1200);
  EXPECT_EQ(take(0, 0).size(), 1);
}

}  // namespace
}  // namespace ibmedic::collector
