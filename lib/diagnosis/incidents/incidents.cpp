#include "lib/diagnosis/incidents/incidents.hpp"

#include <fmt/format.h>

#include <unordered_map>

#include "lib/base/random.hpp"
#include "lib/diagnosis/correlate/explains.hpp"
#include "lib/diagnosis/observations.hpp"
#include "lib/report/words.hpp"

namespace ibmedic::diagnosis {
namespace {

// After a restart, silent agents are judged from 30 s on.
constexpr Duration kFindingAgain = 45s;
constexpr int kLongestHold = 12;  // times clear_after
constexpr int kRemembered = 6;    // times its hold

// Symptoms of one family on one part are stages of one fault.
std::string_view family_of(const Symptom& symptom) {
  switch (symptom.kind) {
    case Kind::kFlapping:
    case Kind::kDown:
    case Kind::kUnmanaged:
    case Kind::kDead:
    case Kind::kLoss:
    case Kind::kErrors:
      return "path";
    case Kind::kUnreachable:
    case Kind::kStalled:
    case Kind::kSilent:
      return "presence";
    case Kind::kCongestion:
    case Kind::kDelay:
      return "delay";
    default:
      return code_of(symptom);
  }
}

std::string key_of(const Symptom& symptom) {
  return std::string(family_of(symptom)) + ' ' + part_id(symptom.subject);
}

bool may_be(const Symptom& vague, const Subject& part) {
  return part.kind != Subject::Kind::kFabric &&
         std::ranges::any_of(vague.alternatives, [id = part_id(part)](const Subject& one) {
           return part_id(one) == id;
         });
}

// Ports come back one by one and hosts take minutes to boot, and the last is no more at fault than
// the first.
Duration grace_of(const Incident& incident) {
  return family_of(incident.fault.lead) == "presence" ? 3min : 1min;
}

// What a fault leaves behind is gone by then: a port's wait for its subnet manager, or the errors
// that counters are yet to show.
Duration aftermath_of(const Symptom& lesser) { return lesser.kind == Kind::kErrors ? 150s : 30s; }

std::vector<std::string> hosts_in(const Symptom& lead) {
  const std::string host = lead.subject.own_host();
  return !host.empty()                         ? std::vector{host}
         : lead.source == Source::kCommonCause ? lead.cut_off_hosts
                                               : std::vector<std::string>();
}

bool is_straggler(const Symptom& lead, const Incident& incident, Instant now) {
  const Symptom& cause = incident.fault.lead;
  const std::string_view family = family_of(lead);
  // Hosts that lose power together are found unreachable one by one, within seconds.
  const bool graver = lead.severity > cause.severity;
  if (incident.victims.empty() || (family != "path" && family != "presence") ||
      level_of(lead.subject) < level_of(cause.subject) ||
      (graver && (family != "presence" || family_of(cause) != family))) {
    return false;
  }
  const std::vector<std::string> hosts = hosts_in(lead);
  return !hosts.empty() && std::ranges::all_of(hosts, [&](const std::string& host) {
    const auto victim = incident.victims.find(host);
    return victim != incident.victims.end() && (!graver || now - victim->second < 5s);
  });
}

// Congestion is worth a warning where it lasts and spreads.
void weigh_congestion(Fault& fault, Duration age) {
  constexpr Duration kLasting = 5min;
  constexpr std::size_t kSpread = 8;
  const auto on_switch = [](const Symptom& one) {
    return one.subject.kind == Subject::Kind::kSwitch;
  };
  const auto* common = std::get_if<CommonFigures>(&fault.lead.figures);
  if (fault.lead.kind == Kind::kCongestion && age >= kLasting &&
      (on_switch(fault.lead) || std::ranges::any_of(fault.explained, on_switch) ||
       (common != nullptr && common->count >= kSpread))) {
    fault.lead.severity = Severity::kWarning;
  }
}

}  // namespace

// Finds for each fault of one round the incident that it continues.
class Incidents::Round {
 public:
  Round(Incidents& owner, const PartGraph& graph, Instant now)
      : owner_(owner), graph_(graph), now_(now) {
    for (Incident& incident : owner.incidents_) {
      by_key_.emplace(key_of(incident.fault.lead), &incident);
      for (const std::uint64_t serial : incident.serials) {
        by_serial_[serial] = &incident;
      }
    }
  }

  void run(std::vector<Fault> faults) {
    std::vector<Incident*> matches;
    matches.reserve(faults.size());
    for (const Fault& fault : faults) {
      matches.push_back(take(find_same(fault.lead)));
    }
    std::map<Incident*, std::vector<std::string>> stragglers;
    for (std::size_t index = 0; index < faults.size(); ++index) {
      Fault& fault = faults[index];
      Incident* outage = matches[index] == nullptr ? find_outage(fault.lead) : nullptr;
      if (outage != nullptr) {
        std::ranges::move(hosts_in(fault.lead), std::back_inserter(stragglers[outage]));
      } else if (matches[index] != nullptr || !is_left_over(fault.lead)) {
        place(std::move(fault), matches[index]);
      }
    }
    for (auto& [outage, hosts] : stragglers) {
      std::vector<std::string>& cut_off = outage->fault.lead.cut_off_hosts;
      if (!taken_.insert(outage).second) {
        hosts.insert(hosts.end(), cut_off.begin(), cut_off.end());
      }
      std::ranges::sort(hosts);
      cut_off.assign(hosts.begin(), std::ranges::unique(hosts).begin());
      outage->present = now_;
    }
  }

  bool is_present(const Incident& incident) const { return taken_.contains(&incident); }
  bool is_absorbed(const Incident& incident) const { return absorbed_.contains(&incident); }

 private:
  Incident* take(Incident* incident) {
    return incident != nullptr && taken_.insert(incident).second ? incident : nullptr;
  }

  Incident* find_same(const Symptom& lead) const {
    for (auto [known, end] = by_key_.equal_range(key_of(lead)); known != end; ++known) {
      Incident* incident = known->second;
      // Without its victims, which it has let go, one on the fabric is known by those it had.
      const auto was_victim = [&](const std::string& host) {
        return incident->victims.contains(host);
      };
      if (!taken_.contains(incident) && (!lead.tentative || !incident->clearing) &&
          (is_same_part(lead, incident->fault.lead) ||
           std::ranges::any_of(lead.cut_off_hosts, was_victim))) {
        return incident;
      }
    }
    return nullptr;
  }

  Incident* find_outage(const Symptom& lead) const {
    const auto found = std::ranges::find_if(owner_.incidents_, [&](const Incident& incident) {
      return !absorbed_.contains(&incident) && is_straggler(lead, incident, now_);
    });
    return found == owner_.incidents_.end() ? nullptr : &*found;
  }

  // A remark that a fault explained is not made while that fault clears.
  bool is_left_over(const Symptom& lead) const {
    return lead.kind == Kind::kRetries &&
           std::ranges::any_of(owner_.incidents_, [&](const Incident& incident) {
             return incident.fault.lead.kind != Kind::kRetries &&
                    explains(incident.fault.lead, lead, graph_);
           });
  }

  // Whether it is an earlier view of this fault, which the detectors no longer take.
  bool is_earlier_view(const Incident& incident, const Fault& fault) const {
    const Symptom& old = incident.fault.lead;
    const Symptom& lead = fault.lead;
    if (family_of(old) == family_of(lead) &&
        (may_be(old, lead.subject) || may_be(lead, old.subject) ||
         lead.kind == Kind::kCongestion)) {
      return old.kind != Kind::kDelay || lead.kind != Kind::kCongestion || !incident.clearing;
    }
    // Of two hosts that failed together, one has been convicted since.
    return explains(lead, old, graph_) ||
           (code_of(old) == code_of(lead) &&
            std::ranges::count(old.subject.hosts, lead.subject.own_host()) > 0);
  }

  void place(Fault fault, Incident* match) {
    if (fault.lead.tentative && match == nullptr) {
      return;
    }
    std::vector<Incident*> earlier;
    const auto note = [&](const Symptom& symptom) {
      std::vector<std::uint64_t> serials = symptom.replaced;
      serials.push_back(symptom.serial);
      for (const std::uint64_t serial : serials) {
        if (const auto known = by_serial_.find(serial); known != by_serial_.end()) {
          earlier.push_back(known->second);
        }
      }
    };
    note(fault.lead);
    std::ranges::for_each(fault.explained, note);
    for (Incident& incident : owner_.incidents_) {
      if (match == nullptr && !taken_.contains(&incident) && is_earlier_view(incident, fault)) {
        earlier.push_back(&incident);
      }
    }
    std::ranges::sort(earlier, {},
                      [](const Incident* one) { return std::tie(one->began, one->id); });
    for (Incident* incident : earlier) {
      if (take(incident) != nullptr) {
        if (match == nullptr) {
          match = incident;
        } else {
          absorbed_.insert(incident);
        }
      }
    }
    if (match == nullptr) {
      match = take(&owner_.open(fault, now_));
    }
    owner_.renew(*match, std::move(fault), now_);
  }

  Incidents& owner_;
  const PartGraph& graph_;
  Instant now_;
  std::multimap<std::string, Incident*> by_key_;
  std::unordered_map<std::uint64_t, Incident*> by_serial_;
  std::set<const Incident*> taken_;
  std::set<const Incident*> absorbed_;
};

// It at most doubles, and grows only as much as it takes to bridge such an absence.
Duration Incidents::longer(Duration hold, Duration absence) const {
  return std::min(hold + std::min(hold, absence), kLongestHold * clear_after_);
}

Incident& Incidents::open(Fault fault, Instant now) {
  constexpr std::uint64_t kTwelveDigits = 0xffff'ffff'ffff;
  Incident incident{.id = fmt::format("{:012x}", mix(salt_, ++opened_) & kTwelveDigits),
                    .began = now,
                    .present = now,
                    .hold = clear_after_};
  if (const auto last = ended_.extract(key_of(fault.lead))) {
    incident.hold = longer(last.mapped().hold, now - last.mapped().present);
  }
  incident.fault = std::move(fault);
  return incidents_.emplace_back(std::move(incident));
}

void Incidents::renew(Incident& incident, Fault fault, Instant now) const {
  Symptom& lead = fault.lead;
  Symptom& shown = incident.fault.lead;
  if (incident.clearing && !incident.restored) {
    incident.hold = longer(incident.hold, now - incident.present);
    incident.returned = true;
  }
  incident.present = now;
  incident.restored = incident.restored && lead.unchecked;
  incident.serials = {lead.serial};
  for (const Symptom& symptom : fault.explained) {
    incident.serials.insert(symptom.serial);
  }
  incident.serials.erase(0);
  for (const std::string& host :
       lead.subject.own_host().empty() ? lead.cut_off_hosts : std::vector<std::string>()) {
    incident.victims[host] = now;
  }
  weigh_congestion(fault, lead.last_seen - lead.began);
  // A brief loss that comes again is no failover.
  if (incident.returned && lead.source == Source::kPings && lead.kind != Kind::kCongestion) {
    lead.severity = std::max(lead.severity, Severity::kWarning);
  }
  const bool same_part =
      part_id(lead.subject) == part_id(shown.subject) || may_be(lead, shown.subject);
  if (same_part && family_of(lead) == family_of(shown)) {
    // The severity falls only once it has been lower for as long as the fault would be held.
    if (lead.severity < shown.severity && now - incident.severe < incident.hold) {
      lead.severity = shown.severity;
    } else {
      incident.severe = now;
    }
    // What says less does not replace what was seen until it has outlasted that.
    auto rank = rank_of(lead);
    rank.back() = shown.unchecked;
    if (rank > rank_of(shown) &&
        lead.last_seen < shown.last_seen + std::min(aftermath_of(lead), clear_after_)) {
      shown.severity = lead.severity;
      shown.unchecked = lead.unchecked;
      shown.cut_off_hosts =
          shown.subject.own_host().empty() ? lead.cut_off_hosts : shown.cut_off_hosts;
      return;
    }
  } else {
    incident.severe = now;
    if (!lead.subject.own_host().empty()) {
      incident.victims.clear();
    }
  }
  incident.fault = std::move(fault);
}

// Only a culprit waits: not a remark, a subnet manager that has taken over, or a state that each
// sweep reads anew.
Duration Incidents::hold_of(const Incident& incident) const {
  const Symptom& lead = incident.fault.lead;
  if (incident.restored) {
    return std::max(clear_after_, kFindingAgain);
  }
  const bool remark = lead.severity == Severity::kInfo && lead.source != Source::kPings &&
                      lead.kind != Kind::kCongestion;
  const bool state = lead.source == Source::kSweep && lead.kind == Kind::kOther;
  return remark || state || lead.kind == Kind::kUnmanaged ? 0s : incident.hold;
}

void Incidents::update(std::vector<Fault> faults, const PartGraph& graph, Instant now) {
  if (faults.empty() && incidents_.empty()) {
    return;
  }
  for (Incident& incident : incidents_) {
    std::erase_if(incident.victims, [&, grace = grace_of(incident)](const auto& victim) {
      return now - victim.second > std::min(grace, std::max(clear_after_, kLossDeadline));
    });
  }
  Round round(*this, graph, now);
  round.run(std::move(faults));
  std::erase_if(ended_, [&](const auto& one) {
    return now - one.second.present > kRemembered * one.second.hold;
  });
  incidents_.remove_if([&](Incident& incident) {
    incident.clearing = !round.is_present(incident);
    const Duration hold = hold_of(incident);
    const bool ends = incident.clearing && now - incident.present > hold;
    if (ends && hold > 0s && incident.fault.lead.severity != Severity::kInfo) {
      ended_[key_of(incident.fault.lead)] = {incident.present, incident.hold};
    }
    return ends || round.is_absorbed(incident);
  });
}

void Incidents::restore(const std::string& id, Symptom symptom, bool clearing, Instant now) {
  const auto again = std::ranges::find_if(incidents_, [&](const Incident& incident) {
    return !incident.restored && key_of(incident.fault.lead) == key_of(symptom);
  });
  if (again != incidents_.end()) {
    again->id = id;
    return;
  }
  const std::uint64_t serial = symptom.serial;
  incidents_.push_front({.id = id,
                         .fault = {std::move(symptom)},
                         .present = now,
                         .hold = clear_after_,
                         .clearing = clearing,
                         .restored = true,
                         .severe = now,
                         .serials = {serial}});
}

bool Incidents::forget(const std::function<bool(const Subject&)>& is_named) {
  return incidents_.remove_if(
             [&](const Incident& one) { return is_named(one.fault.lead.subject); }) > 0;
}

std::vector<Finding> Incidents::findings() const {
  std::vector<Finding> findings;
  findings.reserve(incidents_.size());
  for (const Incident& incident : incidents_) {
    Finding& finding = findings.emplace_back(to_finding(incident.fault));
    finding.id = incident.id;
    finding.clearing = incident.clearing;
    if (incident.clearing) {
      // Victims are free once their cause is over.
      finding.cut_off_hosts.clear();
      finding.unchecked = false;
    }
    if (incident.restored) {
      finding.evidence.emplace_back("Not confirmed since the collector restarted.");
    }
  }
  return findings;
}

}  // namespace ibmedic::diagnosis
