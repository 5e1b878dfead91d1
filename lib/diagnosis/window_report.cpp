#include "lib/diagnosis/window_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <set>
#include <utility>

#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/correlate/correlate.hpp"
#include "lib/diagnosis/detect/loss/symptoms.hpp"
#include "lib/diagnosis/paths/coverage.hpp"
#include "lib/diagnosis/paths/part.hpp"
#include "lib/diagnosis/sweep/congestion.hpp"
#include "lib/report/words.hpp"

namespace ibmedic::localise {
namespace {

// Loss that is too great for chance, where no part explains it well, must not pass for health.
void add_unplaced_loss(std::span<const PairCount> tallies, paths::Endpoints endpoints,
                       const Localisation& loss, std::vector<Symptom>& symptoms) {
  constexpr std::uint64_t kFewest = 8;
  std::set<std::size_t> doubtful;
  for (const localise::Fault& fault : loss.suspected) {
    if (fault.lost >= kFewest && fault.rate >= 2 * loss.background) {
      std::ranges::set_intersection(fault.explains, loss.unexplained,
                                    std::inserter(doubtful, doubtful.end()));
    }
  }
  LossFigures sum{.place = LossFigures::Place::kUnknown, .pairs = doubtful.size()};
  std::set<std::string> hosts;
  for (const std::size_t index : doubtful) {
    sum.crossed += tallies[index].sent;
    sum.lost += tallies[index].lost;
    hosts.insert(paths::host_label(endpoints[tallies[index].src].end));
    hosts.insert(paths::host_label(endpoints[tallies[index].dst].end));
  }
  if (sum.lost >= kFewest) {
    sum.rate = static_cast<double>(sum.lost) / static_cast<double>(sum.crossed);
    sum.hosts.assign(hosts.begin(), hosts.end());
    symptoms.push_back({Kind::kLoss, Source::kPings, Severity::kWarning, {}, {}, std::move(sum)});
  }
}

// The round trips of the tallies that a fault explains, beside the quickest of all.
diagnosis::Circumstances circumstances_of(const localise::Fault& fault,
                                          std::span<const PairCount> tallies, double usual_us) {
  diagnosis::Circumstances known;
  for (const std::size_t index : fault.explains) {
    if (const auto time = tallies[index].min_rtt_us; time > 0) {
      known.add(tallies[index].lost, *time, diagnosis::delay_limit_us(usual_us, false));
    }
  }
  return known;
}

// One window's errors may be too few for the fabric's own checks, which know nothing of the probes.
void add_erring_cables(const Localisation& loss, std::vector<Finding>& from_fabric) {
  for (const localise::Fault& cable : loss.erring) {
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
  double usual_us = INFINITY;
  for (const PairCount& tally : tallies) {
    usual_us = tally.min_rtt_us > 0 ? std::min(usual_us, *tally.min_rtt_us) : usual_us;
  }
  std::vector<Symptom> symptoms;
  symptoms.reserve(loss.faults.size());
  for (const localise::Fault& fault : loss.faults) {
    symptoms.push_back(diagnosis::loss_symptom(fault, circumstances_of(fault, tallies, usual_us),
                                               diagnosis::Doubt::kOfFile));
  }
  for (const localise::Fault& fault : find_delay(model, endpoints, tallies, kOffline).faults) {
    symptoms.push_back(diagnosis::delay_symptom(fault));
  }
  add_unplaced_loss(tallies, endpoints, loss, symptoms);
  add_erring_cables(loss, from_fabric);
  std::ranges::move(diagnosis::congestion_symptoms(model, errors), std::back_inserter(symptoms));
  for (Finding& finding : from_fabric) {
    symptoms.push_back(reported(std::move(finding), Source::kSweep));
  }

  Report report{.has_evidence =
                    std::ranges::any_of(tallies, [](const PairCount& t) { return t.sent > 0; })};
  for (const ibmedic::Fault& fault : diagnosis::correlate(std::move(symptoms), {})) {
    report.findings.push_back(to_finding(fault));
  }
  if (!report.has_evidence) {
    report.notes.emplace_back("Loss and delay were not tested: there are no probe results.");
    return report;
  }
  if (!loss.by_tables && !loss.faults.empty() && model.topology().cabled) {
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
