#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <random>

#include "lib/diagnosis/localise/localise.hpp"
#include "tests/unit/diagnosis/probed_fabric.hpp"

namespace ibmedic::localise {
namespace {

using paths::Pair;

int between(int least, int most) {
  return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}

// A tree with one fault of any kind, and the window that it gives.
struct Broken {
  Broken() {
    const int leaf = between(0, leaves - 1);
    const int spine = between(0, spines - 1);
    const int host = between(0, static_cast<int>(site.endpoints.size()) - 1);
    const std::vector<std::pair<Subject, std::function<int(Pair)>>> faults = {
        {site.cable(host), [&](Pair p) { return touches(p, host); }},
        {site.uplink(leaf, spine), [&](Pair p) { return site.ups(p, leaf, spine); }},
        {site.uplink(leaf, spine), [&](Pair p) { return site.downs(p, leaf, spine); }},
        {site.leaf(leaf),
         [&](Pair p) { return site.leaf_of(p.src) == leaf || site.leaf_of(p.dst) == leaf; }}};
    const auto& fault = faults[between(0, 3)];
    const double rate = *rc::gen::element(0.02, 0.1, 0.5, 1.0);
    culprit = fault.first;
    tallies = site.probe(200, [&](Pair pair) { return rate * fault.second(pair); });
  }

  [[nodiscard]] std::vector<std::string> named(const std::vector<PairCount>& window) const {
    return subjects_of(find_loss(site.model, site.endpoints, window, kOffline).faults);
  }

  int leaves = between(3, 8);
  int spines = between(1, 4);
  ProbedFabric site{leaves, spines, between(4, 8)};
  Subject culprit;
  std::vector<PairCount> tallies;
};

TEST(LocaliseProperties, OneFaultIsNamedExactly) {
  EXPECT_TRUE(rc::check([] {
    const Broken broken;
    RC_ASSERT(broken.named(broken.tallies) == std::vector{describe(broken.culprit)});
  }));
}

TEST(LocaliseProperties, TalliesMayBeSplitReversedAndShuffled) {
  EXPECT_TRUE(rc::check([](unsigned seed) {
    const Broken broken;
    std::vector<PairCount> pieces;
    for (const PairCount& whole : broken.tallies) {
      const PairCount half{whole.dst, whole.src, whole.sent / 2, whole.lost / 2};
      pieces.push_back(half);
      pieces.push_back({whole.src, whole.dst, whole.sent - half.sent, whole.lost - half.lost});
    }
    std::ranges::shuffle(pieces, std::mt19937(seed));
    RC_ASSERT(broken.named(pieces) == broken.named(broken.tallies));
  }));
}

TEST(LocaliseProperties, TwoBadHostsAreTwoFaultsHoweverLittleIsKnown) {
  EXPECT_TRUE(rc::check([] {
    using enum ProbedFabric::Known;
    const ProbedFabric site(between(3, 6), between(1, 3), between(4, 6),
                            *rc::gen::element(kTables, kCables, kTopologyConf));
    const int hosts = static_cast<int>(site.endpoints.size());
    const int one = between(0, hosts - 1);
    const int other = (one + between(1, hosts - 1)) % hosts;
    const double rate = *rc::gen::element(0.05, 0.5, 1.0);
    const auto window = site.probe(200, [&](Pair pair) {
      return 1 - ((1 - (rate * touches(pair, one))) * (1 - (0.1 * touches(pair, other))));
    });
    const auto named = subjects_of(find_loss(site.model, site.endpoints, window, kOffline).faults);
    RC_ASSERT(std::ranges::is_permutation(
        named, std::vector{describe(site.cable(one)), describe(site.cable(other))}));
  }));
}

TEST(LocaliseProperties, InAnyWindowEachFaultRestsOnLostProbes) {
  EXPECT_TRUE(rc::check([](unsigned seed) {
    const ProbedFabric site(between(1, 4), between(1, 3), between(2, 4));
    std::mt19937 random(seed);
    const auto window = site.probe(between(1, 50), [&](Pair /*pair*/) {
      return random() % 4 == 0 ? static_cast<double>(random() % 11) / 10 : 0;
    });
    for (const Fault& fault : find_loss(site.model, site.endpoints, window, kOffline).faults) {
      RC_ASSERT(std::ranges::any_of(fault.explains,
                                    [&](std::size_t index) { return window.at(index).lost > 0; }));
    }
  }));
}

TEST(LocaliseProperties, BackgroundLossBlamesNothing) {
  EXPECT_TRUE(rc::check([](unsigned seed) {
    Broken broken;
    std::mt19937 random(seed);
    for (PairCount& tally : broken.tallies) {
      tally.sent = 40;
      tally.lost = random() % 10'000 < tally.sent ? 1 : 0;
    }
    RC_ASSERT(broken.named(broken.tallies).empty());
  }));
}

}  // namespace
}  // namespace ibmedic::localise
