#include "lib/diagnosis/localise/window_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/localise/findings.hpp"
#include "lib/diagnosis/paths/coverage.hpp"
#include "lib/diagnosis/paths/part.hpp"

namespace ibmedic::localise {
namespace {

// Loss that is too great for chance, where no part explains it well, must not pass for health.
void add_unplaced_loss(std::span<const PairCount> tallies, paths::Endpoints endpoints,
                       const Localisation& loss, std::vector<Finding>& findings) {
  std::set<std::size_t> doubtful;
  for (const Fault& fault : loss.suspected) {
    std::ranges::set_intersection(fault.explains, loss.unexplained,
                                  std::inserter(doubtful, doubtful.end()));
  }
  PairCount sum;
  std::set<std::string> hosts;
  for (const std::size_t index : doubtful) {
    sum.sent += tallies[index].sent;
    sum.lost += tallies[index].lost;
    hosts.insert(paths::host_label(endpoints[tallies[index].src].end));
    hosts.insert(paths::host_label(endpoints[tallies[index].dst].end));
  }
  if (sum.lost < kOffline.fewest_lost) {
    return;
  }
  findings.push_back(
      {.code = "packet_loss",
       .severity = Severity::kWarning,
       .summary = fmt::format("{} of {} were lost between {}, in a pattern that fits no one part.",
                              sum.lost, count_of(sum.sent, "probe"),
                              name_hosts({hosts.begin(), hosts.end()})),
       .action = "Check that the topology and routes are those of the time of the probes."});
}

// One window's errors may be too few for the fabric's own checks, which know nothing of the probes.
void add_erring_cables(const Localisation& loss, std::vector<Finding>& from_fabric) {
  for (const Fault& cable : loss.erring) {
    const auto is_known = [&](const Finding& own) {
      return own.code != "link_degraded" && own.severity > Severity::kInfo &&
             paths::same_subject(own.subject, cable.subject);
    };
    if (std::ranges::none_of(from_fabric, is_known)) {
      from_fabric.push_back(
          {.code = "link_errors",
           .severity = Severity::kWarning,
           .subject = cable.subject,
           .summary = fmt::format("The link's error counters grew by {}, and {} were lost on "
                                  "routes that may cross it.",
                                  cable.errors, count_of(cable.lost, "probe")),
           .action = "Clean and reseat both ends of the cable; replace it if the errors go on."});
    }
  }
}

void note_gaps(const paths::PathModel& model, paths::Endpoints endpoints,
               std::span<const PairCount> tallies, bool by_tables, Report& report) {
  std::vector<paths::Pair> pairs;
  std::vector<bool> probed(endpoints.size());
  for (const PairCount& tally : tallies) {
    if (tally.sent > 0) {
      pairs.push_back({.src = tally.src, .dst = tally.dst});
      probed[tally.src] = probed[tally.dst] = true;
    }
  }
  std::vector<std::string> unprobed;
  std::vector<std::string> strangers;
  for (paths::EndpointId id = 0; id < endpoints.size(); ++id) {
    if (!probed[id] || !endpoints[id].place) {
      (probed[id] ? strangers : unprobed).push_back(paths::host_label(endpoints[id].end));
    }
  }
  const fabric::Topology& topology = model.topology();
  const std::vector<bool> crossed = paths::crossed_arcs(model, endpoints, pairs, by_tables);
  std::size_t trunks = 0;
  for (paths::ArcId arc = 0; arc < crossed.size(); arc += 2) {
    trunks += topology.is_trunk(paths::link_of(arc)) && !crossed[arc] && !crossed[arc + 1] ? 1 : 0;
  }
  if (!unprobed.empty()) {
    report.notes.push_back(fmt::format(
        "Not probed: {}, of {}.", count_of(unprobed.size(), "host port"), name_hosts(unprobed)));
  }
  if (trunks > 0) {
    report.notes.push_back(fmt::format("No probe crossed {}.", count_of(trunks, "trunk cable")));
  }
  if (!strangers.empty()) {
    report.notes.push_back(
        fmt::format("Not in the topology, so judged with no route: {}.", name_hosts(strangers)));
  }
}

}  // namespace

Report report_window(const paths::PathModel& model, paths::Endpoints endpoints,
                     std::span<const PairCount> tallies, const fabric::ErrorGrowth& errors,
                     std::vector<Finding> from_fabric) {
  const Localisation loss = find_loss(model, endpoints, tallies, kOffline, errors);
  std::vector<Finding> from_probes;
  from_probes.reserve(loss.faults.size());
  for (const Fault& fault : loss.faults) {
    from_probes.push_back(to_finding(fault));
  }
  for (const Fault& fault : find_delay(model, endpoints, tallies, kOffline).faults) {
    from_probes.push_back(to_finding(fault));
  }
  add_unplaced_loss(tallies, endpoints, loss, from_probes);
  add_erring_cables(loss, from_fabric);

  Report report{
      .has_evidence = std::ranges::any_of(tallies, [](const PairCount& t) { return t.sent > 0; }),
      .findings = merge_findings(std::move(from_probes), std::move(from_fabric))};
  if (!report.has_evidence) {
    report.notes.emplace_back("Loss and delay were not tested: there are no probe results.");
    return report;
  }
  if (!loss.by_tables && !loss.faults.empty() && model.topology().physical) {
    report.notes.emplace_back(
        model.has_tables()
            ? "The losses do not fit the forwarding tables, as under adaptive routing, so probes "
              "were taken to use any shortest path."
            : "With no forwarding tables, probes were taken to use any shortest path.");
  }
  if (loss.cut_short) {
    report.notes.push_back(fmt::format(
        "The search stopped at {} faults, so there may be more; {} with loss left unexplained.",
        kMostFaults, count_of(loss.unexplained.size(), "tally", "tallies")));
  }
  note_gaps(model, endpoints, tallies, loss.by_tables, report);
  return report;
}

}  // namespace ibmedic::localise
