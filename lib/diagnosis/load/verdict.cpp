#include "lib/diagnosis/load/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/cabling/differences.hpp"
#include "lib/diagnosis/load/rates.hpp"
#include "lib/diagnosis/sweep/snapshots.hpp"
#include "lib/report/catalogue.hpp"
#include "lib/report/symptom.hpp"

namespace ibmedic::load {
namespace {

using paths::ArcId;
using paths::Part;

bool is_among(const Finding& finding, std::initializer_list<std::string_view> codes) {
  return std::ranges::count(codes, finding.code) > 0;
}

bool is_of_cabling(const Finding& finding) {
  return is_among(finding, {"cable_miswired", "cable_missing", "cable_unplanned", "rail_swapped",
                            "rail_missing", "uplinks_uneven", "cable_between_leaves"});
}

// Planned work is no excuse here.
void add(Finding finding, std::vector<Finding>& findings) {
  finding.severity = std::exchange(finding.silenced, std::nullopt).value_or(finding.severity);
  const CatalogueEntry* entry = find_code(finding.code);
  finding.action = finding.action.empty() && entry != nullptr ? entry->remedy : finding.action;
  const bool has_part = finding.subject.kind != Subject::Kind::kFabric;
  const auto same = std::ranges::find_if(findings, [&](const Finding& other) {
    return has_part && other.code == finding.code &&
           part_id(other.subject) == part_id(finding.subject);
  });
  if (same == findings.end()) {
    findings.push_back(std::move(finding));
  } else {
    same->severity = std::max(same->severity, finding.severity);
  }
}

// What the counters of switches and hosts have gained under the load.
std::vector<Finding> find_growth(const Run& run) {
  std::vector<Finding> findings = run.of_counters;
  for (const auto& [name, before, after] : run.readings) {
    const bool comparable = before && after && before->swept && after->swept && before != after;
    for (Finding& finding :
         comparable ? fabric::fabric_findings(*after, before.get()) : std::vector<Finding>()) {
      if (is_among(finding, {"link_errors", "bit_errors", "link_flapping", "optics_failing"})) {
        finding.fabric = name;
        findings.push_back(std::move(finding));
      }
    }
  }
  return findings;
}

// How much the flows have put on each trunk by the routes, and by the trunk's own counters.
class Traffic {
 public:
  explicit Traffic(const Run& run) : run_(run), routed_(run.site.model->arc_count()) {
    for (const Flow& flow : run.flows) {
      std::vector<paths::Exit> path;
      run.site.trace(flow.pair, path);
      std::ranges::for_each(
          path, [&](const paths::Exit& exit) { routed_[exit.arc] += flow.figure(kBytes); });
      of_one_flow_ += flow.figure(kBytes) / static_cast<double>(run.flows.size());
    }
  }

  [[nodiscard]] double routed(ArcId arc) const { return routed_[arc]; }

  [[nodiscard]] std::optional<double> counted(ArcId arc) const {
    const fabric::Topology& topology = run_.site.model->topology();
    const fabric::PortKey key =
        key_of(topology, topology.links[paths::link_of(arc)].ends.at(arc % 2));
    for (const auto& [name, before, after] : run_.readings) {
      if (before && after && before != after && before->counters.contains(key) &&
          after->counters.contains(key) && before->counters.at(key).sent_bytes > 0 &&
          after->counters.at(key).sent_bytes > 0) {
        return static_cast<double>(after->counters.at(key).sent_bytes) -
               static_cast<double>(before->counters.at(key).sent_bytes);
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] bool is_loaded(ArcId arc) const {
    const std::optional<double> bytes = counted(arc);
    return bytes ? of_one_flow_ > 0 && *bytes >= of_one_flow_ / 2 : routed_[arc] > 0;
  }

 private:
  const Run& run_;
  std::vector<double> routed_;
  double of_one_flow_ = 0;
};

// By port: 1 where it has sent, and 2 where it has received.
std::vector<unsigned> find_loaded_ports(const Run& run) {
  std::vector<unsigned> ways(run.site.ports.size());
  for (const Flow& flow : run.flows) {
    if (flow.outcome.result != Result::kSkipped) {
      ways[flow.pair.src] |= 1U;
      ways[flow.pair.dst] |= 2U;
    }
  }
  return ways;
}

LoadCoverage measure(const Run& run, const Traffic& traffic, const Target* target) {
  LoadCoverage coverage = run.coverage;
  const std::vector<unsigned> ways = find_loaded_ports(run);
  for (paths::EndpointId id = 0; id < ways.size(); ++id) {
    const bool counts = target == nullptr ? !run.site.ports[id].auxiliary
                                          : target->has({Part::Kind::kOwnCable, id});
    coverage.ports += counts ? 1 : 0;
    coverage.ports_loaded += counts && ways[id] == 3 ? 1 : 0;
  }
  const fabric::Topology& topology = run.site.model->topology();
  for (fabric::LinkId id = 0; id < topology.links.size(); ++id) {
    const bool counts =
        topology.is_trunk(id) && (target == nullptr || target->has({Part::Kind::kTrunk, id}));
    coverage.trunks += counts ? 1 : 0;
    coverage.trunks_loaded +=
        counts && traffic.is_loaded(paths::arc_of(id, 0)) && traffic.is_loaded(paths::arc_of(id, 1))
            ? 1
            : 0;
  }
  std::vector<double> rates;
  for (const Flow& flow : run.flows) {
    if (flow.outcome.result == Result::kOk) {
      rates.push_back(flow.figure(kGbps));
    }
  }
  std::ranges::sort(rates);
  coverage.median_gbps = rates.empty() ? 0 : rates[rates.size() / 2];
  return coverage;
}

Report begin_report(const Run& run, const Rates& rates, const LoadCoverage& load) {
  Report report{.has_evidence = true, .scope = "no load", .notes = run.notes, .load = load};
  if (load.rounds > 0) {
    report.scope = fmt::format(
        "{} of {}{} loaded both ways, in {} over {}; a transfer ran at {:.3g} Gb/s",
        load.ports_loaded, count_of(load.ports, "port"),
        load.trunks == 0
            ? ""
            : fmt::format(" and {} of {}", load.trunks_loaded, count_of(load.trunks, "trunk")),
        count_of(load.rounds, "round"), format_duration(load.seconds * 1s), load.median_gbps);
  }
  const auto skipped = std::ranges::find(run.flows, Result::kSkipped,
                                         [](const Flow& flow) { return flow.outcome.result; });
  if (skipped != run.flows.end()) {
    report.notes.push_back(fmt::format("Some transfers did not run, as from {}: {}.",
                                       describe(run.site.endpoints[skipped->pair.src].end),
                                       skipped->outcome.detail));
  }
  if (load.median_gbps > 0 && !rates.is_held_to_links) {
    report.notes.emplace_back(
        "Rates were held only to each other: below 25 Gb/s, a link's own rate is no measure.");
  }
  return report;
}

void note_uncovered(const Run& run, const Traffic& traffic, const Rates& rates, Report& report) {
  const fabric::Topology& topology = run.site.model->topology();
  const std::vector<unsigned> ways = find_loaded_ports(run);
  std::set<std::string> unloaded;
  std::set<fabric::PortRef> with_agent;
  for (paths::EndpointId id = 0; id < ways.size(); ++id) {
    with_agent.insert(run.site.endpoints[id].place.value_or(fabric::PortRef()));
    unloaded.insert(run.site.ports[id].usable && ways[id] != 3 ? run.site.ports[id].peer.host : "");
  }
  std::set<std::string> without_agent;
  for (const fabric::PortRef port : topology.host_ports()) {
    const fabric::Node& node = topology.nodes[port.node];
    without_agent.insert(with_agent.contains(port) ? ""
                         : node.host.empty()       ? node.name
                                                   : node.host);
  }
  for (auto [hosts, text] :
       {std::pair(unloaded, "Not loaded, for want of a partner: ports of {}."),
        {without_agent, "Not loaded, as no agent works on them: ports of {}."}}) {
    if (hosts.erase(""); !hosts.empty()) {
      report.notes.push_back(
          fmt::format(fmt::runtime(text), name_hosts({hosts.begin(), hosts.end()})));
    }
  }
  std::vector<fabric::LinkId> trunks;
  for (fabric::LinkId id = 0; id < topology.links.size(); ++id) {
    if (topology.is_trunk(id) &&
        !(traffic.is_loaded(paths::arc_of(id, 0)) && traffic.is_loaded(paths::arc_of(id, 1)))) {
      trunks.push_back(id);
    }
  }
  if (!trunks.empty()) {
    report.notes.push_back(fmt::format(
        "Not known to have been loaded both ways: {}, such as the {}.",
        count_of(trunks.size(), "trunk"),
        describe(paths::subject_of(*run.site.model, {}, {Part::Kind::kTrunk, trunks[0]}))));
  }
  if (rates.slow_for_no_part > 0) {
    report.notes.push_back(
        fmt::format("Slow with no part to blame, as where routes that are not known meet: {}.",
                    count_of(rates.slow_for_no_part, "transfer")));
  }
}

Finding incomplete(Subject subject, std::string summary, std::string action) {
  return {.code = "check_incomplete",
          .severity = Severity::kWarning,
          .subject = std::move(subject),
          .summary = std::move(summary),
          .action = std::move(action)};
}

void conclude(Report& report) {
  report.passed = std::ranges::all_of(
      report.findings, [](const Finding& one) { return one.severity == Severity::kInfo; });
}

// Why the load has not proved a cable; no value where it has.
std::optional<Finding> doubt_cable(const Run& run, const Traffic& traffic, const Rates& rates,
                                   const Part& cable) {
  const Subject subject = paths::subject_of(*run.site.model, run.site.endpoints, cable);
  for (const unsigned direction : {0U, 1U}) {
    const ArcId arc = paths::arc_of(cable.id, direction);
    const bool is_trunk = cable.kind == Part::Kind::kTrunk;
    if (is_trunk && traffic.routed(arc) == 0) {
      return incomplete(
          subject, "No known route between idle ports crosses it both ways, so it was not loaded.",
          "Have the subnet manager route over it, and free some hosts on each side or add --busy.");
    }
    if (const auto bytes = is_trunk ? traffic.counted(arc) : std::nullopt;
        bytes && *bytes < traffic.routed(arc) / 2) {
      return incomplete(subject,
                        fmt::format("Its counters show only {} of the load that the routes put on "
                                    "it, as under adaptive routing.",
                                    format_percent(std::max(*bytes, 0.0) / traffic.routed(arc))),
                        "Run `ibmedic accept`, which loads all of its neighbours too.");
    }
    if (std::ranges::none_of(rates.sound, [&](const Way& way) {
          return way.part == cable && way.direction == direction;
        })) {
      return incomplete(subject, "No transfer has crossed it well in both directions.",
                        "See that it has an idle partner, or add --busy.");
    }
  }
  return std::nullopt;
}

// A loss that is too faint for any one flow shows in all of them together.
std::optional<Finding> find_faint_loss(const Run& run, const Target& target) {
  std::array<double, 2> pings{};
  std::array<double, 2> lost{};
  for (const Flow& flow : run.flows) {
    const std::size_t crosses =
        std::ranges::any_of(ways_of(run.site, flow.pair),
                            [&](const Way& way) { return target.has(way.part); })
            ? 1
            : 0;
    pings.at(crosses) += flow.figure(kPings);
    lost.at(crosses) += flow.figure(kLostPings);
  }
  const double rate = lost[1] / std::max(pings[1], 1.0);
  if (lost[1] < 8 || rate < std::max(5e-4, 4 * lost[0] / std::max(pings[0], 1.0))) {
    return std::nullopt;
  }
  return Finding{
      .code = "packet_loss",
      .severity = Severity::kWarning,
      .subject = target.subject,
      .summary = fmt::format("Under load, {} of round trips across it are lost: {} of {} pings.",
                             format_percent(rate), lost[1], pings[1]),
      .loss_rate = rate};
}

}  // namespace

Report judge_acceptance(const Run& run, const fabric::Comparison* comparison) {
  const Traffic traffic(run);
  const Rates rates = judge_rates(run.site, run.flows);
  Report report = begin_report(run, rates, measure(run, traffic, nullptr));
  for (const Blame& blame : rates.blames) {
    add(blame.finding, report.findings);
  }
  std::ranges::for_each(find_growth(run), [&](const Finding& one) { add(one, report.findings); });
  for (const Finding& finding : run.known) {
    // The load itself may have been congestion.
    if (finding.code != "congestion" && (comparison == nullptr || !is_of_cabling(finding))) {
      add(finding, report.findings);
    }
  }
  if (comparison != nullptr) {
    report.cabling = comparison->cabling;
    std::ranges::for_each(cabling_findings(*comparison),
                          [&](const Finding& one) { add(one, report.findings); });
    std::ranges::move(cabling_notes(*comparison), std::back_inserter(report.notes));
  }
  for (Finding& finding : report.findings) {
    finding.severity = is_among(finding, {"cable_miswired", "cable_missing"}) ? Severity::kCritical
                                                                              : finding.severity;
  }
  if (run.coverage.seconds > 0) {
    note_uncovered(run, traffic, rates, report);
  }
  if (run.coverage.seconds > 0 && report.load && report.load->ports_loaded == 0) {
    report.findings.push_back(incomplete(
        {}, "No port was loaded.", "Start the agents, wait for the jobs to end, or add --busy."));
  } else if (run.site.ports.empty() && run.site.model->topology().links.empty()) {
    report.findings.push_back(incomplete({}, "No port and no cable was seen.",
                                         "Start the agents, or give the collector a topology."));
  }
  conclude(report);
  return report;
}

Report judge_repair(const Run& run, const Target& target) {
  const Traffic traffic(run);
  const Rates rates = judge_rates(run.site, run.flows);
  Report report = begin_report(run, rates, measure(run, traffic, &target));
  const auto is_target = [&](const Part& part) { return target.has(part); };
  const bool has_others = std::ranges::any_of(run.flows, [&](const Flow& flow) {
    return std::ranges::none_of(ways_of(run.site, flow.pair), is_target, &Way::part);
  });
  for (const auto& [finding, parts] : rates.blames) {
    // A fleet that is slow as a whole is not this part's fault.
    if (parts.empty()
            ? !has_others
            : std::ranges::any_of(parts, is_target) || target.covers(run.site, finding.subject)) {
      add(finding, report.findings);
    } else {
      report.notes.push_back(
          fmt::format("Also seen, on {}: {}", describe(finding.subject), finding.summary));
    }
  }
  std::vector<Finding> others = find_growth(run);
  // The collector's other findings are of the past, which the load has been sent to put behind it.
  std::ranges::copy_if(run.known, std::back_inserter(others), [](const Finding& one) {
    return !one.clearing && is_among(one, {"link_degraded", "port_down", "ports_missing",
                                           "pcie_degraded", "cable_miswired", "rail_swapped"});
  });
  for (const Finding& finding : others) {
    if (target.covers(run.site, finding.subject)) {
      add(finding, report.findings);
    }
  }
  for (const Subject& cable : target.out_of_reach) {
    add(incomplete(cable, "No agent works on its host's port, so it was not loaded.",
                   "Start the agent there."),
        report.findings);
  }
  if (report.findings.empty() &&
      std::ranges::all_of(rates.blames, [](const Blame& one) { return one.parts.empty(); })) {
    if (const std::optional<Finding> loss = find_faint_loss(run, target)) {
      add(*loss, report.findings);
    }
  }
  const bool has_failed = std::ranges::any_of(
      report.findings, [](const Finding& one) { return one.severity != Severity::kInfo; });
  for (const Part& cable : target.cables) {
    if (const std::optional<Finding> doubt =
            has_failed ? std::nullopt : doubt_cable(run, traffic, rates, cable)) {
      add(*doubt, report.findings);
    }
  }
  if (std::ranges::any_of(target.cables, [&](const Part& cable) {
        return cable.kind == Part::Kind::kTrunk && !traffic.counted(paths::arc_of(cable.id, 0));
      })) {
    report.notes.emplace_back(
        "The switches' counters were not read, so only the routes say that the load crossed it.");
  }
  report.scope = describe(target.subject) + ": " + report.scope;
  conclude(report);
  return report;
}

}  // namespace ibmedic::load
