#include "lib/diagnosis/sweep/sweep_history.hpp"

#include <algorithm>
#include <utility>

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

constexpr double kShortestReboot = 20;
constexpr double kLongestBoot = 600;
// A switch port sees up to three downs in one boot of its host, whose own counter starts anew.
constexpr std::uint64_t kDownsPerBoot = 3;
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

struct Step {
  CounterValues gained;
  double from = 0;
  bool restarted = false;  // LinkDowned fell
};

// Takes a new reading, where the sweep has one.
Step advance(KnownEnd& end, const Counters& counters, double now) {
  Step step{.from = now};
  if (const auto found = counters.find(end.key()); found != counters.end()) {
    if (end.reading) {
      step = {
          .gained = growth(*end.reading, found->second),
          .from = std::min(end.read_at, now),
          .restarted = found->second[Counter::kLinkDowned] < (*end.reading)[Counter::kLinkDowned]};
    }
    end.reading = found->second;
    end.read_at = now;
  }
  return step;
}

// Feeds the history of a link that a sweep found up. `departed`: its host has said goodbye.
void note_presence(KnownLink& link, const Fabric& fabric, bool departed, bool live) {
  const double now = fabric.time;
  const std::optional<Absence> absence = std::exchange(link.absence, std::nullopt);
  const bool rebooted =
      absence &&
      (!absence->own_fault || (!absence->far_end_alive && now - absence->since >= kShortestReboot));
  if (departed || (rebooted && !link.is_trunk())) {
    link.booting_until = now + kLongestBoot;
  }
  if (absence) {
    // The link may not be active yet, and its counters unread. Its next reading starts anew.
    link.ends[0].reading = link.ends[1].reading = std::nullopt;
  }
  const std::array steps{advance(link.ends[0], fabric.counters, now),
                         advance(link.ends[1], fabric.counters, now)};
  const std::uint64_t near = steps[0].gained[Counter::kLinkDowned];
  const std::uint64_t far = steps[1].gained[Counter::kLinkDowned];
  const bool booted = !link.is_trunk() && steps[0].restarted;
  if (!std::exchange(link.restored, false) && !rebooted && !booted && now >= link.booting_until) {
    const std::uint64_t downs = std::max(near, link.is_trunk() || far > kDownsPerBoot ? far : 0);
    link.history.note_flaps(absence ? 1 : downs, std::min(steps[0].from, steps[1].from), now);
  }

  const bool bounced = near > 0 || far > 0;
  for (const std::size_t side : {0U, 1U}) {
    const KnownEnd& end = link.ends.at(side);
    for (const Counter counter : kAllCounters) {
      const std::uint64_t count = bounced && live ? 0 : steps.at(side).gained[counter];
      if ((count > 0 || !link.history.counters.empty()) && end.reading && end.read_at == now &&
          counter != Counter::kLinkDowned && tells_of_cable(counter)) {
        link.history.note_reading(side, counter_name(counter),
                                  {count, steps.at(side).from, now, bounced},
                                  end.reading->saturated(counter));
      }
    }
  }
}

// A link that is down and has been flapping is one finding that stays, not two that take turns.
void join_flaps(const KnownLink& link, double now, LinkOptions options,
                std::vector<Finding>& outages) {
  options.clear_after = std::max(options.clear_after, kDownIsFlap);
  for (Finding& own : judge_link(link.history, link.subject(), link.is_trunk(), now, options)) {
    const auto down = std::ranges::find(outages, own.subject, &Finding::subject);
    if (own.code == "link_flapping" && down != outages.end()) {
      down->code = own.code;
      down->severity = own.clearing ? down->severity : std::max(down->severity, own.severity);
      down->evidence.push_back(std::exchange(down->summary, own.summary));
      down->action = own.action;
    }
  }
}

}  // namespace

void SweepHistory::observe(std::shared_ptr<const Fabric> fabric) {
  const std::shared_ptr<const Fabric> previous = std::exchange(fabric_, std::move(fabric));
  const bool recabled = std::exchange(links_edited_, false) || !previous ||
                        previous->swept != fabric_->swept ||
                        previous->topology != fabric_->topology;
  const bool rerouted = previous && previous->routes != fabric_->routes;
  if (recabled) {
    const PortIndex earlier = std::exchange(ports_, index_ports(fabric_->topology));
    degraded_ = degraded_links(fabric_->topology);
    if (fabric_->swept) {
      learn_links();
      note_absences(previous.get(), earlier);
    }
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
  if (!fabric_->swept) {
    return;
  }
  for (auto& [key, link] : links_) {
    const std::string& host = link.ends[0].label.host;
    if (link.up) {
      note_presence(link, *fabric_, hosts_.departed.contains(host), options_.live);
      link.history.expire(fabric_->time, options_.clear_after);
    } else {
      link.absence->own_fault &= !hosts_.departed.contains(host);
      link.absence->far_end_alive &= hosts_.reporting.contains(host) ||
                                     (ports_.contains(key.first) && ports_.contains(key.second));
    }
  }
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
      for (CounterHistory& counter : known.history.counters) {
        counter.end = 1 - counter.end;
      }
    }
    for (const std::size_t side : {0U, 1U}) {
      KnownEnd& end = known.ends.at(side);
      // A host that is booting has not yet put its name on its adapter.
      if (end.label.host.empty() || !subject.ends[side].host.empty()) {
        end.label = subject.ends[side];
      }
      end.is_switch = topology.nodes[link.ends.at(side).node].is_switch();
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
    // Where a port has another cable now, this one was moved.
    const bool moved = near != find_link(topology, ports_, link.ends[1].label);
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
  std::vector<Finding> findings;
  if (fabric_->swept) {
    findings = outage_findings(outages_, hosts_, now, options_.live);
    for (const auto& [key, link] : links_) {
      if (link.absence) {
        join_flaps(link, now, options_, findings);
      } else if (!link.history.empty()) {
        append(findings, judge_link(link.history, link.subject(), link.is_trunk(), now, options_));
      }
    }
  }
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
    const LinkId link = find_link(topology, ports_, finding.subject.ends[1]);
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
    entry = named && link.absence ? links_.erase(entry) : std::next(entry);
  }
  if (fabric_ && fabric_->swept && !forgotten.empty()) {
    outages_ = find_outages(links_, fabric_->topology, ports_);
    links_edited_ = true;
  }
  return forgotten;
}

void SweepHistory::restore(std::string_view saved) {
  links_ = restore_links(saved);
  outages_.clear();
  fabric_.reset();
}

}  // namespace ibmedic::fabric
