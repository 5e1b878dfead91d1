#include "probes/activity.hpp"

#include <gtest/gtest.h>

namespace ibmedic::probes {
namespace {

TEST(Activity, LastsUntilItsEndAndNoLonger) {
  Activity activity;
  EXPECT_FALSE(activity.since(Clock::now()));
  std::shared_ptr<void> going_on = activity.begin();
  const Instant meanwhile = Clock::now();
  EXPECT_TRUE(activity.since(meanwhile + 1h));
  going_on.reset();
  EXPECT_TRUE(activity.since(meanwhile));
  EXPECT_FALSE(activity.since(meanwhile + 1h));
}

}  // namespace
}  // namespace ibmedic::probes
