#include "lib/diagnosis/cluster/diagnoser.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collector_rules.hpp"
#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/cluster/fold.hpp"
#include "lib/diagnosis/cluster/port_context.hpp"
#include "lib/diagnosis/localise/findings.hpp"

namespace ibmedic::cluster {
namespace {

// Two clean batches, with their time on the way.
constexpr Duration kRecent = 28s;

// A switch that sees a host's link down says what the host, or its silence, has said already.
void absorb_host_links(std::vector<Finding>& own, std::vector<Finding>& from_fabric) {
  std::erase_if(from_fabric, [&](const Finding& link) {
    const std::string host = link.subject.own_host();
    if (link.code != "link_down" || host.empty()) {
      return false;
    }
    const auto cause = std::ranges::find_if(own, [&](const Finding& finding) {
      const bool whole_host =
          finding.code == "host_unreachable" || finding.code == "no_rdma_device";
      return finding.subject.host == host && !finding.clearing &&
             (whole_host ||
              (finding.code == "port_down" && finding.subject == on_host(link.subject)));
    });
    if (cause != own.end()) {
      cause->evidence.push_back(link.summary);
    }
    return cause != own.end();
  });
}

bool has_uncrossed_router(const Membership& membership) {
  const PortAddress* first = nullptr;
  return std::ranges::any_of(membership.groups(), [&](const Group& group) {
    const PortAddress& address = group.members.front().peer.address;
    first = first == nullptr && address.lid != 0 ? &address : first;
    return first != nullptr && !has_route(*first, address);
  });
}

}  // namespace

Diagnoser::Diagnoser(Settings settings, Reach reach, Instant now)
    : settings_(std::move(settings)),
      started_(now),
      reach_(std::move(reach)),
      tracker_(settings_.clear_after) {}

void Diagnoser::restore(const std::map<std::string, SavedHost>& hosts, const Reach::Joins& joins,
                        Instant now) {
  for (const auto& [name, host] : hosts) {
    evidence_.restore(host, now);
  }
  for (const auto& [key, group] : joins) {
    reach_.join(key, group);
  }
}

bool Diagnoser::forget_host(const std::string& host) {
  tracker_.forget_host(host);
  return evidence_.forget(host);
}

bool Diagnoser::update_membership(const FabricState& fabric, Instant now) {
  for (const std::string& host : evidence_.take_renamed()) {
    forget_host(host);
  }
  bool changed = planner_.advance(now) || evidence_.version() != membership_version_ ||
                 &membership_.model() != fabric.model.get();
  for (const auto& [from, to] : evidence_.take_reached()) {
    const MemberRef* one = membership_.find(from);
    const MemberRef* other = membership_.find(to);
    if (one != nullptr && other != nullptr) {
      changed |=
          reach_.join(membership_.member(*one).reach_key, membership_.member(*other).reach_key);
    }
  }
  if (changed) {
    membership_ = Membership(evidence_, fabric.model, reach_, settings_.routed, planner_);
    overviews_.assign(membership_.groups().size(), {});
    membership_version_ = evidence_.version();
  }
  return changed;
}

void Diagnoser::look_over(const Scene& scene, Verdicts& verdicts) {
  for (std::size_t index = 0; index < overviews_.size(); ++index) {
    if (const Group& group = membership_.groups()[index]; overviews_[index].is_due(scene.now)) {
      const auto samples = collect_samples(membership_, group, scene.now - kRecent, kLatencyWindow);
      overviews_[index].renew(group, samples, scene.now);
      judge_latency(scene, group, samples, verdicts);
    }
  }
}

// An extra pair is kept until it has reported, though a large group's windows are not all judged in
// each round.
bool Diagnoser::follow_orders(Orders orders, Instant now) {
  constexpr Duration kKept = 15s;
  for (const auto& pair : orders.extra_pairs) {
    ordered_[pair] = now;
  }
  std::erase_if(ordered_, [&](const auto& entry) { return now - entry.second > kKept; });
  for (const auto& [pair, when] : ordered_) {
    orders.extra_pairs.insert(pair);
  }
  return std::exchange(orders_, orders) != orders;
}

Diagnosis Diagnoser::diagnose(const FabricState& fabric, Instant now) {
  evidence_.expire(now);
  const bool new_membership = update_membership(fabric, now);
  const Scene scene{evidence_,
                    membership_,
                    fabric.errors,
                    now,
                    fabric.routes_changed_at,
                    overviews_,
                    orders_,
                    tracker_.held(),
                    settings_.expected_hosts,
                    started_};

  Verdicts delays;
  look_over(scene, delays);
  Verdicts verdicts;
  judge_loss(scene, verdicts);
  Diagnosis diagnosis;
  diagnosis.probes_fail = std::ranges::any_of(
      verdicts.sightings, [&](const Sighting& one) { return now - one.last_seen <= one.quiet; });
  for (Rule* rule : kRules) {
    rule(scene, verdicts);
  }
  comparison_.judge(scene, new_membership, verdicts);
  std::ranges::move(delays.sightings, std::back_inserter(verdicts.sightings));
  for (Sighting& sighting : verdicts.sightings) {
    add_port_context(scene, sighting);
  }

  for (const Sighting& over :
       tracker_.update(std::move(verdicts.sightings), fabric.findings, now)) {
    evidence_.pardon(over.pairs, over.last_seen);
  }
  if (follow_orders(std::move(verdicts.orders), now) || new_membership) {
    assignments_ = std::make_shared<Assignments>(membership_, orders_);
  }
  diagnosis.assignments = assignments_;
  diagnosis.expected_ports = census_.follow(evidence_, now);

  std::vector<Finding> own = tracker_.findings();
  std::vector<Finding> from_fabric = fabric.findings;
  std::erase_if(from_fabric, [&](const Finding& one) {
    return one.code == "link_down" && one.cut_off_hosts.empty() &&
           tracker_.is_coming_back(one.subject.own_host(), now);
  });
  absorb_host_links(own, from_fabric);
  fold_remarks(own);
  fold_flaps(membership_, own);
  pool_cable_findings(own, from_fabric);
  const auto others = std::ranges::partition(
      own, [](const Finding& one) { return one.loss_rate || one.code == "switch_down"; });
  Report& report = diagnosis.report;
  report.findings = localise::merge_findings({own.begin(), others.begin()}, std::move(from_fabric));
  report.findings.insert(report.findings.end(), others.begin(), others.end());
  describe_coverage(report, now);
  if (verdicts.cut_short) {
    report.notes.push_back(fmt::format("The search for faults stopped at {}; there may be more.",
                                       localise::kMostFaults));
  }
  report.settle(settings_.severity);
  return diagnosis;
}

void Diagnoser::describe_coverage(Report& report, Instant now) const {
  Coverage& coverage = report.coverage.emplace();
  for (const Overview& overview : overviews_) {
    coverage.pairs += overview.pair_count();
    coverage.ports_probed += overview.source_count();
  }
  report.has_evidence = coverage.pairs > 0;
  std::vector<std::string> departed;
  for (const auto& [host, record] : evidence_.hosts()) {
    coverage.reporting += record.reporting(now);
    coverage.hosts += !settings_.expected_hosts.contains(host);
    if (record.departed) {
      departed.push_back(host);
    } else {
      coverage.ports += std::ranges::count_if(record.status->ports, &PortStatus::in_use);
    }
  }
  coverage.hosts += settings_.expected_hosts.size();
  report.scope =
      coverage.hosts == 0
          ? "no agent has reported yet"
          : fmt::format("{} of {} reporting, {} of {} probed, over {}", coverage.reporting,
                        count_of(coverage.hosts, "host"), coverage.ports_probed,
                        count_of(coverage.ports, "port"), count_of(coverage.pairs, "pair"));

  std::vector<std::string> alone;
  std::size_t blind_trunks = 0;
  for (const Group& group : membership_.groups()) {
    blind_trunks += group.blind_trunks;
    for (const Member& member : group.members) {
      if (group.pairs.empty() && member.planned) {
        alone.push_back(member.peer.host);
      }
    }
  }
  if (!departed.empty()) {
    report.notes.push_back(
        fmt::format("Stopped cleanly, and not probed: {}.", name_hosts(departed)));
  }
  if (!alone.empty()) {
    report.notes.push_back(fmt::format("Not probed: {} of {}, with no peer known to be in reach.",
                                       count_of(alone.size(), "port"), name_hosts(alone)));
  }
  if (has_uncrossed_router(membership_)) {
    report.notes.emplace_back(
        "Not probed: the way between InfiniBand subnets whose ports have no FLID. If a router "
        "joins them, it is untested.");
  }
  if (blind_trunks > 0) {
    report.notes.push_back(fmt::format("No probe crosses {}; `ibmedic plan` lists them.",
                                       count_of(blind_trunks, "routed cable")));
  }
}

}  // namespace ibmedic::cluster
