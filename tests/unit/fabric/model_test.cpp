#include <gmock/gmock.h>

#include <random>

#include "lib/fabric/join.hpp"
#include "lib/fabric/subjects.hpp"
#include "tests/table_walk.hpp"
#include "tests/unit/small_fabric.hpp"

namespace ibmedic::fabric {
namespace {

using testing::ElementsAre;

class Model : public testing::Test {
 protected:
  [[nodiscard]] PortRef at(const std::string& name, PortNumber port = 1) const {
    return {.node = SmallFabric::id(fabric_.topology, name), .port = port};
  }
  [[nodiscard]] LinkId link(const std::string& name, PortNumber port) const {
    return fabric_.topology.port(at(name, port)).link;
  }
  std::uint8_t& route(const std::string& name, const std::string& target) {
    return fabric_.routes.tables[at(name).node][SmallFabric::lid(target)];
  }
  TraceEnd follow(const std::string& from, const std::string& to) {
    return trace(fabric_.topology, fabric_.routes, at(from), at(to), hops_);
  }

  SmallFabric plan_;
  Fabric fabric_ = plan_.sweep();
  std::vector<Hop> hops_;
};

TEST_F(Model, ATraceGivesEachCableAndItsDirection) {
  ASSERT_EQ(follow("node01", "node04"), TraceEnd::kArrived);
  EXPECT_THAT(hops_, ElementsAre(Hop{link("node01", 1), 0}, Hop{link("leaf1", 4), 0},
                                 Hop{link("leaf2", 4), 1}, Hop{link("node04", 1), 1}));
}

TEST_F(Model, ATraceTellsADeadEndALoopAndAnUnknownTableApart) {
  for (const std::uint8_t port : {kNoRoute, std::uint8_t{7}, std::uint8_t{99}}) {
    route("spine2", "node04") = port;
    EXPECT_EQ(follow("node01", "node04"), TraceEnd::kDeadEnd);
  }
  route("spine2", "node04") = 1;
  EXPECT_EQ(follow("node01", "node04"), TraceEnd::kLoop);
  fabric_.routes.tables[at("spine2").node].clear();
  EXPECT_EQ(follow("node01", "node04"), TraceEnd::kUnknown);
}

TEST_F(Model, CrossingHostsAreThoseThatTheTablesSendOverACable) {
  const auto crossing = [&](const std::string& name, PortNumber port) {
    return crossing_hosts(fabric_.topology, fabric_.routes, link(name, port));
  };
  EXPECT_THAT(crossing("leaf2", 1), ElementsAre("node03"));
  for (const char* leaf : {"leaf1", "leaf3"}) {
    route(leaf, "node03") = 4;
  }
  route("leaf2", "node05") = 4;
  // Of leaf2's traffic, only that to node01 is left on spine1.
  EXPECT_THAT(crossing("leaf2", 3), ElementsAre("node01", "node03", "node04"));
  fabric_.routes = {};
  EXPECT_THAT(crossing("leaf2", 3), ElementsAre("node03", "node04"));
}

TEST_F(Model, AgentsJoinByGuidAndElseByName) {
  const std::vector<AgentPort> ports{
      {.host = "renamed", .device = "ib0", .guid = SmallFabric::guid("node02")},
      {.host = "Node03.example.org", .device = "mlx5_7"},
      {.host = "node04", .device = "mlx5_1", .guid = 2},
      {.host = "node04", .device = "mlx5_0", .guid = 3},
      {.host = "node05", .device = "ib0", .guid = 4},
      {.host = "node05", .device = "ib1", .guid = 5},
      {.host = "node02", .device = "mlx5_0", .guid = 6},
  };
  const auto none = std::optional<PortRef>();
  EXPECT_THAT(join_ports(fabric_.topology, ports),
              ElementsAre(at("node02"), at("node03"), none, at("node04"), none, none, none));
  adopt_agent_names(fabric_.topology, ports);
  EXPECT_EQ(fabric_.topology.nodes[at("node02").node].name, "renamed ib0");
  EXPECT_EQ(fabric_.topology.nodes[at("node03").node].name, "node03 mlx5_0");
}

TEST_F(Model, APortOfAnotherSubnetDoesNotTakeAFreePlace) {
  const std::vector<AgentPort> storage{{.host = "node03", .device = "mlx5_7", .guid = 1}};
  EXPECT_THAT(join_ports(fabric_.topology, storage), ElementsAre(std::nullopt));
}

TEST_F(Model, ErrorsCountAgainstTheDirectionThatTheyArrivedBy) {
  plan_.counter("spine1", 2, Counter::kSymbolErrors) = 40;
  plan_.counter("spine1", 2, Counter::kTransmitDiscards) = 7;
  plan_.counter("spine1", 2, Counter::kRemotePhysicalErrors) = 500;
  const ErrorGrowth grown =
      error_growth(fabric_.topology, fabric_.counters, plan_.sweep().counters, 30);
  const auto& [up, down] = grown.links.at(link("spine1", 2));
  EXPECT_EQ(std::tuple(up.known, up.damaged, up.discarded), std::tuple(true, 40U, 0U));
  EXPECT_EQ(std::tuple(down.known, down.damaged, down.discarded), std::tuple(true, 0U, 7U));
}

TEST_F(Model, ASaturatedCounterProvesNothingAndAResetOneCountsFromZero) {
  plan_.counter("spine1", 1, Counter::kSymbolErrors) = 65535;
  plan_.counter("spine1", 2, Counter::kSymbolErrors) = 900;
  const Counters before = plan_.sweep().counters;
  plan_.counter("spine1", 2, Counter::kSymbolErrors) = 2;
  const ErrorGrowth grown = error_growth(fabric_.topology, before, plan_.sweep().counters, 30);
  EXPECT_FALSE(grown.links.at(link("spine1", 1))[0].known);
  EXPECT_EQ(grown.links.at(link("spine1", 2))[0].damaged, 2);
}

TEST(Rate, ReadsAsIbnetdiscoverWritesIt) {
  for (const auto& [text, speed] : std::map<std::string, double>{
           {"1xSDR", 2.5}, {"12xDDR", 60}, {"4xFDR10", 40}, {"2xHDR", 100}, {"4xXDR", 800}}) {
    EXPECT_EQ(gigabits(parse_rate(text).value()), speed);
    EXPECT_EQ(to_string(parse_rate(text).value()), text);
  }
  EXPECT_FALSE(parse_rate("4xGDR").value().known());
  EXPECT_FALSE(parse_rate("4xHD").has_value());
}

TEST(CrossingHosts, AreThoseWhoseTracesCrossTheTrunkWhateverTheTables) {
  std::mt19937 random(1);  // NOLINT: the same tables each time
  Fabric fabric = SmallFabric().sweep();
  const Topology& topology = fabric.topology;
  for (int round = 0; round < 100; ++round) {
    std::map<LinkId, std::set<std::string>> traced;
    std::vector<Hop> hops;
    for (const PortRef from : topology.host_ports()) {
      for (const PortRef to : topology.host_ports()) {
        trace(topology, fabric.routes, from, to, hops);
        for (const Hop hop : hops) {
          traced[hop.link].insert({topology.nodes[from.node].host, topology.nodes[to.node].host});
        }
      }
    }
    for (LinkId link = 0; link < topology.links.size(); ++link) {
      if (topology.is_trunk(link)) {
        ASSERT_THAT(crossing_hosts(topology, fabric.routes, link),
                    testing::ElementsAreArray(traced[link]))
            << round;
      }
    }
    if (auto& table = fabric.routes.tables[random() % topology.nodes.size()]; !table.empty()) {
      table[1 + (random() % 6)] = random() % 6;
    }
  }
}

}  // namespace
}  // namespace ibmedic::fabric
