#include "lib/diagnosis/plan/planner.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <thread>

#include "tests/unit/diagnosis/probed_fabric.hpp"

namespace ibmedic::diagnosis {
namespace {

class LargePlans : public testing::Test {
 protected:
  Planner::Choice choose() { return planner_.choose("all", model_, present_); }

  void finish() {
    now_ += 1h;
    for (int left = 60'000; left > 0 && !planner_.advance(now_ += 10ms); --left) {
      std::this_thread::sleep_for(1ms);
    }
  }

  ProbedFabric tree_{34, 2, 32, ProbedFabric::Known::kCables};
  Planner::Model model_ = std::make_shared<paths::PathModel>(tree_.topology);
  std::vector<paths::Endpoint> present_ = tree_.endpoints;
  Planner planner_;
  Instant now_;
};

TEST_F(LargePlans, ANewPortWaitsForTheNextPlanWhileTheOthersGoOn) {
  present_.pop_back();
  EXPECT_TRUE(choose().pairs.empty());
  finish();
  const Planner::Choice basic = choose();
  EXPECT_EQ(std::ranges::count(basic.planned, false), 0);
  finish();
  const Planner::Choice first = choose();
  EXPECT_EQ(first.pairs, plan::make_plan(*model_, present_).pairs);
  EXPECT_GT(2 * basic.pairs.size(), first.pairs.size());
  EXPECT_TRUE(std::ranges::includes(first.pairs, basic.pairs));

  present_ = tree_.endpoints;
  const Planner::Choice meanwhile = choose();
  EXPECT_EQ(meanwhile.pairs, first.pairs);
  EXPECT_EQ(std::ranges::count(meanwhile.planned, false), 1);
  finish();
  EXPECT_EQ(choose().pairs, plan::make_plan(*model_, present_).pairs);
}

TEST_F(LargePlans, WaitsForPortsThatAreStillArriving) {
  for (std::size_t absent = 5; absent > 0; --absent) {
    present_ = {tree_.endpoints.begin(), tree_.endpoints.end() - static_cast<int>(absent)};
    choose();
    planner_.advance(now_ += 1s);
  }
  finish();
  EXPECT_EQ(std::ranges::count(choose().planned, false), 0);
}

TEST_F(LargePlans, APortThatGoesAndReturnsHasItsPeersAtOnce) {
  for (int step = 0; step < 2; ++step) {
    choose();
    finish();
  }
  const std::vector<paths::Pair> whole = choose().pairs;
  present_.erase(present_.begin());
  const auto own = std::ranges::count_if(whole, [](paths::Pair pair) { return touches(pair, 0); });
  EXPECT_EQ(choose().pairs.size(), whole.size() - own);
  present_ = tree_.endpoints;
  EXPECT_EQ(choose().pairs, whole);
}

}  // namespace
}  // namespace ibmedic::diagnosis
