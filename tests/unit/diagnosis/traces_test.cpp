// From traces to a topology, and from lost pings to its links.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "lib/base/random.hpp"
#include "lib/diagnosis/pipeline.hpp"
#include "lib/diagnosis/traces/trace_map.hpp"
#include "lib/fabric/subjects.hpp"

namespace ibmedic::traces {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

enum class Answers : std::uint8_t { kByIngress, kByLoopback, kByWayBack };

// Four hosts on each leaf. All ping all, on four flows.
struct Routed {
  int leaves = 3;
  int spines = 2;
  int cables = 1;  // between a leaf and a spine
  Answers answers = Answers::kByIngress;
  bool exact = true;
  Names names;
  std::set<int> lossy;      // uplinks, by their number
  std::set<int> withdrawn;  // the same
  int dead = -1;            // the same; it passes no trace either
  bool torn = false;        // n0's traces end as if by the other spine

  Instant now = Instant() + 1h;
  diagnosis::Pipeline pipeline{{.clear_after = 10s}, now};
  diagnosis::FabricState fabric;
  TraceMap map;
  std::vector<std::shared_ptr<const HostStatus>> statuses;
  Report report;

  int uplink(int leaf, int spine, std::uint64_t hash) const {
    return (((leaf * spines) + spine) * cables) + static_cast<int>(hash % cables);
  }

  static std::string address(int link, bool of_spine) {
    return fmt::format("10.9.0.{}", (2 * link) + (of_spine ? 0 : 1));
  }

  // The uplinks of the near leaf and of the far one.
  std::array<int, 2> way(int from, int to, Flow flow) const {
    for (std::uint64_t hash = mix(mix(from, to), flow);; hash = mix(hash, 1)) {
      const auto spine = static_cast<int>(hash % spines);
      const std::array links = {uplink(from / 4, spine, hash >> 8U),
                                uplink(to / 4, spine, hash >> 16U)};
      if (!withdrawn.contains(links[0]) && !withdrawn.contains(links[1])) {
        return links;
      }
    }
  }

  std::vector<std::string> trace(int from, int to, Flow flow) const {
    const std::string gateway = fmt::format("10.1.{}.1", from);
    const auto [up, down] = way(from, to, flow);
    if (from / 4 == to / 4) {
      return {gateway};
    }
    if (up == dead || down == dead) {
      return {gateway, up == dead ? "" : address(up, true), ""};
    }
    if (torn && from == 0) {
      return {gateway, address(up, true), address(down + 1 - (2 * (down % 2)), false)};
    }
    if (answers == Answers::kByLoopback) {
      return {gateway, fmt::format("10.8.1.{}", up / cables % spines),
              fmt::format("10.8.0.{}", to / 4)};
    }
    return {gateway, address(up, true),
            address(answers == Answers::kByIngress ? down : way(to, from, flow + 9)[0], false)};
  }

  Heartbeat beat_of(int from, bool traces) {
    const Epoch port = from + 1;
    if (std::ssize(statuses) == from) {
      const PortInfo info{.device = "mlx5_0",
                          .number = 1,
                          .state = PortState::kActive,
                          .address = {.pkey = 0xffff, .mtu = 4096},
                          .subnet = "10.1.0.0/16"};
      statuses.push_back(std::make_shared<HostStatus>(
          HostStatus{.name = fmt::format("n{}", from),
                     .ports = {{.info = info, .epoch = port, .in_use = true}}}));
    }
    Heartbeat beat{.host = statuses[from]->name,
                   .instance = 1,
                   .status = statuses[from],
                   .batches = {{port, now - 4s, now - 3s}}};
    for (int index = 0; index < 16 * leaves; ++index) {
      const int to = index / 4;
      const auto flow = static_cast<Flow>(index % 4);
      if (to == from) {
        continue;
      }
      bool loses = false;
      bool is_cut = false;
      for (const auto& links : {way(from, to, flow), way(to, from, flow)}) {
        loses =
            loses || (from / 4 != to / 4 && (lossy.contains(links[0]) || lossy.contains(links[1])));
        is_cut = is_cut || (from / 4 != to / 4 && std::ranges::count(links, dead) > 0);
      }
      const bool lost =
          is_cut || (loses && mix(mix(now.time_since_epoch() / 1s, from), index) % 10 == 0);
      beat.batches[0].tallies.push_back({.peer = Epoch(to + 1),
                                         .sent = 1,
                                         .lost = lost ? 1U : 0U,
                                         .min_rtt_us = 5,
                                         .flow = flow});
      if (traces) {
        beat.traces.push_back({port, Epoch(to + 1), flow, exact, now, trace(from, to, flow)});
      }
    }
    return beat;
  }

  void run(Duration span, bool traces = true) {
    const auto shared = std::make_shared<const Names>(names);
    for (const Instant end = now + span; now < end; now += 1s) {
      for (int host = 0; host < 4 * leaves; ++host) {
        pipeline.evidence().take(beat_of(host, traces && now.time_since_epoch() % 5s == 0s),
                                 std::to_string(host), now);
      }
      if (const auto& found = map.follow(pipeline.evidence(), shared, now);
          found.get() != &topology()) {
        fabric.model =
            std::make_shared<paths::PathModel>(found, std::vector<fabric::SubnetRoutes>());
      }
      report = pipeline.diagnose(fabric, now).report;
    }
  }

  const fabric::Topology& topology() const { return fabric.model->topology(); }

  std::vector<std::string> trunks() const {
    std::vector<std::string> all;
    for (fabric::LinkId id = 0; id < topology().links.size(); ++id) {
      if (topology().is_trunk(id)) {
        all.push_back(describe(fabric::link_subject(topology(), id)));
      }
    }
    return all;
  }

  std::vector<std::string> faults() const {
    std::vector<std::string> all;
    all.reserve(report.findings.size());
    for (const Finding& finding : report.findings) {
      all.push_back(describe(finding.subject) +
                    (finding.alternatives.empty() ? "" : " or another") +
                    (finding.unchecked ? ", unchecked" : ""));
    }
    return all;
  }
};

TEST(Traces, NameALossyUplinkHoweverItsRoutersAnswer) {
  struct Case {
    Answers answers;
    int cables;
    std::size_t trunks;
    const char* link;
  };
  for (const Case& one :
       {Case{Answers::kByIngress, 1, 6, "link 10.1.4.1 at 10.9.0.7 - 10.9.0.2 at 10.9.0.6"},
        Case{Answers::kByIngress, 2, 12, "link 10.1.0.1 at 10.9.0.7 - 10.9.0.4 at 10.9.0.6"},
        Case{Answers::kByLoopback, 1, 6, "link 10.1.4.1 at 10.8.0.1 - 10.8.1.1"}}) {
    Routed site{.cables = one.cables, .answers = one.answers};
    site.run(20s);
    EXPECT_THAT(site.trunks(), SizeIs(one.trunks));
    EXPECT_EQ(site.fabric.model->switch_count(), 5);
    site.lossy = {3};
    site.run(20s);
    EXPECT_THAT(site.faults(), ElementsAre(one.link));
    EXPECT_THAT(site.report.bad_hosts(), IsEmpty());
    site.lossy.clear();
    site.run(40s);
    EXPECT_THAT(site.faults(), IsEmpty());
  }
}

TEST(Traces, ThatAChangeOfRoutesHasTornJoinNoSpines) {
  Routed site{.torn = true};
  site.run(4s);
  site.torn = false;
  site.run(66s);
  const std::vector<std::string> trunks = site.trunks();
  EXPECT_THAT(trunks, SizeIs(6));
  site.torn = true;
  site.run(4s);
  EXPECT_EQ(site.trunks(), trunks);
}

TEST(Traces, PutAnUplinkThatWasDeadFromTheStartOnItsLeaf) {
  Routed site{.leaves = 4, .spines = 4, .dead = 5};
  site.run(60s);
  ASSERT_THAT(site.faults(), ElementsAre(testing::HasSubstr("10.1.4.1")));
  EXPECT_THAT(site.faults()[0], testing::EndsWith(" or another"));
  EXPECT_THAT(site.report.bad_hosts(), IsEmpty());
}

TEST(Traces, TakeNoAnswerFromTheWayBackForALink) {
  Routed site{.answers = Answers::kByWayBack};
  site.run(30s);
  EXPECT_THAT(site.trunks(), IsEmpty());
  site.run(50s);
  site.lossy = {3};
  site.run(30s);
  EXPECT_THAT(site.trunks(), SizeIs(3));
  EXPECT_THAT(site.faults(), ElementsAre("link 10.1.4.1 - the spines"));
}

TEST(Traces, TellSuchSpinesApartByTheirNames) {
  Routed site{.answers = Answers::kByWayBack};
  for (int link = 0; link < 6; ++link) {
    site.names.of_address[Routed::address(link, true)] = {fmt::format("spine{}", link % 2),
                                                          fmt::format("swp{}", link / 2)};
  }
  site.names.of_host_port[{"n5", "mlx5_0"}] = {"leaf1", "swp2"};
  site.names.of_trunk.insert({{"leaf1", "spine0"}, {"swp49", "swp1"}});
  site.run(20s);
  site.lossy = {3};
  site.run(20s);
  EXPECT_THAT(site.faults(), ElementsAre("link leaf1 - spine1 swp1 at 10.9.0.6"));
  EXPECT_THAT(site.trunks(), Contains("link leaf1 swp49 - spine0 swp1 at 10.9.0.4"));
}

TEST(Traces, ClaimNoPathWhereTheSourcePortIsUnknown) {
  Routed site{.exact = false};
  site.run(20s);
  site.lossy = {3};
  site.run(40s);
  EXPECT_THAT(site.trunks(), SizeIs(6));
  ASSERT_THAT(site.faults(), ElementsAre(testing::EndsWith(" or another")));
  EXPECT_THAT(site.faults()[0], testing::HasSubstr("10.1.4.1"));
  EXPECT_THAT(site.report.bad_hosts(), IsEmpty());
}

TEST(Traces, FlowsThatMoveAwayDoNotProveALinkSound) {
  Routed site;
  site.run(20s);
  site.lossy = {3};
  site.run(20s);
  const std::string link = site.faults().at(0);
  site.withdrawn = {3};
  site.run(40s, false);
  EXPECT_THAT(site.faults(), ElementsAre(link));
  site.run(40s);
  EXPECT_THAT(site.faults(), ElementsAre(link + ", unchecked"));
  EXPECT_THAT(site.report.notes, Contains(testing::HasSubstr("such as the " + link)));
  site.withdrawn = site.lossy = {};
  site.run(60s);
  EXPECT_THAT(site.faults(), IsEmpty());
}

}  // namespace
}  // namespace ibmedic::traces
