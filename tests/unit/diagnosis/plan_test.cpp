#include "lib/diagnosis/plan/plan.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <map>
#include <random>
#include <set>

#include "lib/diagnosis/plan/extra_probes.hpp"
#include "tests/table_walk.hpp"
#include "tests/unit/diagnosis/probed_fabric.hpp"

namespace ibmedic::plan {
namespace {

using paths::Pair;
using testing::IsEmpty;
using Known = ProbedFabric::Known;
using Reason = BlindCable::Reason;

std::set<std::pair<std::string, std::string>> named_pairs(const ProbedFabric& site) {
  std::set<std::pair<std::string, std::string>> pairs;
  for (const Pair pair : make_plan(site.model, site.endpoints).pairs) {
    pairs.emplace(site.endpoints[pair.src].end.name, site.endpoints[pair.dst].end.name);
  }
  return pairs;
}

int upto(int most) { return *rc::gen::resize(100, rc::gen::inRange(1, most + 1)); }

// A tree, known in any way, where some hosts have no agent.
ProbedFabric any_site() {
  ProbedFabric site(upto(8), upto(4), upto(10),
                    *rc::gen::element(Known::kTables, Known::kCables, Known::kTopologyConf));
  std::mt19937 random(upto(1'000'000));
  std::erase_if(site.endpoints, [&](const paths::Endpoint& /*port*/) { return random() % 8 == 0; });
  return site;
}

TEST(Plan, ASmallClusterGetsTheFullMesh) {
  const ProbedFabric site(3, 1, 11, Known::kTopologyConf);
  const Plan plan = make_plan(site.model, site.endpoints);
  EXPECT_EQ(plan.pairs.size(), 33 * 32);
  EXPECT_THAT(plan.blind, IsEmpty());
}

TEST(Plan, KeepsItsPromisesOnAnyTree) {
  EXPECT_TRUE(rc::check([] {
    const int leaves = upto(10);
    const int spines = upto(5);
    const ProbedFabric site(leaves, spines, 1 + upto(11));
    const Plan plan = make_plan(site.model, site.endpoints);
    RC_ASSERT(std::set(plan.pairs.begin(), plan.pairs.end()).size() == plan.pairs.size());
    std::vector<std::size_t> peers(site.endpoints.size());
    std::vector<std::size_t> local(site.endpoints.size());
    for (const Pair pair : plan.pairs) {
      RC_ASSERT(pair.src != pair.dst);
      ++peers[pair.src];
      local[pair.src] += site.is_remote(pair) ? 0 : 1;
    }
    RC_ASSERT(std::ranges::max(peers) <= kMaxPeers);
    RC_ASSERT(std::ranges::min(local) > 0U);

    std::set<std::pair<fabric::LinkId, int>> routed;
    std::set<std::pair<fabric::LinkId, int>> crossed;
    const auto mark = [&](auto& hops, paths::EndpointId src, paths::EndpointId dst) {
      std::vector<fabric::Hop> route;
      trace(site.topology, site.routes, *site.endpoints[src].place, *site.endpoints[dst].place,
            route);
      for (const fabric::Hop hop : route) {
        hops.emplace(hop.link, hop.direction);
      }
    };
    for (paths::EndpointId src = 0; src < site.endpoints.size(); ++src) {
      for (paths::EndpointId dst = 0; dst < site.endpoints.size(); ++dst) {
        mark(routed, src, dst);
      }
    }
    for (const Pair pair : plan.pairs) {
      mark(crossed, pair.src, pair.dst);
      mark(crossed, pair.dst, pair.src);
    }
    RC_ASSERT(crossed == routed);
  }));
}

TEST(Plan, ChangesLittleWhenAHostGoes) {
  ProbedFabric site(16, 12, 12);
  const auto before = named_pairs(site);
  site.endpoints.erase(site.endpoints.begin() + 77);
  const auto after = named_pairs(site);
  const auto added =
      std::ranges::count_if(after, [&](const auto& pair) { return !before.contains(pair); });
  EXPECT_LT(added, before.size() / 50);
}

TEST(Plan, DoesNotDependOnTheOrderOfThePorts) {
  EXPECT_TRUE(rc::check([](unsigned seed) {
    ProbedFabric site = any_site();
    const auto before = named_pairs(site);
    std::ranges::shuffle(site.endpoints, std::mt19937(seed));
    RC_ASSERT(named_pairs(site) == before);
  }));
}

TEST(Plan, ProbesEachPortThatHasAPeer) {
  EXPECT_TRUE(rc::check([] {
    const ProbedFabric site = any_site();
    std::vector<std::size_t> peers(site.endpoints.size());
    for (const Pair pair : make_plan(site.model, site.endpoints).pairs) {
      RC_ASSERT(++peers[pair.src] <= kMaxPeers);
    }
    for (const std::size_t count : peers) {
      RC_ASSERT((count > 0) == (peers.size() > 1));
    }
  }));
}

TEST(Plan, DoesNotPairTheRailsOfOneHost) {
  ProbedFabric site(8, 2, 12);
  for (std::size_t id = 0; id < site.endpoints.size(); ++id) {
    site.endpoints[id].end.host = fmt::format("host{}", id / 4);
  }
  const Plan plan = make_plan(site.model, site.endpoints);
  EXPECT_GT(plan.pairs.size(), site.endpoints.size() * 8);
  for (const Pair pair : plan.pairs) {
    EXPECT_NE(pair.src / 4, pair.dst / 4);
  }
}

TEST(Plan, GivesPeersToPortsThatTheTopologyLacks) {
  ProbedFabric site(8, 2, 8);
  site.endpoints[5].place.reset();
  const Plan plan = make_plan(site.model, site.endpoints);
  EXPECT_GT(std::ranges::count(plan.pairs, 5, &Pair::src), 8);
  EXPECT_GT(std::ranges::count(plan.pairs, 5, &Pair::dst), 0);
}

TEST(Plan, ListsWhatItCannotSee) {
  // With one agent under each of two leaves, the tables use only the spine of the even hosts.
  ProbedFabric site(2, 2, 2);
  site.endpoints = {site.endpoints[0], site.endpoints[2]};
  std::map<fabric::LinkId, Reason> blind;
  for (const BlindCable cable : make_plan(site.model, site.endpoints).blind) {
    blind[cable.link] = cable.reason;
  }
  EXPECT_EQ(blind, (std::map<fabric::LinkId, Reason>{{1, Reason::kNoAgent},
                                                     {3, Reason::kNoAgent},
                                                     {site.uplink_id(0, 1), Reason::kUnrouted},
                                                     {site.uplink_id(1, 1), Reason::kUnrouted}}));
}

TEST(ExtraProbes, SeparateAHostsCableFromItsDownlink) {
  const ProbedFabric site(8, 8, 8);
  const auto pairs =
      separating_pairs(site.model, site.endpoints, site.cable(10), {site.uplink(1, 2)});
  // Only 15 ports can start such a pair: those of leaf1, and those reached by spine2.
  ASSERT_GE(pairs.size(), 14);
  std::set<paths::EndpointId> sources;
  for (const Pair pair : pairs) {
    EXPECT_NE(touches(pair, 10), site.ups(pair, 1, 2) + site.downs(pair, 1, 2) > 0);
    EXPECT_TRUE(sources.insert(pair.src).second);
  }
}

TEST(ExtraProbes, CannotSeparateEqualShortestPaths) {
  const ProbedFabric site(4, 2, 4, Known::kCables);
  EXPECT_THAT(separating_pairs(site.model, site.endpoints, site.uplink(1, 0), {site.uplink(1, 1)}),
              IsEmpty());
}

TEST(ExtraProbes, CrossARepairedTrunkBothWays) {
  const ProbedFabric site(8, 4, 8);
  const auto pairs = crossing_pairs(site.model, site.endpoints, site.uplink(3, 1));
  ASSERT_EQ(pairs.size(), 8);
  int ups = 0;
  int downs = 0;
  for (const Pair pair : pairs) {
    EXPECT_GT(site.ups(pair, 3, 1) + site.downs(pair, 3, 1), 0);
    ups += site.ups(pair, 3, 1);
    downs += site.downs(pair, 3, 1);
  }
  EXPECT_GE(std::min(ups, downs), 3);
}

TEST(ExtraProbes, CrossAHostsCableALeafAndAPair) {
  const ProbedFabric site(3, 1, 2, Known::kTopologyConf);
  const auto over = [&](const Subject& subject) {
    return crossing_pairs(site.model, site.endpoints, subject);
  };
  const auto all = [](auto holds) {
    return testing::AllOf(testing::Not(IsEmpty()), testing::Each(testing::Truly(holds)));
  };
  EXPECT_THAT(over(site.cable(4)), all([](Pair pair) { return touches(pair, 4); }));
  EXPECT_THAT(over(site.leaf(0)), all([](Pair p) { return touches(p, 0) || touches(p, 1); }));
  EXPECT_THAT(over({.kind = Subject::Kind::kPair, .hosts = {"h1", "h5"}}),
              all([](Pair pair) { return touches(pair, 1) && touches(pair, 5); }));
  EXPECT_THAT(over({.kind = Subject::Kind::kSwitch, .name = "gone"}), IsEmpty());
}

}  // namespace
}  // namespace ibmedic::plan
