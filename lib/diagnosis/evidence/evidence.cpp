#include "lib/diagnosis/evidence/evidence.hpp"

#include <algorithm>

#include "lib/diagnosis/host_findings.hpp"
#include "lib/diagnosis/outcome_findings.hpp"

namespace ibmedic::diagnosis {
namespace {

// Two heartbeats missed. A paused virtual machine does not notice the gap itself.
constexpr Duration kLongestGap = 5s;

bool is_rival(const HostRecord& record, const Heartbeat& beat, const std::string& address,
              Instant arrived) {
  return record.instance != 0 && !record.departed && beat.instance != record.instance &&
         address != record.address && arrived - record.heard < kLongestGap;
}

}  // namespace

void Evidence::restore(const SavedHost& host, Instant now) {
  HostRecord& record = hosts_[host.status->name];
  if (record.status) {
    return;
  }
  static_cast<SavedHost&>(record) = host;
  record.heard = now;
  follow_ports(record, now);
  if (const auto identity = identity_of(record)) {
    names_[*identity] = host.status->name;
  }
  ++version_;
}

void Evidence::take(Heartbeat beat, const std::string& address, Instant arrived) {
  HostRecord& record = hosts_[beat.host];
  if (is_rival(record, beat, address, arrived)) {
    record.rival_since = arrived - record.rival_heard > kLongestGap ? arrived : record.rival_since;
    record.rival_heard = arrived;
    record.rival_address = address;
    return;
  }
  const bool gap = beat.instance != record.instance || arrived - record.heard > kLongestGap;
  record.attentive_since = std::max(gap ? arrived : record.attentive_since, beat.attentive_since);
  record.instance = beat.instance;
  record.heard = arrived;
  take_status(record, beat, address);
  for (TallyBatch& batch : beat.batches) {
    // What lay in the future would never expire.
    batch.last = std::min(batch.last, arrived);
    batch.first = std::min(batch.first, batch.last);
    if (PortRecord* port = own_port(record, batch.port)) {
      take_batch(*port, std::move(batch));
    }
  }
  for (const PortProgress& progress : beat.progress) {
    if (PortRecord* port = own_port(record, progress.port)) {
      port->pings.add_progress(progress.answered, std::min(beat.counted_until, arrived));
      port->timestamps = progress.timestamps;
      // An idle reading comes after the last of the job's losses.
      port->busy_until =
          progress.load == Load::kBusy || port->load == Load::kBusy ? arrived : port->busy_until;
      port->load = progress.load;
    }
  }
  for (const PortCongestion& congestion : beat.congestion) {
    if (PortRecord* port = own_port(record, congestion.port)) {
      port->congestion = congestion;
      latest_.congestion = port->congestion_read = arrived;
    }
  }
  for (const FlowTrace& trace : beat.traces) {
    if (PortRecord* port = own_port(record, trace.from)) {
      take_trace(*port, trace, arrived);
    }
  }
  for (Outcome& outcome : beat.outcomes) {
    outcome.ended = std::min(outcome.ended, arrived);
    take_outcome(std::move(outcome));
  }
  reached_.insert(reached_.end(), beat.reached.begin(), beat.reached.end());
}

void Evidence::take_status(HostRecord& record, const Heartbeat& beat, const std::string& address) {
  if (!record.status || record.address != address || record.departed != beat.leaving ||
      (record.status != beat.status && record.status->ports != beat.status->ports)) {
    ++version_;
  }
  record.address = address;
  record.departed = beat.leaving;
  if (record.status == beat.status) {
    return;
  }
  record.status = beat.status;
  record.symptoms.clear();
  for (Finding& finding : judge_host(*record.status)) {
    // An agent holds a finding for `check`. Here that is the incident's job.
    if (!finding.clearing) {
      record.symptoms.push_back(reported(std::move(finding), Source::kAgent));
    }
  }
  follow_ports(record, record.heard);
  note_name(record);
  if (beat.knows_used_ports) {
    record.used_ports.clear();
  }
  record.used_ports.insert(beat.status->used_ports.begin(), beat.status->used_ports.end());
  std::map<std::string, Instant> down_since;
  for (const PortStatus& port : beat.status->ports) {
    if (!port.info.active()) {
      const auto known = record.down_since.find(port.info.key());
      down_since[port.info.key()] = known == record.down_since.end() ? record.heard : known->second;
    }
  }
  record.down_since = std::move(down_since);
}

std::optional<Evidence::Identity> Evidence::identity_of(const HostRecord& record) {
  for (const PortStatus& port : record.status->ports) {
    if (port.info.address.gid != Gid{}) {
      return Identity(record.address, record.status->cluster_port, port.info.address.gid);
    }
  }
  return std::nullopt;
}

void Evidence::note_name(const HostRecord& record) {
  // An agent that has learned its name in Slurm may have no adapter to be known by.
  if (const auto old = hosts_.find(record.status->system_name);
      old != hosts_.end() && &old->second != &record && old->second.address == record.address) {
    renamed_.push_back(old->first);
  }
  if (const auto identity = identity_of(record)) {
    const auto old = hosts_.find(std::exchange(names_[*identity], record.status->name));
    if (old != hosts_.end() && &old->second != &record && identity_of(old->second) == identity) {
      renamed_.push_back(old->first);
    }
  }
}

void Evidence::follow_ports(HostRecord& record, Instant now) {
  // An agent that keeps naming new ports must not fill the memory.
  constexpr std::size_t kMostPorts = 1024;
  std::map<PortId, const PortStatus*> present;
  for (const PortStatus& status : record.status->ports) {
    if (!record.ports.contains(status.info.key()) && record.ports.size() < kMostPorts) {
      record.ports[status.info.key()] = ports_.size();
      ports_.push_back({.id = static_cast<PortId>(ports_.size()), .host = &record});
    }
    if (const auto known = record.ports.find(status.info.key()); known != record.ports.end()) {
      present[known->second] = &status;
    }
  }
  const PortStatus gone;
  for (const auto& [key, id] : record.ports) {
    const PortStatus& status = present.contains(id) ? *present[id] : gone;
    PortRecord& port = ports_[id];
    if (port.epoch != status.epoch) {
      if (find_port(port.epoch) == &port) {
        by_epoch_.erase(port.epoch);
      }
      const bool returned = port.since != Instant() || record.down_since.contains(key);
      port = {.id = id, .host = &record, .epoch = status.epoch, .since = now, .returned = returned};
    }
    port.gbps = status.info.gbps;
    port.auxiliary = status.auxiliary;
    if (port.epoch != 0) {
      by_epoch_[port.epoch] = id;
    }
  }
}

const PortRecord* Evidence::find_port(Epoch epoch) const {
  const auto known = by_epoch_.find(epoch);
  return known == by_epoch_.end() ? nullptr : &ports_[known->second];
}

const PortRecord* Evidence::find_port(const Subject& host_port) const {
  const auto host = hosts_.find(host_port.host);
  if (host == hosts_.end()) {
    return nullptr;
  }
  const auto port = host->second.ports.find(PortInfo{host_port.device, host_port.port}.key());
  return port == host->second.ports.end() ? nullptr : &ports_[port->second];
}

PortRecord* Evidence::own_port(const HostRecord& record, Epoch epoch) {
  const PortRecord* port = find_port(epoch);
  return port != nullptr && port->host == &record ? &ports_[port->id] : nullptr;
}

void Evidence::take_batch(PortRecord& port, TallyBatch batch) {
  // Pings to an epoch that is over cannot be held against the next.
  std::vector<PortId> peers;
  peers.reserve(batch.tallies.size());
  std::erase_if(batch.tallies, [&](const Tally& tally) {
    const auto peer = by_epoch_.find(tally.peer);
    if (peer == by_epoch_.end()) {
      return true;
    }
    peers.push_back(peer->second);
    if (tally.lost < tally.sent) {
      PortRecord& target = ports_[peer->second];
      target.answered = std::max(target.answered, batch.last);
      port.got_answer = batch.last;
    }
    return false;
  });
  // A port that nobody answers is no witness, unless it has nobody else to ask.
  constexpr std::size_t kLonePair = 2;
  const bool witness = batch.last - port.got_answer <= kLossDeadline || hosts_.size() <= kLonePair;
  for (std::size_t index = 0; index < peers.size(); ++index) {
    const Tally& tally = batch.tallies[index];
    if (witness && tally.lost == tally.sent) {
      ports_[peers[index]].unanswered = std::max(ports_[peers[index]].unanswered, batch.last);
    }
    const auto note = [&](bool happened, Instant& last) {
      last = happened ? std::max(last, batch.last) : last;
    };
    note(tally.lost > 0, latest_.loss);
    note(tally.min_rtt_us > kLeastDelayUs, latest_.slow);
    note(tally.corrupt > 0, latest_.corruption);
  }
  port.pings.add(batch, peers);
}

void Evidence::take_trace(PortRecord& port, const FlowTrace& trace, Instant arrived) {
  const PortRecord* peer = find_port(trace.to);
  if (peer == nullptr || trace.hops.empty() || trace.hops.size() > kMostHops) {
    return;
  }
  const Instant time = std::min(trace.time, arrived);
  FlowPath path{peer->id, trace.flow, trace.exact, static_cast<std::uint8_t>(trace.hops.size()),
                {},       time,       time};
  std::ranges::transform(trace.hops, path.routers.begin(),
                         [&](const std::string& hop) { return hop_addresses_.add(hop); });
  const FlowPaths::Change change = port.paths.take(path);
  paths_version_ += change == FlowPaths::Change::kNone ? 0 : 1;
  // When the flow moved is not known, so its pings until now tell of neither way.
  if (change == FlowPaths::Change::kMoved && trace.exact) {
    count_from(port_pair(port.id, peer->id, trace.flow), time);
    // It takes the agents a minute to find all that one change has moved.
    flows_moved_ = time - flows_moved_ > 1min ? time : flows_moved_;
  }
}

void Evidence::count_from(PortPair pair, Instant when) {
  ports_[pair.first].pings.count_from(pair.second, pair.flow, when);
  ports_[pair.second].pings.count_from(pair.first, pair.flow, when);
}

void Evidence::note_transfer(const Outcome& outcome) {
  constexpr std::size_t kTransfersKept = 6;
  constexpr std::uint64_t kLeastSize = 4 << 20;  // those of `check` are too short to reach the rate
  const auto gbps = outcome.figures.find("gbps");
  const PortRecord* from = find_port(outcome.from);
  const PortRecord* to = find_port(outcome.to);
  if (outcome.probe != Probe::kTransfer || outcome.size < kLeastSize || from == nullptr ||
      to == nullptr || gbps == outcome.figures.end() || !(gbps->second > 0) ||
      outcome.figures.contains(kSharedFigure)) {
    return;
  }
  for (const auto& [own, other] : {std::pair(from, to), std::pair(to, from)}) {
    if (other->gbps >= own->gbps) {
      std::vector<Transfer>& kept = ports_[own->id].transfers;
      kept.erase(kept.begin(), kept.begin() + (kept.size() == kTransfersKept ? 1 : 0));
      kept.push_back({other->id, gbps->second});
      ports_[own->id].transferred = outcome.ended;
    }
  }
}

void Evidence::take_outcome(Outcome outcome) {
  constexpr std::string_view kUnknown = "unknown";
  // What a newer agent means by a probe or a result is not known, so it counts against nobody.
  if (outcome.result == Result::kSkipped || to_string(outcome.result) == kUnknown ||
      to_string(outcome.probe) == kUnknown) {
    return;
  }
  note_transfer(outcome);
  const Run run(outcome.from, outcome.to, outcome.probe);
  if (!outcome.failed()) {
    failures_.erase(run);
    successes_[run] = {outcome.ended, outcome.size};
    return;
  }
  successes_.erase(run);
  Attempts& attempts = failures_[run];
  // Another kind of failure is another fault, and has not lasted as long.
  const bool goes_on = finding_of(attempts.last).code == finding_of(outcome).code;
  attempts.failures = goes_on ? attempts.failures + 1 : 1;
  if (attempts.failures == 1) {
    attempts.failing_since = outcome.ended;
  }
  attempts.last = std::move(outcome);
}

void Evidence::set_rates(PortId port, float usual_gbps, std::vector<Transfer> transfers) {
  ports_[port].usual_gbps = usual_gbps;
  if (!transfers.empty()) {
    ports_[port].transfers = std::move(transfers);
  }
}

void Evidence::take_knock(const std::string& host, bool answered, Instant when) {
  if (const auto known = hosts_.find(host); known != hosts_.end()) {
    (answered ? known->second.knock_answered : known->second.knock_unanswered) = when;
  }
}

std::shared_ptr<const HostStates> Evidence::host_states(std::shared_ptr<const HostStates> last,
                                                        Instant now) const {
  const auto state_of = [&](const HostRecord& record) {
    // The links of a host that is booting may still be training.
    return record.departed || (record.reporting(now) && record.status->booting)
               ? &HostStates::departed
           : record.reporting(now) ? &HostStates::reporting
                                   : &HostStates::silent;
  };
  if (last &&
      last->reporting.size() + last->departed.size() + last->silent.size() == hosts_.size() &&
      std::ranges::all_of(hosts_, [&](const auto& host) {
        return ((*last).*state_of(host.second)).contains(host.first);
      })) {
    return last;
  }
  auto states = std::make_shared<HostStates>();
  for (const auto& [name, record] : hosts_) {
    ((*states).*state_of(record)).insert(name);
  }
  return states;
}

bool Evidence::forget(const std::string& host) {
  ++version_;
  std::erase_if(names_, [&](const auto& entry) { return entry.second == host; });
  const auto record = hosts_.extract(host);
  for (const auto& [key, id] : record ? record.mapped().ports : std::map<std::string, PortId>()) {
    if (find_port(ports_[id].epoch) == &ports_[id]) {
      by_epoch_.erase(ports_[id].epoch);
    }
    ports_[id] = {.id = id};
  }
  return !record.empty();
}

void Evidence::expire(Instant now) {
  if (now - expired_ < 5s) {
    return;
  }
  expired_ = now;
  const Instant oldest = now - 2min;
  std::erase_if(failures_, [&](const auto& entry) { return entry.second.last.ended < oldest; });
  std::erase_if(successes_, [&](const auto& entry) { return entry.second.ended < oldest; });
}

void Evidence::count_from(const std::vector<PortPair>* pairs, Instant when) {
  if (pairs == nullptr) {
    for (PortRecord& port : ports_) {
      for (const PingLog::Peer& peer : port.pings.peers()) {
        port.pings.count_from(peer.port, peer.flow, when);
      }
    }
    return;
  }
  for (const PortPair pair : *pairs) {
    count_from(pair, when);
  }
  std::erase_if(failures_, [&](const auto& entry) {
    const Outcome& outcome = entry.second.last;
    const PortRecord* from = find_port(outcome.from);
    const PortRecord* to = find_port(outcome.to);
    return outcome.started <= when && from != nullptr && to != nullptr &&
           has_ports(*pairs, port_pair(from->id, to->id));
  });
}

}  // namespace ibmedic::diagnosis
