#include <fmt/format.h>
#include <gmock/gmock.h>

#include <functional>

#include "lib/diagnosis/policy/drain.hpp"
#include "lib/diagnosis/policy/slurm_drains.hpp"
#include "lib/report/fitness.hpp"

namespace ibmedic::policy {
namespace {

using testing::ElementsAre;
using testing::StartsWith;
using Change = std::function<void(Facts&)>;

Finding on_host(const char* code, Severity severity = Severity::kCritical) {
  return {.code = code,
          .severity = severity,
          .subject = {.kind = Subject::Kind::kHost, .host = "n1"},
          .summary = "Fact."};
}

Finding on_switch(std::vector<std::string> cut_off) {
  return {.code = "switch_down",
          .severity = Severity::kCritical,
          .subject = {.kind = Subject::Kind::kSwitch, .name = "leaf1"},
          .summary = "Fact.",
          .cut_off_hosts = std::move(cut_off)};
}

Change finds(const Finding& finding) {
  return [finding](Facts& facts) { facts.check.findings.push_back(finding); };
}
Change holds(const Finding& finding) {
  return [finding](Facts& facts) { facts.held->push_back(finding); };
}
Change is(NodeState state) {
  return [state](Facts& facts) { facts.state = state; };
}
Change gets(const Grant& grant) {
  return [grant](Facts& facts) { facts.grant = grant; };
}
Change silenced(const char* name, bool allow_jobs = false) {
  return [=](Facts& facts) { facts.check.silences.push_back({name, 0, 1, "work", allow_jobs}); };
}

// "VERDICT PLACE REASON" for a healthy node in service, with these changes.
std::string decision_with(const std::vector<Change>& changes) {
  Facts facts{.host = "n1",
              .reached_peers = true,
              .uses_fabric = true,
              .state = NodeState::kInService,
              .held = std::vector<Finding>()};
  for (const Change& change : changes) {
    change(facts);
  }
  facts.check.settle({});
  if (facts.held) {
    Report collectors{.findings = *facts.held, .silences = facts.check.silences};
    collectors.settle({});
    facts.held = collectors.findings;
  }
  constexpr std::array kVerdicts = {"drain", "keep", "fit"};
  constexpr std::array kPlaces = {"leave", "ask", "hold", "free"};
  const Decision decision = decide(facts);
  return fmt::format("{} {} {}", kVerdicts.at(static_cast<std::size_t>(decision.verdict)),
                     kPlaces.at(static_cast<std::size_t>(decision.place)), decision.reason);
}

TEST(DrainPolicy, Table) {
  const Change broken = finds(on_host("port_down"));
  const Change cut_off = finds(on_switch({"n1"}));
  const Change granted = gets({.by_collector = true});
  const Change drained = is(NodeState::kDrained);
  const Change no_collector = [](Facts& facts) { facts.held.reset(); };
  const Change no_peer = [](Facts& facts) { facts.reached_peers = false; };
  const Change no_fabric = [](Facts& facts) { facts.uses_fabric = facts.reached_peers = false; };
  const Change observing = [](Facts& facts) { facts.observe_only = true; };
  const Change unproved = [](Facts& facts) { facts.awaits_proof = true; };
  Finding suspect = on_host("packet_loss");
  suspect.alternatives = {Subject{}};
  Finding unmanaged = on_host("port_down");
  unmanaged.alternatives = {Subject{}};
  unmanaged.cut_off_hosts = {"n1"};

  const std::vector<std::pair<std::vector<Change>, const char*>> table = {
      // Healthy.
      {{}, "fit free"},
      {{drained}, "fit free"},
      {{finds(on_host("link_degraded", Severity::kWarning))}, "fit free"},
      // What was not seen is not healthy.
      {{drained, no_peer}, "keep leave check_incomplete: No fault was found, but no probe"},
      {{drained, no_collector}, "keep leave check_incomplete: No fault was found, but no coll"},
      {{drained, finds(on_host("check_incomplete", Severity::kWarning))}, "keep leave check_inc"},
      // A bad host is not resumed. A victim is, and one that was resumed by hand frees its place.
      {{drained, holds(on_host("packet_loss"))}, "keep leave packet_loss (not resumed"},
      {{drained, holds(on_host("packet_loss")), silenced("n1")}, "keep leave packet_loss (not res"},
      {{drained, holds(on_host("packet_loss")), silenced("n1", true)}, "fit free"},
      {{drained, holds(on_switch({"n1"}))}, "fit free"},
      {{drained, holds(suspect)}, "fit free"},
      {{holds(on_host("packet_loss"))}, "keep free"},
      // Nor is one that was drained twice, until it is proved or an operator resumes it.
      {{drained, unproved}, "keep leave check_incomplete: [drained twice in a day"},
      {{unproved}, "fit free"},
      // The cap.
      {{broken}, "drain ask port_down: Fact."},
      {{broken, granted}, "drain hold port_down: Fact."},
      {{cut_off, granted}, "drain hold switch_down: Fact."},
      {{broken, gets({true, "the cap"})}, "keep free port_down (not drained: the cap)"},
      {{broken, drained}, "drain hold port_down: Fact."},
      {{broken, is(NodeState::kOutOfService)}, "drain free port_down: Fact."},
      {{broken, is(NodeState::kUnknown), gets({true, "the cap"})}, "keep leave"},
      // With no grant.
      {{broken, gets({})}, "drain leave port_down: [no collector] Fact."},
      {{broken, is(NodeState::kUnknown), gets({})}, "drain leave port_down: Fact."},
      {{broken, gets({false, "the cap"})}, "keep free port_down (not drained: the cap)"},
      {{cut_off, gets({})}, "keep free switch_down (not drained: no collector"},
      {{cut_off, broken, gets({})}, "drain leave port_down"},
      // Not its fault.
      {{finds(suspect)}, "keep free packet_loss (not drained: the fault may be elsewhere)"},
      {{drained, finds(on_switch({"n2"}))}, "keep leave switch_down (not drained: the fault may"},
      {{broken, observing}, "keep free port_down (not drained: observe_only)"},
      {{broken, observing, silenced("n1")}, "keep free port_down (not drained: observe_only)"},
      // Silences.
      {{broken, silenced("n1")}, "drain free port_down: [silenced: work] Fact."},
      {{broken, silenced("n1"), no_collector}, "drain free port_down: [silenced: work]"},
      {{cut_off, silenced("leaf1")}, "drain free switch_down: [silenced: work]"},
      {{cut_off, silenced("n1")}, "drain free switch_down: [silenced: work]"},
      {{broken, holds(on_switch({"n1"})), silenced("leaf1")}, "drain free port_down: [silenced"},
      {{broken, silenced("n2")}, "drain ask"},
      {{broken, silenced("n1", true)}, "keep free port_down (not drained: a silence allows jobs)"},
      {{broken, holds(on_switch({"n1"})), silenced("leaf1", true)}, "keep free"},
      // Nodes that were built without a fabric.
      {{no_fabric, finds(on_host("no_rdma_device"))}, "fit free"},
      {{no_fabric, broken, no_collector}, "fit free"},
      {{no_fabric, finds(unmanaged)}, "keep free port_down (not drained: no port was ever in use)"},
      {{no_fabric, finds(on_host("qp_create_failed"))}, "keep free qp_create_failed"},
      {{finds(on_host("no_rdma_device")), no_peer}, "drain ask no_rdma_device"},
  };
  for (const auto& row : table) {
    EXPECT_THAT(decision_with(row.first), StartsWith(row.second)) << "row " << &row - table.data();
  }
}

TEST(DrainPolicy, TheCapIsTheLargerOfItsTwoLimits) {
  EXPECT_EQ(Cap(10, 10).refusal(9, 20), "");
  EXPECT_EQ(Cap(10, 10).refusal(10, 20), "the cap of 10 hosts");
  EXPECT_EQ(Cap(10, 10).refusal(10, 200), "");
}

TEST(DrainPolicy, OnlyASilenceThatAllowsJobsKeepsAHostOffTheListToAvoid) {
  Report report{.findings = {on_host("port_down"), on_switch({"n2", "n3"})},
                .silences = {{.name = "n1"}, {.name = "n3", .allow_jobs = true}}};
  report.settle({});
  EXPECT_THAT(hosts_to_avoid(report), ElementsAre("n1", "n2"));
}

TEST(SlurmDrains, CountsOursAheadOfThisNode) {
  const std::string nodes =
      "a|2026-01-01T10:00:05|ibmedic: port_down: x\n"
      "a|2026-01-01T10:00:05|ibmedic: port_down: x\n"
      "b|2026-01-01T10:00:05|NHC: check_ibmedic: port_down: x\n"
      "c|2026-01-01T10:00:01|ibmedic: link_down: x\n"
      "d|2026-01-01T10:00:00|new disk; was ibmedic: x\n"
      "e|2026-01-01T10:00:00|ibmedic: port_down: [silenced: work] x\n"
      "f|Unknown|none\n";
  EXPECT_EQ(count_slurm_drains(nodes, "f").nodes, 6);
  for (const auto& [host, ahead] : {std::pair("f", 3), {"c", 0}, {"a", 1}, {"b", 2}}) {
    EXPECT_EQ(count_slurm_drains(nodes, host).ahead, ahead) << host;
  }
}

}  // namespace
}  // namespace ibmedic::policy
