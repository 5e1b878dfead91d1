#include "lib/diagnosis/evidence/evidence.hpp"

#include <algorithm>

#include "lib/diagnosis/host_findings.hpp"
#include "lib/diagnosis/outcome_findings.hpp"

namespace ibmedic::cluster {
namespace {

// Two heartbeats missed. A paused virtual machine does not notice the gap itself.
constexpr Duration kLongestGap = 5s;

bool is_rival(const HostRecord& record, const Heartbeat& beat, const std::string& address,
              Instant arrived) {
  return record.instance != 0 && !record.departed && beat.instance != record.instance &&
         address != record.address && arrived - record.heard < kLongestGap;
}

// Only the longest window reaches clean batches of this age, and it needs no finer steps. They are
// most of a collector's memory.
constexpr Duration kCoarse = 30s;

void merge_old(std::vector<TallyBatch>& batches, Instant now) {
  for (std::size_t next = 1; next < batches.size() && now - batches[next].first > kCoarse;) {
    TallyBatch& older = batches[next - 1];
    const TallyBatch& newer = batches[next];
    if (newer.last - older.first > kCoarse + 2s || !older.clean() || !newer.clean()) {
      ++next;
      continue;
    }
    std::ranges::for_each(newer.tallies, [&](const Tally& tally) { older.add(tally); });
    older.last = newer.last;
    batches.erase(batches.begin() + static_cast<std::ptrdiff_t>(next));
  }
}

void keep(HostRecord& record, TallyBatch batch) {
  // Twice what a port sends that loses all its pings.
  constexpr std::size_t kMostBatches = 1024;
  if (std::ranges::count(record.status->ports, batch.port, &PortStatus::epoch) == 0) {
    return;
  }
  const bool clean = batch.clean();
  if (!clean) {
    record.last_failure = std::max(record.last_failure, batch.last);
  }
  if (std::ranges::any_of(batch.tallies, &Tally::corrupt)) {
    record.last_corruption = std::max(record.last_corruption, batch.last);
  }
  std::vector<TallyBatch>& batches = record.batches[batch.port];
  if (batches.size() == kMostBatches) {
    batches.erase(batches.begin());
  }
  batches.push_back(std::move(batch));
  if (clean) {
    merge_old(batches, record.heard);
  }
}

}  // namespace

std::span<const TallyBatch> HostRecord::batches_of(Epoch port) const {
  const auto own = batches.find(port);
  return own == batches.end() ? std::span<const TallyBatch>() : own->second;
}

void Evidence::restore(const SavedHost& host, Instant now) {
  HostRecord& record = hosts_[host.status->name];
  if (record.status) {
    return;
  }
  static_cast<SavedHost&>(record) = host;
  record.heard = now;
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
    note_contacts(batch);
    keep(record, std::move(batch));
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
  record.findings = judge_host(*record.status);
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

void Evidence::note_contacts(const TallyBatch& batch) {
  for (const Tally& tally : batch.tallies) {
    if (tally.lost < tally.sent) {
      Contact& peer = contacts_[tally.peer];
      peer.answered = std::max(peer.answered, batch.last);
      contacts_[batch.port].got_answer = batch.last;
    }
  }
  // A port that nobody answers is no witness, unless it has nobody else to ask.
  constexpr std::size_t kLonePair = 2;
  if (batch.last - contact(batch.port).got_answer > kLossDeadline && hosts_.size() > kLonePair) {
    return;
  }
  for (const Tally& tally : batch.tallies) {
    if (tally.lost == tally.sent) {
      Contact& peer = contacts_[tally.peer];
      peer.unanswered = std::max(peer.unanswered, batch.last);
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
  const Run run(outcome.from, outcome.to, outcome.probe);
  if (!outcome.failed()) {
    failures_.erase(run);
    successes_[run] = {outcome.ended, outcome.size,
                       outcome.figures.contains(kSharedFigure) ? 0 : outcome.figures["gbps"]};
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

void Evidence::take_knock(const std::string& host, bool answered, Instant when) {
  if (const auto known = hosts_.find(host); known != hosts_.end()) {
    (answered ? known->second.knock_answered : known->second.knock_unanswered) = when;
  }
}

bool Evidence::forget(const std::string& host) {
  ++version_;
  std::erase_if(names_, [&](const auto& entry) { return entry.second == host; });
  return hosts_.erase(host) > 0;
}

void Evidence::expire(Instant now) {
  if (now - expired_ < 5s) {
    return;
  }
  expired_ = now;
  const Instant oldest = now - kLongestWindow - kLossDeadline;
  for (auto& [name, record] : hosts_) {
    for (auto& [port, batches] : record.batches) {
      std::erase_if(batches, [&](const TallyBatch& batch) { return batch.first < oldest; });
    }
    std::erase_if(record.batches, [](const auto& entry) { return entry.second.empty(); });
  }
  std::erase_if(failures_, [&](const auto& entry) { return entry.second.last.ended < oldest; });
  std::erase_if(successes_, [&](const auto& entry) { return entry.second.ended < oldest; });
  std::erase_if(contacts_, [&](const auto& entry) {
    const Contact& contact = entry.second;
    return std::max({contact.answered, contact.unanswered, contact.got_answer}) < oldest;
  });
}

void Evidence::pardon(const std::set<EpochPair>& pairs, Instant until) {
  if (pairs.empty()) {
    return;
  }
  for (auto& [name, record] : hosts_) {
    for (auto& [port, batches] : record.batches) {
      for (TallyBatch& batch : batches) {
        std::erase_if(batch.tallies, [&](const Tally& tally) {
          return tally.lost + tally.corrupt > 0 && batch.first <= until &&
                 pairs.contains(pair_of(batch.port, tally.peer));
        });
      }
    }
  }
  std::erase_if(failures_, [&](const auto& entry) {
    const Outcome& outcome = entry.second.last;
    return outcome.started <= until && pairs.contains(pair_of(outcome.from, outcome.to));
  });
}

Contact Evidence::contact(Epoch port) const {
  const auto known = contacts_.find(port);
  return known == contacts_.end() ? Contact{} : known->second;
}

}  // namespace ibmedic::cluster
