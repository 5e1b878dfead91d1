#include "lib/diagnosis/sweep/sweep_history.hpp"

#include <algorithm>
#include <utility>

#include "lib/diagnosis/sweep/readings.hpp"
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

// For so long after its last flap, a link that is down is taken to be flapping still.
constexpr double kDownIsFlap = 3600;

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

void relabel(KnownEnd& end, LinkEnd label, bool is_switch) {
  label.serial = std::move(end.label.serial);
  end.label = std::move(label);
  end.is_switch = is_switch;
}

// A link that is down and has been flapping is one finding that stays, not two that take turns.
void join_flaps(const KnownLink& link, double now, LinkOptions options,
                std::vector<Finding>& outages) {
  // That it went with its switch is no further flap.
  if (!link.absence->own_fault) {
    return;
  }
  options.clear_after = std::max(options.clear_after, kDownIsFlap);
  for (Finding& own : judge_link(link.history, link.subject(), link.is_trunk(), now, options)) {
    const auto down = std::ranges::find(outages, own.subject, &Finding::subject);
    if (own.code == "link_flapping" && down != outages.end() && down->code == "link_down") {
      down->code = own.code;
      down->severity = own.clearing ? down->severity : std::max(down->severity, own.severity);
      down->evidence.push_back(std::exchange(down->summary, own.summary + " It is down now."));
      down->action = own.action;
    }
  }
}

}  // namespace

void SweepHistory::observe(std::shared_ptr<const Fabric> fabric) {
  const std::shared_ptr<const Fabric> previous = std::exchange(fabric_, std::move(fabric));
  const bool recabled =
      std::exchange(links_edited_, false) || !previous || previous->swept != fabric_->swept ||
      has_readings(*previous) != has_readings(*fabric_) || previous->topology != fabric_->topology;
  const bool rerouted = previous && previous->routes != fabric_->routes;
  if (recabled) {
    const PortIndex earlier = std::exchange(ports_, index_ports(fabric_->topology));
    degraded_ = degraded_links(fabric_->topology, expected_gbps_);
    if (has_readings(*fabric_)) {
      cables_.note_moves(links_, fabric_->topology, ports_, fabric_->time);
      learn_links();
      note_absences(previous.get(), earlier);
    }
    std::erase_if(forgotten_, [&](const auto& link) { return links_.contains(link.first); });
    cabling_.update(fabric_->topology, links_, forgotten_, fabric_->time);
  }
  if (recabled || rerouted || previous->managers != fabric_->managers ||
      previous->duplicate_guids != fabric_->duplicate_guids) {
    crossing_hosts_.clear();
    renew_suspicions(rerouted);
  }
  for (Suspicion& suspicion : suspicions_) {
    suspicion.since = std::min(suspicion.since, fabric_->time);
    suspicion.confirmed = has_lasted(suspicion);
  }
  saturated_ = saturated_counters(*fabric_, ports_);
  if (!has_readings(*fabric_)) {
    outages_.clear();
    links_.clear();
  }
  for (auto& [key, link] : links_) {
    const std::string& host = link.ends[0].label.host;
    if (link.up) {
      note_presence(link, *fabric_, hosts_.departed.contains(host), options_.live);
      link.history.expire(fabric_->time, options_.clear_after);
    } else {
      note_absence(link, *fabric_);
      link.absence->own_fault &= !hosts_.departed.contains(host);
      link.absence->far_end_alive &= hosts_.reporting.contains(host) ||
                                     (ports_.contains(key.first) && ports_.contains(key.second));
    }
  }
  read_signals();
}

void SweepHistory::read_signals() {
  const Topology& topology = fabric_->topology;
  KnownLinks before = std::exchange(listed_, {});
  std::vector<Cables::Plugged> plugged;
  for (const ListedCable& cable : fabric_->physical->listed) {
    const LinkKey key = link_key(key_of(cable.ends[0]), key_of(cable.ends[1]));
    KnownLink& link = listed_[key] = std::move(before[key]);
    link.up = true;
    for (const std::size_t side : {0U, 1U}) {
      relabel(link.ends.at(side), cable.ends.at(side), cable.ends.at(side).host.empty());
    }
    plugged.push_back({&link, cable.readings});
  }
  for (auto& [key, link] : links_) {
    if (const auto readings = readings_of(link, *fabric_);
        link.up && (readings[0] || readings[1])) {
      plugged.push_back({&link, readings});
    }
  }
  cables_.follow(plugged, links_, fabric_->time);

  for (std::size_t index = 0; index < plugged.size(); ++index) {
    const auto& [link, readings] = plugged[index];
    if (index < fabric_->physical->listed.size()) {
      note_signals(*link, readings, fabric_->physical->listed[index].rate, {}, fabric_->time);
      continue;
    }
    const PortRef near = ports_.at(link->ends[0].key());
    note_signals(
        *link, readings, topology.links[topology.port(near).link].active,
        {topology.nodes[near.node].device_id, topology.nodes[topology.peer(near).node].device_id},
        fabric_->time);
  }
}

Signals SweepHistory::signals() const {
  Signals signals;
  add_signals(links_, options_, signals);
  add_signals(listed_, options_, signals);
  return signals;
}

std::vector<AbsentLink> SweepHistory::absent_links() const {
  std::vector<AbsentLink> absent;
  const auto add = [&](const KnownLink& link, bool removed) {
    if (link.absence) {
      absent.push_back(
          {link.subject(), {link.ends[0].lid, link.ends[1].lid}, link.absence->since, removed});
    }
  };
  for (const auto& [key, link] : links_) {
    add(link, false);
  }
  for (const KnownLink& link : cables_.removed()) {
    add(link, true);
  }
  return absent;
}

void SweepHistory::learn_links() {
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
      std::ranges::reverse(known.history.signals);
      for (CounterHistory& counter : known.history.counters) {
        counter.end = 1 - counter.end;
      }
    }
    for (const std::size_t side : {0U, 1U}) {
      KnownEnd& end = known.ends.at(side);
      // A host that is booting has not yet put its name on its adapter.
      const bool named = end.label.host.empty() || !subject.ends[side].host.empty();
      relabel(end, named ? subject.ends[side] : end.label,
              topology.nodes[link.ends.at(side).node].is_switch());
      if (const auto place = ports_.find(end.key()); place != ports_.end()) {
        end.lid = topology.lid_of(place->second);
      }
    }
  }
}

// `earlier` has the ports of `previous`.
void SweepHistory::note_absences(const Fabric* previous, const PortIndex& earlier) {
  const Topology& topology = fabric_->topology;
  for (auto entry = links_.begin(); entry != links_.end();) {
    KnownLink& link = entry->second;
    const LinkId near = find_link(topology, ports_, link.ends[0].label);
    link.up = near != kNoLink;
    if (!link.up && !link.absence) {
      link.absence = {.since = fabric_->time, .own_fault = true, .far_end_alive = true};
    }
    // Where a port has another cable now, this one was moved. A file is too old to say that a link
    // is down: its host may have been booting then.
    const bool moved =
        near != find_link(topology, ports_, link.ends[1].label) || (!link.up && !fabric_->swept);
    if (moved) {
      cables_.remove(link, fabric_->time);
    }
    entry = moved ? links_.erase(entry) : std::next(entry);
  }
  outages_ = find_outages(links_, topology, ports_);
  std::set<const KnownLink*> down;
  for (const Outage& outage : outages_) {
    if (outage.kind == Outage::Kind::kLinkDown) {
      down.insert(outage.links[0]);
    }
  }
  std::size_t traced = 0;
  for (auto& [key, link] : links_) {
    if (down.contains(&link)) {
      const LinkId was =
          previous ? find_link(previous->topology, earlier, link.ends[0].label) : kNoLink;
      if (was != kNoLink && (!link.is_trunk() || ++traced <= kMaxTracedLinks)) {
        link.absence->crossing_hosts = crossing_hosts(previous->topology, previous->routes, was);
      }
    } else if (!link.up) {
      link.absence->own_fault = false;
    }
  }
}

void SweepHistory::renew_suspicions(bool rerouted) {
  PortKeys reported;
  for (const Outage& outage : outages_) {
    for (const KnownLink* link : outage.links) {
      reported.insert({link->ends[0].key(), link->ends[1].key()});
    }
  }
  std::vector<Finding> suspected = route_faults(*fabric_, reported);
  append(suspected, manager_faults(*fabric_));
  append(suspected, duplicate_addresses(*fabric_, ports_));
  append(suspected, sweep_gaps(*fabric_, reported));

  const std::vector<Suspicion> before = std::exchange(suspicions_, {});
  for (Finding& finding : suspected) {
    const auto same = std::ranges::find_if(before, [&](const Suspicion& old) {
      return old.finding.code == finding.code && old.finding.subject == finding.subject;
    });
    // While the tables still move, the manager may yet mend them.
    const bool anew = same == before.end() ||
                      (rerouted && finding.code.starts_with("route_") && !same->confirmed);
    suspicions_.push_back(
        {.finding = std::move(finding), .since = anew ? fabric_->time : same->since});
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
  std::vector<Finding> findings = outage_findings(outages_, hosts_, now, options_.live);
  for (const KnownLinks* links : {&links_, &listed_}) {
    for (const auto& [key, link] : *links) {
      if (link.absence) {
        join_flaps(link, now, options_, findings);
      } else if (!link.history.empty() || !link.history.signals.empty()) {
        append(findings, judge_link(link.history, link.subject(), link.is_trunk(), now, options_));
      }
    }
  }
  append(findings, cables_.changes());
  append(findings, cabling_.findings(hosts_, now, options_.live && fabric_->swept));
  append(findings, degraded_);
  append(findings, saturated_);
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
    const LinkId link = find_link(topology, ports_, finding.subject.ends.back());
    if (link != kNoLink && (!topology.is_trunk(link) || ++traced <= kMaxTracedLinks)) {
      if (!crossing_hosts_.contains(link)) {
        crossing_hosts_[link] = crossing_hosts(topology, fabric_->routes, link);
      }
      finding.crossing_hosts = crossing_hosts_[link];
    }
  }
}

std::vector<Subject> SweepHistory::forget(std::string_view end, int port) {
  std::vector<Subject> forgotten;
  for (auto entry = links_.begin(); entry != links_.end();) {
    KnownLink& link = entry->second;
    const bool named =
        names_end(link.ends[0].label, end, port) || names_end(link.ends[1].label, end, port);
    if (named && (link.absence || !link.history.empty())) {
      forgotten.push_back(link.subject());
      link.history = {};
    }
    if (named && link.absence) {
      forgotten_.insert(links_.extract(entry++));
    } else {
      ++entry;
    }
  }
  if (fabric_ && fabric_->swept && !forgotten.empty()) {
    outages_ = find_outages(links_, fabric_->topology, ports_);
    links_edited_ = true;
  }
  return forgotten;
}

bool SweepHistory::knows_any_of(const Topology& topology) const {
  const PortIndex ports = index_ports(topology);
  return std::ranges::any_of(links_, [&](const auto& link) {
    return ports.contains(link.first.first) || ports.contains(link.first.second);
  });
}

void SweepHistory::restore(std::string_view saved) {
  SavedLinks known = restore_links(saved);
  links_ = std::move(known.links);
  forgotten_ = std::move(known.forgotten);
  cables_.restore(std::move(known.removed));
  outages_.clear();
  fabric_.reset();
}

}  // namespace ibmedic::fabric
