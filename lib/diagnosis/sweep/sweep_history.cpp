#include "lib/diagnosis/sweep/sweep_history.hpp"

#include <algorithm>
#include <utility>

#include "lib/diagnosis/sweep/checks.hpp"
#include "lib/fabric/names.hpp"
#include "lib/fabric/scanner.hpp"
#include "lib/fabric/subjects.hpp"

namespace ibmedic::fabric {
namespace {

// Seconds for which a state must last in a live history. With its defaults, a standby OpenSM takes
// over 40 s after the master fell silent; then it sweeps and routes.
constexpr double kHandover = 90;
constexpr double kRerouting = 30;
constexpr double kSecondLook = 3;

// Tracing who crosses a trunk takes milliseconds on a large fabric, and nobody reads more lists.
constexpr std::size_t kMaxTracedLinks = 200;

void append(std::vector<Finding>& findings, std::vector<Finding> more) {
  std::ranges::move(more, std::back_inserter(findings));
}

bool names_end(const LinkEnd& end, std::string_view name, int port) {
  Scanner guid(name);
  const bool same = name == end.name ||
                    (name.starts_with("0x") && guid.hex() == end.guid && guid.rest().empty()) ||
                    (!end.host.empty() &&
                     (host_key(name) == host_key(end.host) || name == end.host + " " + end.device));
  return same && (port == 0 || port == end.port);
}

LinkId find_link(const Topology& topology, const PortIndex& ports, const LinkEnd& end) {
  const auto found = ports.find({.guid = end.guid, .port = static_cast<PortNumber>(end.port)});
  return found == ports.end() ? kNoLink : topology.port(found->second).link;
}

}  // namespace

void SweepHistory::observe(std::shared_ptr<const Fabric> fabric) {
  const std::shared_ptr<const Fabric> previous = std::exchange(fabric_, std::move(fabric));
  ports_ = index_ports(fabric_->topology);
  if (fabric_->swept) {
    remember_links();
    note_absences(previous.get());
  }
  renew_suspicions(previous && previous->routes != fabric_->routes);
}

void SweepHistory::remember_links() {
  const Topology& topology = fabric_->topology;
  for (LinkId id = 0; id < topology.links.size(); ++id) {
    const Link& link = topology.links[id];
    if (topology.nodes[link.ends[0].node].kind == NodeKind::kAggregation) {
      continue;
    }
    const Subject subject = link_subject(topology, id);
    KnownLink& known =
        links_[link_key(key_of(topology, link.ends[0]), key_of(topology, link.ends[1]))];
    if (known.ends[1].label.guid == subject.ends[0].guid &&
        known.ends[1].label.port == subject.ends[0].port) {
      std::swap(known.ends[0], known.ends[1]);  // a switch was renamed
    }
    for (const std::size_t side : {0U, 1U}) {
      KnownEnd& end = known.ends.at(side);
      // A host that is booting has not yet put its name on its adapter.
      if (end.label.host.empty() || !subject.ends[side].host.empty()) {
        end.label = subject.ends[side];
      }
      end.is_switch = topology.nodes[link.ends.at(side).node].is_switch();
    }
    note_presence(known, fabric_->counters, fabric_->time,
                  hosts_.departed.contains(known.ends[0].label.host), options_);
  }
}

void SweepHistory::note_absences(const Fabric* previous) {
  const Topology& topology = fabric_->topology;
  for (auto entry = links_.begin(); entry != links_.end();) {
    KnownLink& link = entry->second;
    const LinkId near = find_link(topology, ports_, link.ends[0].label);
    const LinkId far = find_link(topology, ports_, link.ends[1].label);
    if (near != far) {
      entry = links_.erase(entry);  // a port has another cable now, so this one was moved
      continue;
    }
    if (near == kNoLink && !link.absence) {
      link.absence = {.since = fabric_->time, .own_fault = true, .far_end_alive = true};
    }
    ++entry;
  }
  std::set<const KnownLink*> down;
  for (const Outage& outage : find_outages(links_, topology, ports_)) {
    if (outage.kind == Outage::Kind::kLinkDown) {
      down.insert(outage.links[0]);
    }
  }
  const PortIndex earlier =
      previous != nullptr && !down.empty() ? index_ports(previous->topology) : PortIndex{};
  std::size_t traced = 0;
  for (auto& [key, link] : links_) {
    if (!link.absence) {
      continue;
    }
    Absence& absence = *link.absence;
    const std::string& host = link.ends[0].label.host;
    absence.own_fault =
        absence.own_fault && down.contains(&link) && !hosts_.departed.contains(host);
    absence.far_end_alive =
        absence.far_end_alive && (hosts_.reporting.contains(host) ||
                                  (ports_.contains(key.first) && ports_.contains(key.second)));
    const LinkId was = down.contains(&link) && previous != nullptr
                           ? find_link(previous->topology, earlier, link.ends[0].label)
                           : kNoLink;
    if (was != kNoLink && (!link.is_trunk() || ++traced <= kMaxTracedLinks)) {
      absence.crossing_hosts = crossing_hosts(previous->topology, previous->routes, was);
    }
  }
}

void SweepHistory::renew_suspicions(bool rerouted) {
  PortKeys reported;
  for (const Outage& outage : find_outages(links_, fabric_->topology, ports_)) {
    for (const KnownLink* link : outage.links) {
      reported.insert({link->ends[0].key(), link->ends[1].key()});
    }
  }
  std::vector<Finding> suspected = route_faults(*fabric_, reported);
  append(suspected, manager_faults(*fabric_));
  append(suspected, duplicate_addresses(*fabric_));
  append(suspected, sweep_gaps(*fabric_, reported));

  const std::vector<Suspicion> before = std::exchange(suspicions_, {});
  for (Finding& finding : suspected) {
    const auto same = std::ranges::find_if(before, [&](const Suspicion& old) {
      return old.finding.code == finding.code && old.finding.subject == finding.subject;
    });
    // While the tables still move, the manager may yet mend them.
    const bool anew = same == before.end() ||
                      (rerouted && finding.code.starts_with("route_") && !same->confirmed);
    suspicions_.push_back({.finding = std::move(finding),
                           .since = anew ? fabric_->time : std::min(same->since, fabric_->time)});
    suspicions_.back().confirmed = has_lasted(suspicions_.back());
  }
}

bool SweepHistory::has_lasted(const Suspicion& suspicion) const {
  if (!options_.live || !fabric_->swept) {
    return true;
  }
  const std::string& code = suspicion.finding.code;
  double hold = kRerouting;
  if (code == "no_subnet_manager") {
    const bool successor = std::ranges::any_of(fabric_->managers, [](const SubnetManager& manager) {
      return manager.state == ManagerState::kStandby || manager.state == ManagerState::kDiscovering;
    });
    hold = successor ? kHandover : kSecondLook;
  } else if (code == "sweep_gap" || code == "duplicate_guid") {
    hold = kSecondLook;
  }
  return fabric_->time - suspicion.since >= hold;
}

bool SweepHistory::undecided() const {
  return !std::ranges::all_of(suspicions_, &Suspicion::confirmed);
}

std::vector<Finding> SweepHistory::findings() const {
  if (!fabric_) {
    return {};
  }
  const double now = fabric_->time;
  std::vector<Finding> findings;
  if (fabric_->swept) {
    findings = outage_findings(find_outages(links_, fabric_->topology, ports_), fabric_->topology,
                               hosts_, now, options_);
    for (const auto& [key, link] : links_) {
      std::optional<Finding> flapping = flap_finding(link, now, options_);
      if (link.absence && flapping) {
        // One finding that stays, rather than two that take turns.
        const auto down = std::ranges::find(findings, flapping->subject, &Finding::subject);
        if (down != findings.end()) {
          down->code = flapping->code;
          down->severity = std::max(down->severity, flapping->severity);
          down->evidence.push_back(std::exchange(down->summary, flapping->summary));
          down->action = flapping->action;
        }
      } else if (flapping) {
        findings.push_back(*std::move(flapping));
      }
      if (auto errors = link.absence ? std::nullopt : error_finding(link, now, options_)) {
        findings.push_back(*std::move(errors));
      }
    }
  }
  append(findings, degraded_links(fabric_->topology));
  append(findings, saturated_counters(*fabric_));
  for (const Suspicion& suspicion : suspicions_) {
    if (suspicion.confirmed) {
      findings.push_back(suspicion.finding);
    }
  }
  add_crossing_hosts(findings);
  return findings;
}

void SweepHistory::add_crossing_hosts(std::vector<Finding>& findings) const {
  const Topology& topology = fabric_->topology;
  std::size_t traced = 0;
  for (Finding& finding : findings) {
    if (finding.subject.kind != Subject::Kind::kLink) {
      continue;
    }
    const LinkId link = find_link(topology, ports_, finding.subject.ends[1]);
    if (link != kNoLink && (!topology.is_trunk(link) || ++traced <= kMaxTracedLinks)) {
      finding.crossing_hosts = crossing_hosts(topology, fabric_->routes, link);
    }
  }
}

std::vector<Subject> SweepHistory::forget(std::string_view end, int port) {
  std::vector<Subject> forgotten;
  for (auto entry = links_.begin(); entry != links_.end();) {
    KnownLink& link = entry->second;
    const bool named =
        names_end(link.ends[0].label, end, port) || names_end(link.ends[1].label, end, port);
    if (named && (link.absence || !link.flaps.empty() || !link.ends[0].gains.empty() ||
                  !link.ends[1].gains.empty())) {
      forgotten.push_back(link.subject());
      link.flaps.clear();
      link.ends[0].gains.clear();
      link.ends[1].gains.clear();
    }
    entry = named && link.absence ? links_.erase(entry) : std::next(entry);
  }
  return forgotten;
}

}  // namespace ibmedic::fabric
