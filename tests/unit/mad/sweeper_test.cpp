#include "lib/mad/sweeper.hpp"

#include <gmock/gmock.h>

#include <random>
#include <thread>

#include "lib/base/error.hpp"
#include "lib/mad/tables.hpp"
#include "tests/unit/mad/fake_wire.hpp"

namespace ibmedic::mad {
namespace {

using fabric::Counter;
using fabric::Fabric;
using fabric::NodeId;
using fabric::PortNumber;
using fabric::PortRef;
using testing::ElementsAre;

// Six leaves with four hosts each, under two spines. The sweep starts at the first host.
class Sweep : public testing::Test {
 protected:
  Sweep() {
    for (int host = 0; host < 24; ++host) {
      wire_.add("node" + std::to_string(host) + " mlx5_0", false);
    }
    wire_.nodes[0].manages = true;
    spines_ = {wire_.add("spine0", true), wire_.add("spine1", true)};
    for (PortNumber leaf = 0; leaf < 6; ++leaf) {
      leaves_.push_back(wire_.add("leaf" + std::to_string(leaf), true));
      for (PortNumber port = 1; port <= 6; ++port) {
        wire_.connect({leaves_.back(), port},
                      port <= 4 ? PortRef{(4U * leaf) + port - 1, 1}
                                : PortRef{spines_.at(port - 5), static_cast<PortNumber>(leaf + 1)});
      }
    }
  }

  // A node of the wire, in the topology of a sweep.
  [[nodiscard]] NodeId in(const Fabric& swept, NodeId node) const {
    const auto& nodes = swept.topology.nodes;
    return std::ranges::find(nodes, wire_.nodes[node].guid, &fabric::Node::guid) - nodes.begin();
  }

  // "ACTIVE of POSSIBLE" for the cable of host 1.
  std::string rates(const std::map<std::size_t, std::uint8_t>& host,
                    const std::map<std::size_t, std::uint8_t>& leaf) {
    wire_.port({1, 1}).info = host;
    wire_.port({leaves_[0], 2}).info = leaf;
    // A switch gives its capability masks on port 0 alone.
    for (const std::size_t offset : {22, 60}) {
      wire_.port({leaves_[0], 0}).info[offset] =
          std::exchange(wire_.port({leaves_[0], 2}).info[offset], 0);
    }
    const Fabric swept = Sweeper(wire_).sweep();
    const auto& link = swept.topology.links.at(swept.topology.port({in(swept, 1), 1}).link);
    return to_string(link.active) + " of " + to_string(link.possible);
  }

  FakeWire wire_;
  Sweeper sweeper_{wire_};
  std::vector<NodeId> spines_;
  std::vector<NodeId> leaves_;
};

TEST_F(Sweep, FindsNodesCablesTablesCountersAndManagers) {
  wire_.nodes[leaves_[3]].table[699] = 6;
  const Fabric swept = sweeper_.sweep();
  EXPECT_EQ(swept.topology.nodes.size(), 32);
  EXPECT_EQ(swept.topology.links.size(), 36);
  EXPECT_EQ(swept.topology.peer({in(swept, leaves_[3]), 6}), (PortRef{in(swept, spines_[1]), 4}));
  EXPECT_EQ(swept.topology.nodes[in(swept, 7)].host, "node7");
  EXPECT_EQ(swept.topology.port({in(swept, 7), 1}).lid, 8);
  EXPECT_EQ(swept.routes.tables[in(swept, leaves_[3])], wire_.nodes[leaves_[3]].table);
  EXPECT_EQ(swept.counters.size(), 72);
  EXPECT_THAT(swept.managers,
              ElementsAre(fabric::SubnetManager{0x101, fabric::ManagerState::kMaster, 5}));
}

TEST_F(Sweep, KeepsFourSubnetPacketsInFlightAndSixteenForCounters) {
  sweeper_.sweep();
  EXPECT_EQ(wire_.most_subnet, 4);
  EXPECT_EQ(wire_.most_performance, 16);
}

TEST_F(Sweep, ReadsEachWidthAndSpeed) {
  using Bytes = std::map<std::size_t, std::uint8_t>;
  const std::vector<std::pair<Bytes, std::string>> cases{
      {{{31, 1}, {35, 0x17}}, "1xSDR of 4xQDR"},
      {{{35, 0x23}}, "4xDDR of 4xDDR"},
      {{{29, 0x13}, {30, 0x13}, {31, 0x10}}, "2xQDR of 4xQDR"},
      {{{29, 0x0F}, {30, 0x0F}, {31, 4}}, "8xQDR of 12xQDR"},
      {{{22, 0x40}, {62, 0x13}, {63, 3}}, "4xFDR of 4xEDR"},
      {{{22, 0x40}, {62, 0x4F}, {63, 15}}, "4xHDR of 4xNDR"},
      {{{22, 0x40}, {62, 0x0F}, {63, 30}}, "4xQDR of 4xQDR"},  // extended speeds are turned off
      {{{62, 0x4F}, {63, 15}}, "4xQDR of 4xQDR"},              // and here not offered
      {{{22, 0xC0}, {60, 0x08}, {56, 0x29}, {62, 0x8F}, {63, 15}}, "4xXDR of 4xXDR"},
      {{{22, 0xC0}, {60, 0x08}, {56, 0x09}, {62, 0x8F}, {63, 15}}, "4xNDR of 4xXDR"},
      {{{22, 0xC0}, {56, 0x29}, {62, 0x8F}, {63, 15}}, "4xNDR of 4xNDR"},
  };
  for (const auto& [bytes, expected] : cases) {
    EXPECT_EQ(rates(bytes, bytes), expected);
  }
  EXPECT_EQ(rates({{22, 0x40}, {62, 0x23}, {63, 3}}, {{22, 0x40}, {62, 0x2F}, {63, 15}}),
            "4xEDR of 4xEDR");
  wire_.port({1, 1}).fdr10 = wire_.port({leaves_[0], 2}).fdr10 = true;
  EXPECT_EQ(rates({}, {}), "4xFDR10 of 4xFDR10");
}

TEST_F(Sweep, TakesWideCountersWhereOffered) {
  wire_.nodes[spines_[0]].wide_counters = true;
  wire_.port({spines_[0], 2}).symbol_errors = wire_.port({spines_[1], 2}).symbol_errors = 1U << 20U;
  const Fabric swept = sweeper_.sweep();
  const auto& wide = swept.counters.at({wire_.nodes[spines_[0]].guid, 2});
  EXPECT_EQ(wide[Counter::kSymbolErrors], 1U << 20U);
  EXPECT_FALSE(wide.saturated(Counter::kSymbolErrors));
  EXPECT_TRUE(
      swept.counters.at({wire_.nodes[spines_[1]].guid, 2}).saturated(Counter::kSymbolErrors));
}

TEST_F(Sweep, LostPacketsChangeNothing) {
  const Fabric clean = Sweeper(wire_).sweep();
  std::minstd_rand random(1);
  wire_.loses = [&](const Request&) { return random() % 10 == 0; };
  const Fabric lossy = sweeper_.sweep();
  EXPECT_EQ(lossy.topology, clean.topology);
  EXPECT_EQ(lossy.routes, clean.routes);
  EXPECT_EQ(lossy.counters, clean.counters);
}

TEST_F(Sweep, ASilentSwitchLeavesAMarkedGapUntilItAnswers) {
  wire_.nodes[leaves_[4]].silent = true;
  const Fabric swept = sweeper_.sweep();
  EXPECT_EQ(swept.topology.nodes.size(), 27);
  for (const NodeId spine : spines_) {
    EXPECT_TRUE(swept.topology.port({in(swept, spine), 5}).silent);
    EXPECT_FALSE(swept.topology.port({in(swept, spine), 7}).silent);
  }
  wire_.nodes[leaves_[4]].silent = false;
  EXPECT_EQ(sweeper_.sweep().topology.nodes.size(), 32);
}

TEST_F(Sweep, ATableWithABlockMissingIsUnknown) {
  wire_.loses = [](const Request& request) {
    return request.attribute == Attribute::kForwardingTable && request.path.size() == 1 &&
           request.index == 3;
  };
  const Fabric swept = sweeper_.sweep();
  EXPECT_FALSE(swept.routes.has_table(in(swept, leaves_[0])));
  EXPECT_TRUE(swept.routes.has_table(in(swept, leaves_[1])));
  wire_.loses = {};
  EXPECT_TRUE(sweeper_.sweep().routes.has_table(in(swept, leaves_[0])));
}

TEST_F(Sweep, AQuietFabricIsOnlySampled) {
  const Fabric first = sweeper_.sweep();
  const auto full = std::exchange(wire_.sent, {});
  const Fabric second = sweeper_.sweep();
  EXPECT_EQ(second.topology, first.topology);
  EXPECT_EQ(second.routes, first.routes);
  EXPECT_EQ(wire_.sent[Attribute::kNodeDescription], 0);
  EXPECT_LT(5 * wire_.sent[Attribute::kForwardingTable], full.at(Attribute::kForwardingTable));
}

TEST_F(Sweep, EachCableShowsInTheNextSweepWhenItGoesAndWhenItComes) {
  sweeper_.sweep();
  for (const NodeId leaf : leaves_) {
    for (const PortNumber port : {2, 5, 6}) {
      const PortRef peer = wire_.port({leaf, port}).peer;
      wire_.disconnect(peer);
      EXPECT_EQ(sweeper_.sweep().topology.links.size(), 35);
      sweeper_.sweep();
      wire_.connect({leaf, port}, peer);
      EXPECT_EQ(sweeper_.sweep().topology.links.size(), 36);
      sweeper_.sweep();
    }
  }
}

TEST_F(Sweep, AFullSweepSeesCablesThatWereSwappedSinceTheLast) {
  sweeper_.sweep();
  wire_.connect({leaves_[0], 2}, {5, 1});
  wire_.connect({leaves_[1], 2}, {1, 1});
  const Fabric swept = sweeper_.sweep(Sweeper::Depth::kEverything);
  EXPECT_EQ(swept.topology.peer({in(swept, 5), 1}).node, in(swept, leaves_[0]));
}

TEST_F(Sweep, OneChangedRouteShowsWithinTenSweeps) {
  Fabric swept = sweeper_.sweep();
  wire_.nodes[spines_[1]].table[650] = 3;
  for (std::size_t turn = 0; turn < kTurnsPerTable; ++turn) {
    swept = sweeper_.sweep();
  }
  EXPECT_EQ(swept.routes.out_port(in(swept, spines_[1]), 650), 3);
}

TEST_F(Sweep, ASwitchThatDiesDuringTheWalkIsSeenWhole) {
  sweeper_.sweep();
  wire_.disconnect({9, 1});
  wire_.sent.clear();
  wire_.loses = [&, dead = false](const Request&) mutable {
    if (!dead && wire_.sent[Attribute::kNodeDescription] == 10) {
      dead = true;
      for (PortNumber port = 1; port <= 6; ++port) {
        wire_.disconnect({spines_[0], port});
      }
    }
    return false;
  };
  const Fabric swept = sweeper_.sweep();
  EXPECT_EQ(swept.topology.nodes.size(), 30);
  EXPECT_EQ(swept.topology.links.size(), 29);
  EXPECT_EQ(swept.counters.size(), 58);
}

TEST_F(Sweep, TwoNodesWithOneGuidAreNoticed) {
  for (const auto& [first, second] : {std::pair<NodeId, NodeId>{5, 17},
                                      {0, 2},
                                      {leaves_[1], leaves_[2]},
                                      {spines_[0], spines_[1]}}) {
    const fabric::Guid own = std::exchange(wire_.nodes[second].guid, wire_.nodes[first].guid);
    const Fabric swept = Sweeper(wire_).sweep();
    EXPECT_THAT(swept.duplicate_guids,
                testing::AllOf(testing::Not(testing::IsEmpty()),
                               testing::Each(testing::Field(&fabric::DuplicateGuid::guid,
                                                            wire_.nodes[first].guid))))
        << first;
    wire_.nodes[second].guid = own;
  }
}

TEST_F(Sweep, ASwitchCabledToItselfAndAnAdapterWithTwoPortsAreNoDuplicates) {
  wire_.connect({spines_[0], 7}, {spines_[0], 8});
  for (const NodeId host : {0, 5}) {
    wire_.nodes[host].ports.resize(3);
    wire_.connect({host, 2}, {leaves_[host], 7});
  }
  const Fabric swept = sweeper_.sweep();
  EXPECT_THAT(swept.duplicate_guids, testing::IsEmpty());
  EXPECT_EQ(swept.topology.links.size(), 39);
}

TEST_F(Sweep, ASilentLocalPortSuggestsTheMKey) {
  wire_.nodes[0].silent = true;
  EXPECT_THAT([&] { sweeper_.sweep(); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("sweep.m_key")));
}

TEST_F(Sweep, AStopEndsItAtOnce) {
  std::stop_source stop;
  wire_.loses = [&](const Request& request) {
    return !request.path.empty() && stop.request_stop();
  };
  EXPECT_THROW(Sweeper(wire_, stop.get_token()).sweep(), Error);
  EXPECT_EQ(wire_.sent[Attribute::kNodeInfo], 2);
}

TEST_F(Sweep, ANodeGetsOnePacketAtATimeAndASilentOneOnlyAFew) {
  const std::vector<Request> requests(50, {.path = "\1"});
  Client client(wire_);
  EXPECT_TRUE(client.ask(requests).back().answered());
  EXPECT_EQ(wire_.most_subnet, 1);
  wire_.nodes[leaves_[0]].silent = true;
  for (const int patience : {Client::kPatience, Client::kPatienceWithStrangers}) {
    wire_.sent.clear();
    EXPECT_EQ(client.ask(requests).front().outcome, Outcome::kSilent);
    EXPECT_EQ(wire_.sent[Attribute::kNodeInfo], patience);
  }
}

TEST(Client, EndsEvenWhereTheKernelReportsNoTimeOut) {
  struct : Wire {
    void send(std::uint32_t /*id*/, const Request& /*request*/) override {}
    std::optional<Arrival> receive(std::chrono::milliseconds wait) override {
      std::this_thread::sleep_for(wait);
      return std::nullopt;
    }
  } mute;
  EXPECT_EQ(Client(mute).ask(Request{}).outcome, Outcome::kSilent);
}

TEST(LargeSweep, ReadsMoreBlocksThanAreAskedForAtOnce) {
  FakeWire wire;
  NodeId last = wire.add("node mlx5_0", false);
  for (int count = 0; count < 44; ++count) {
    const NodeId next = wire.add("switch", true);
    wire.nodes[next].table.assign(fabric::kMaxUnicastLid + 1, next);
    wire.connect({std::exchange(last, next), 1}, {next, 2});
  }
  const Fabric swept = Sweeper(wire).sweep();
  for (NodeId id = 0; id < 44; ++id) {
    EXPECT_TRUE(swept.routes.tables.at(id) == wire.nodes[id + 1].table) << id;
  }
}

// Behind each port is another switch with 254 ports that are up.
class EndlessWire : public Wire {
 public:
  void send(std::uint32_t id, const Request& request) override {
    Reply reply{.outcome = Outcome::kAnswered};
    reply.data[2] = 2;
    reply.data[3] = 254;
    std::ranges::copy(request.path, &reply.data[12]);  // as its GUID
    reply.data[32] = 0x74;
    arrivals_.push_back({id, reply});
  }

  std::optional<Arrival> receive(std::chrono::milliseconds /*wait*/) override {
    const Arrival arrival = arrivals_.back();
    arrivals_.pop_back();
    return arrival;
  }

 private:
  std::vector<Arrival> arrivals_;
};

TEST(LargeSweep, AFabricWithNoEndIsRefused) {
  EndlessWire wire;
  EXPECT_THAT([&] { Sweeper(wire).sweep(); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("more than 1000000 ports")));
}

TEST_F(Sweep, ReadsTheCountersOfEachPlaneOfAnAdapter) {
  const std::size_t before = Sweeper(wire_).sweep().counters.size();
  wire_.nodes[1].ports.resize(3);
  wire_.connect({1, 2}, {leaves_[1], 8});
  EXPECT_EQ(Sweeper(wire_).sweep().counters.size(), before + 2);
}

}  // namespace
}  // namespace ibmedic::mad
