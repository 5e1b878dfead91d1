#include "probes/flow_table.hpp"

#include <gmock/gmock.h>

namespace ibmedic::probes {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;
using Hops = std::vector<std::string>;

// Two flows to one peer, which answers each tick.
struct Tracing {
  Instant now = Instant() + 1h;
  FlowTable table{1};
  std::array<Hops, 2> ways = {Hops{"leaf", "spine1", "far"}, Hops{"leaf", "spine2", "far"}};
  bool peer_answers = true;
  int packets = 0;
  int furthest = 0;

  std::vector<FlowTrace> run(Duration span) {
    std::vector<FlowTrace> traces;
    for (const Instant end = now + span; now < end; now += 250ms) {
      for (const Flow flow : {0, 1}) {
        table.note_sent(2, {}, flow, now);
      }
      if (peer_answers) {
        table.note_arrival(2, 3, static_cast<int>(ways[0].size()), now);
      }
      if (const auto step = table.next(now)) {
        ++packets;
        furthest = std::max(furthest, step->hop);
        table.take(*step, ways.at(step->flow).at(step->hop - 1), now);
      }
      std::ranges::move(table.take_traces(false), std::back_inserter(traces));
    }
    return traces;
  }
};

auto has_hops(const Hops& hops) { return Field(&FlowTrace::hops, hops); }

TEST(FlowTable, TracesEachFlowOnceAndNeverReachesThePeer) {
  Tracing site;
  EXPECT_THAT(site.run(20s), ElementsAre(has_hops(site.ways[0]), has_hops(site.ways[1])));
  EXPECT_EQ(site.packets, 5);
  EXPECT_EQ(site.furthest, 3);
  EXPECT_EQ(site.table.take_traces(true).size(), 2);
}

TEST(FlowTable, ASilentHopKeepsItsAddress) {
  Tracing site;
  site.run(20s);
  const Hops before = site.ways[0];
  site.ways[0][1] = "";
  site.table.note_loss(2, 0, site.now);
  EXPECT_THAT(site.run(5s), ElementsAre(has_hops(before)));
}

TEST(FlowTable, OneFlowThatHasMovedPutsAllInDoubt) {
  Tracing site;
  site.run(15s);
  site.ways[0][1] = site.ways[1][1] = "spine3";
  EXPECT_THAT(site.run(2s), IsEmpty());
  site.table.note_loss(2, 0, site.now);
  EXPECT_THAT(site.run(2s), ElementsAre(has_hops(site.ways[0]), has_hops(site.ways[1])));
}

TEST(FlowTable, ATraceCountsOnlyOnceThePeerConfirmsItsLength) {
  Tracing site;
  site.run(250ms);
  site.peer_answers = false;
  site.ways.fill({"leaf", "spine1", "core", "spine3", "far"});
  EXPECT_THAT(site.run(5s), IsEmpty());
  site.peer_answers = true;
  EXPECT_THAT(site.run(5s), ElementsAre(has_hops(site.ways[0]), has_hops(site.ways[1])));
}

}  // namespace
}  // namespace ibmedic::probes
