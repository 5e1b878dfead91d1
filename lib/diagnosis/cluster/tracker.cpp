#include "lib/diagnosis/cluster/tracker.hpp"

#include <algorithm>
#include <map>

#include "lib/diagnosis/paths/part.hpp"

namespace ibmedic::cluster {
namespace {

constexpr std::string_view kPath = "path";
constexpr std::string_view kPresence = "presence";

// Codes of one family are stages of one fault, and a subject has one finding of each family.
std::string_view family_of(const Finding& finding) {
  static const std::map<std::string, std::string_view> kFamilies = {
      {"port_down", kPath},
      {"link_down", kPath},
      {"switch_down", kPath},
      {"packet_loss", kPath},
      {"agent_silent", kPresence},
      {"host_unreachable", kPresence},
      {"receiver_not_ready", kPresence}};
  const auto family = kFamilies.find(finding.code);
  return family == kFamilies.end() ? finding.code : family->second;
}

using Key = std::pair<std::string, Subject>;
Key key_of(const Finding& finding) {
  return {std::string(family_of(finding)), on_host(finding.subject)};
}

bool is_total(const Finding& finding) { return finding.code.ends_with("_down"); }

// A switch, or the fabric, that took its hosts' ports with it.
bool is_outage(const Finding& finding) {
  return finding.code == "switch_down" ||
         (finding.code == "port_down" && finding.subject.own_host().empty());
}

}  // namespace

std::vector<Sighting> Tracker::update(std::vector<Sighting> sightings,
                                      std::span<const Finding> from_fabric, Instant now) {
  std::map<Key, std::size_t> positions;
  for (std::size_t index = 0; index < held_.size(); ++index) {
    positions[key_of(held_[index].finding)] = index;
  }
  remarks_.clear();
  for (Sighting& sighting : sightings) {
    if (sighting.finding.severity == Severity::kInfo) {
      remarks_.push_back(std::move(sighting.finding));
    } else if (const auto known = positions.find(key_of(sighting.finding));
               known != positions.end()) {
      refresh(held_[known->second], std::move(sighting), now);
    } else if (now - sighting.last_seen <= sighting.quiet) {
      positions[key_of(sighting.finding)] = held_.size();
      held_.push_back(std::move(sighting));
    }
  }
  for (Sighting& sighting : held_) {
    sighting.finding.clearing = now - sighting.last_seen > sighting.quiet;
  }
  drop_superseded();
  note_victims(from_fabric, now);
  drop_victims();
  const auto has_ended = [&](const Sighting& sighting) {
    return now - sighting.last_seen > std::max(clear_after_, sighting.quiet);
  };
  // Left to slide out of the long window, the last of a repaired fault's losses fit other parts.
  constexpr Duration kSurelyOver = 30s;
  std::vector<Sighting> over;
  for (Sighting& sighting : held_) {
    if ((has_ended(sighting) || now - sighting.last_seen > kSurelyOver) &&
        !std::exchange(sighting.pardoned, true)) {
      over.push_back(sighting);
    }
  }
  std::erase_if(held_, has_ended);
  return over;
}

void Tracker::refresh(Sighting& known, Sighting sighting, Instant now) {
  // The window that holds a repair shows part of a dead link's probes lost, which is no news.
  const bool fading = is_total(known.finding) && !is_total(sighting.finding) &&
                      sighting.last_seen - known.last_seen < kLossDeadline;
  if (!known.is_vague() && sighting.is_vague()) {
    // A part that has been named exactly is not put in doubt by a window with too few losses, nor
    // by a port that waits for the subnet manager on its way back.
    constexpr Duration kWayBack = 30s;
    if (sighting.finding.code != "port_down") {
      sighting.finding = known.finding;
    } else if (now - known.last_seen < kWayBack) {
      return;
    }
  }
  const bool same_round = sighting.last_seen == known.last_seen;
  const bool stale = sighting.last_seen < known.last_seen ||
                     now - sighting.last_seen > sighting.quiet ||
                     (same_round && sighting.quiet > known.quiet);
  constexpr std::size_t kMostPairs = 1 << 16;
  if (known.pairs.size() > kMostPairs) {
    known.pairs.clear();
  }
  known.pairs.merge(sighting.pairs);
  if (fading && sighting.last_seen > known.last_seen) {
    // It must not end while losses still come in, or the last of them would be a new fault.
    known.quiet = std::max(known.quiet, sighting.last_seen - known.last_seen + kLossDeadline);
  }
  if (!fading && !stale) {
    known.finding = std::move(sighting.finding);
    known.last_seen = sighting.last_seen;
    known.quiet = sighting.quiet;
    known.pardoned = false;
  }
}

void Tracker::drop_superseded() {
  const auto outranks = [](const Sighting& better, const Sighting& worse) {
    if (family_of(better.finding) != family_of(worse.finding)) {
      return false;
    }
    const Subject& subject = better.finding.subject;
    if (worse.pairs.empty()) {
      // Of two hosts that failed together, one has been convicted since.
      return !better.finding.clearing && worse.finding.clearing &&
             std::ranges::count(worse.finding.subject.hosts, subject.own_host()) > 0;
    }
    const bool sharper = worse.is_vague() && !better.is_vague();
    const bool newer = better.last_seen > worse.last_seen + 1s;
    const bool as_new = better.last_seen + kLossDeadline > worse.last_seen;
    if (sharper && as_new && std::ranges::count(worse.finding.alternatives, subject) > 0) {
      return true;
    }
    return ((sharper && as_new) || (newer && (worse.is_vague() || !better.is_vague()))) &&
           mostly_among(worse.pairs, better.pairs);
  };
  for (auto worse = held_.begin(); worse != held_.end();) {
    const bool may_yield = !worse->pairs.empty() || !worse->finding.subject.hosts.empty();
    const bool yields = may_yield && std::ranges::any_of(held_, [&](const Sighting& better) {
                          return &better != &*worse && outranks(better, *worse);
                        });
    if (yields && is_outage(worse->finding)) {
      for (const std::string& host : worse->finding.cut_off_hosts) {
        victims_.erase(host);
      }
    }
    worse = yields ? held_.erase(worse) : worse + 1;
  }
}

void Tracker::note_victims(std::span<const Finding> from_fabric, Instant now) {
  const auto note = [&](const Finding& finding, Instant seen) {
    if (!is_outage(finding)) {
      return;
    }
    for (const std::string& host : finding.cut_off_hosts) {
      Instant& last = victims_[host];
      last = std::max(last, seen);
    }
  };
  for (const Finding& finding : from_fabric) {
    note(finding, now);
  }
  for (const Sighting& sighting : held_) {
    note(sighting.finding, sighting.last_seen);
  }
  // Ports come back one by one, and the last is no more at fault than the first.
  const Duration coming_back = std::clamp<Duration>(clear_after_, kLossDeadline, 1min);
  std::erase_if(victims_, [&](const auto& victim) { return now - victim.second > coming_back; });
}

void Tracker::drop_victims() {
  // An adapter on its way out fails in other ways first.
  std::set<std::string> bare;
  for (const Sighting& sighting : held_) {
    if (sighting.finding.code == "no_rdma_device" && !sighting.finding.clearing) {
      bare.insert(sighting.finding.subject.host);
    }
  }
  std::erase_if(held_, [&](const Sighting& sighting) {
    const Finding& finding = sighting.finding;
    const bool of_path = family_of(finding) == kPath;
    const std::string host = finding.subject.own_host();
    return ((of_path || finding.code == "host_unreachable") && victims_.contains(host)) ||
           ((of_path || finding.code == "qp_create_failed") && bare.contains(host));
  });
}

bool Tracker::is_coming_back(const std::string& host, Instant now) const {
  const auto victim = victims_.find(host);
  return victim != victims_.end() && victim->second < now;
}

void Tracker::forget_host(const std::string& host) {
  std::erase_if(held_, [&](const Sighting& one) { return one.finding.subject.own_host() == host; });
}

void Tracker::forget(const Subject& subject) {
  std::erase_if(held_, [&](const Sighting& one) {
    return paths::same_subject(one.finding.subject, subject);
  });
}

std::vector<Finding> Tracker::findings() const {
  std::vector<Finding> findings = remarks_;
  for (const Sighting& sighting : held_) {
    findings.push_back(sighting.finding);
  }
  return findings;
}

}  // namespace ibmedic::cluster
