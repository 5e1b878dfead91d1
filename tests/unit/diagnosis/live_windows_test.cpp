// Judges windows as the collector sees them while a fault sets in: sparse, of uneven age, and
// without the agents that have nothing to report.

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <random>

#include "lib/diagnosis/localise/localise.hpp"
#include "tests/unit/diagnosis/probed_fabric.hpp"

namespace ibmedic::localise {
namespace {

using paths::Pair;

struct Onset {
  Subject culprit;
  std::function<bool(Pair)> crosses;
};

std::vector<PairCount> draw_window(const ProbedFabric& site, const std::vector<Pair>& pairs,
                                   const Onset& onset, std::mt19937& random) {
  const auto choose = [&](std::initializer_list<double> values) {
    return std::data(values)[random() % values.size()];
  };
  const double rate = choose({0.05, 0.1, 0.5, 1});
  const double length = choose({0.3, 0.7, 2.5, 20});
  const double since_onset = choose({0.1, 0.3, 0.7, 2, 20});
  const double most_lag = choose({0, 0.3, 1});
  const bool quiet_are_missing = random() % 2 == 0;

  std::vector<PairCount> window;
  for (paths::EndpointId src = 0; src < site.endpoints.size(); ++src) {
    std::vector<PairCount> own;
    for (const Pair pair : pairs) {
      if (pair.src == src) {
        own.push_back({.src = src, .dst = pair.dst});
      }
    }
    const double lag = most_lag * choose({0, 0.25, 0.5, 1});
    std::size_t turn = random();
    bool any = false;
    for (int probe = 0; probe < 20 * length; ++probe) {
      PairCount& tally = own[turn++ % own.size()];
      const bool struck = lag + (probe / 20.0) < since_onset && onset.crosses({src, tally.dst});
      const bool lost = std::bernoulli_distribution(struck ? rate : 1e-4)(random);
      ++tally.sent;
      tally.lost += lost ? 1 : 0;
      any = any || lost;
    }
    if (any || !quiet_are_missing) {
      window.insert(window.end(), own.begin(), own.end());
    }
  }
  return window;
}

void expect_no_wrong_name(const ProbedFabric& site, int windows) {
  const std::vector<Pair> pairs = plan::make_plan(site.model, site.endpoints).pairs;
  const std::vector<Onset> onsets = {
      {site.cable(1), [](Pair pair) { return touches(pair, 1); }},
      {site.uplink(0), [&](Pair pair) { return site.leaves(pair, 0); }},
      {site.leaf(0), [&](Pair p) { return site.leaf_of(p.src) == 0 || site.leaf_of(p.dst) == 0; }},
      {site.spine(0), [&](Pair pair) { return site.is_remote(pair); }}};
  int named = 0;
  for (int seed = 0; seed < windows; ++seed) {
    std::mt19937 random(seed);
    const Onset& onset = onsets[seed % onsets.size()];
    const std::vector<PairCount> window = draw_window(site, pairs, onset, random);
    for (const Fault& fault : find_loss(site.model, site.endpoints, window, kLive).faults) {
      ++named;
      EXPECT_EQ(describe(fault.subject), describe(onset.culprit))
          << "seed " << seed << ", with " << fault.alternatives.size() << " alternatives";
    }
  }
  EXPECT_GT(named, windows / 6);
}

TEST(LiveWindows, NameNothingWrongAmongSixHosts) {
  expect_no_wrong_name({3, 1, 2, ProbedFabric::Known::kTopologyConf}, 4000);
}

TEST(LiveWindows, NameNothingWrongAmongSixtyHosts) {
  expect_no_wrong_name({6, 1, 10, ProbedFabric::Known::kTopologyConf}, 400);
}

TEST(LiveWindows, EachLossyTallyIsExplainedOrNot) {
  const ProbedFabric site(3, 2, 3);
  EXPECT_TRUE(rc::check([&] {
    std::vector<PairCount> tallies(*rc::gen::inRange(0, 60));
    for (PairCount& tally : tallies) {
      tally = {.src = *rc::gen::inRange(0U, 9U),
               .dst = *rc::gen::inRange(0U, 9U),
               .sent = *rc::gen::element<std::uint64_t>(0, 1, 40, 1'000'000'000'000)};
      tally.lost = tally.sent / *rc::gen::element<std::uint64_t>(1, 2, 100, ~0ULL);
    }
    const Localisation result = find_loss(site.model, site.endpoints, tallies,
                                          *rc::gen::arbitrary<bool>() ? kLive : kOffline);
    std::vector<bool> explained(tallies.size());
    for (const Fault& fault : result.faults) {
      RC_ASSERT(fault.rate > 0.0 && fault.rate <= 1.0);
      RC_ASSERT(fault.lost <= fault.crossed);
      for (const std::size_t index : fault.explains) {
        explained[index] = true;
      }
    }
    for (std::size_t index = 0; index < tallies.size(); ++index) {
      const auto listed =
          std::ranges::count(result.unexplained, index) + (explained[index] ? 1 : 0);
      RC_ASSERT(listed == (tallies[index].lost > 0 ? 1 : 0));
    }
  }));
}

}  // namespace
}  // namespace ibmedic::localise
