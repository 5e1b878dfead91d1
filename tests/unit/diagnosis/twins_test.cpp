// Serving leaves with the same neighbours together must change nothing in a regular tree.
#include <gmock/gmock.h>

#include <numeric>

#include "lib/diagnosis/localise/spreader.hpp"
#include "tests/unit/diagnosis/probed_fabric.hpp"

namespace ibmedic::localise {
namespace {

using paths::Part;
using testing::DoubleNear;
using testing::Pointwise;

class Twins : public testing::Test {
 protected:
  static std::vector<double> legs_of(const Crossings& crossings, const Suspect& suspect) {
    std::vector<double> legs;
    for (const Exposure& exposure : crossings.exposures_of(suspect)) {
      legs.insert(legs.end(), {static_cast<double>(exposure.trial), exposure.out, exposure.back});
    }
    return legs;
  }

  ProbedFabric site_{7, 3, 6, ProbedFabric::Known::kCables};
  Trials trials_{site_.probe(10, [](paths::Pair) { return 0.0; })};
  Crossings apart_{site_.model, site_.endpoints, trials_, {}};
  Crossings together_{site_.model, site_.endpoints, trials_, {.twins_from = 2}};
};

TEST_F(Twins, CarryTheSameLoads) {
  ASSERT_EQ(together_.twins().size(), 1);
  ASSERT_EQ(apart_.twins().size(), 7);
  std::vector<double> amounts(apart_.bundles().size());
  std::iota(amounts.begin(), amounts.end(), -3);
  EXPECT_THAT(Spreader(together_).spread(amounts),
              Pointwise(DoubleNear(1e-9), Spreader(apart_).spread(amounts)));
}

TEST_F(Twins, AreExposedAlike) {
  for (const Part part : {Part{Part::Kind::kSwitch, 0}, Part{Part::Kind::kSwitch, 8},
                          Part{Part::Kind::kTrunk, site_.uplink_id(2, 1)}}) {
    ASSERT_FALSE(legs_of(apart_, {part}).empty());
    EXPECT_THAT(legs_of(together_, {part}), Pointwise(DoubleNear(1e-6), legs_of(apart_, {part})));
  }
}

}  // namespace
}  // namespace ibmedic::localise
