#include "lib/diagnosis/sweep/congestion.hpp"

#include <gmock/gmock.h>

#include "lib/diagnosis/audit/congestion_counters.hpp"
#include "tests/unit/small_fabric.hpp"

namespace ibmedic::diagnosis {
namespace {

using fabric::SmallFabric;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class Congestion : public testing::Test {
 protected:
  fabric::DirectionErrors& out_of(const std::string& name, fabric::PortNumber port) {
    const fabric::Topology& topology = model.topology();
    const fabric::PortRef own{SmallFabric::id(topology, name), port};
    const fabric::LinkId link = topology.port(own).link;
    return growth.links[link].at(topology.links[link].ends[0] == own ? 0 : 1);
  }

  std::vector<std::string> roots() const {
    std::vector<std::string> found;
    for (const CongestionTree& tree : find_congestion_trees(model, growth)) {
      const Finding finding = describe_tree(model, growth, tree);
      found.push_back(finding.code + " " + finding.subject.ends[0].name + " " +
                      std::to_string(tree.backed_up.size()));
    }
    return found;
  }

  paths::PathModel model{SmallFabric().sweep(0).topology};
  fabric::ErrorGrowth growth{60, decltype(growth.links)(model.topology().links.size())};
};

TEST_F(Congestion, TheRootOfAnIncastIsTheFullPortThoughThatDoesNotWait) {
  out_of("leaf3", 1).sending = 0.98F;
  EXPECT_THAT(roots(), IsEmpty());
  out_of("spine1", 3).waiting = out_of("spine2", 3).waiting = out_of("leaf1", 3).waiting = 0.6F;
  EXPECT_THAT(roots(), ElementsAre("congestion node05 3"));
}

TEST_F(Congestion, WhatHasComeDownIsNotHeldUpByAnUplink) {
  out_of("spine1", 3).waiting = out_of("leaf1", 3).waiting = 0.3F;
  out_of("leaf3", 1).waiting = 0.6F;
  out_of("leaf3", 4).waiting = 0.9F;
  out_of("spine2", 2).sending = 1;
  EXPECT_THAT(roots(), UnorderedElementsAre("slow_receiver node05 2", "congestion leaf2 1"));
}

TEST_F(Congestion, TheDiscardsOfALinkThatWentDownAreNone) {
  out_of("leaf2", 3).discarded = 50'000;
  EXPECT_THAT(roots(), ElementsAre("congestion leaf2 0"));
  out_of("spine1", 2).retrained = 1;
  EXPECT_THAT(roots(), IsEmpty());
}

TEST(RoceCongestion, IsOfTheLongestPausedPriorityAndOfEachSecond) {
  const host::CounterReading before = {
      {"tx_prio3_pause_duration", 0}, {"tx_prio5_pause_duration", 0}, {"rx_ecn_marked_pkts", 9}};
  host::CounterReading after = {{"tx_prio3_pause_duration", 30'000'000},
                                {"tx_prio5_pause_duration", 6'000'000},
                                {"rx_ecn_marked_pkts", 6009}};
  const PortCongestion measured =
      audit::measure_congestion(before, after, 60).value_or(PortCongestion());
  EXPECT_FLOAT_EQ(measured.pausing, 0.5F);
  EXPECT_FLOAT_EQ(measured.marks, 100);
  EXPECT_FALSE(audit::measure_congestion(after, before, 60));
}

}  // namespace
}  // namespace ibmedic::diagnosis
