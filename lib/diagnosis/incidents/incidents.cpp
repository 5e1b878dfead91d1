#include "lib/diagnosis/incidents/incidents.hpp"

#include <fmt/format.h>

#include "lib/base/random.hpp"
#include "lib/diagnosis/correlate/explains.hpp"
#include "lib/diagnosis/incidents/matching.hpp"
#include "lib/diagnosis/observations.hpp"
#include "lib/report/words.hpp"

namespace ibmedic::diagnosis {
namespace {

// After a restart, silent agents are judged from 30 s on.
constexpr Duration kFindingAgain = 45s;
constexpr int kLongestHold = 12;  // times clear_after
constexpr int kRemembered = 6;    // times its hold

// Ports come back one by one and hosts take minutes to boot, and the last is no more at fault than
// the first.
Duration grace_of(const Incident& incident) {
  const auto is_of_hosts = [](const Symptom& one) { return family_of(one) == "presence"; };
  const Fault& fault = incident.fault;
  return is_of_hosts(fault.lead) || std::ranges::any_of(fault.explained, is_of_hosts) ? 3min : 1min;
}

// What a fault leaves behind is gone by then: a port's wait for its subnet manager, or the errors
// that counters are yet to show.
Duration aftermath_of(const Symptom& lesser) { return lesser.kind == Kind::kErrors ? 150s : 30s; }

// Congestion is worth a warning where it lasts and spreads.
void weigh_congestion(Fault& fault, Duration age) {
  constexpr Duration kLasting = 5min;
  constexpr std::size_t kSpread = 8;
  const auto is_wide = [](const Symptom& one) {
    return one.subject.kind == Subject::Kind::kSwitch || one.backed_up + 1 >= kSpread;
  };
  const auto* common = std::get_if<CommonFigures>(&fault.lead.figures);
  if (fault.lead.kind == Kind::kCongestion && age >= kLasting &&
      (is_wide(fault.lead) || std::ranges::any_of(fault.explained, is_wide) ||
       (common != nullptr && common->count >= kSpread))) {
    fault.lead.severity = Severity::kWarning;
  }
}

}  // namespace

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
      part_id(lead.subject) == part_id(shown.subject) || lead.has_alternative(shown.subject);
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
  std::erase_if(ended_, [&](const auto& one) {
    return now - one.second.present > kRemembered * one.second.hold;
  });
  for (Incident& incident : incidents_) {
    std::erase_if(incident.victims, [&, grace = grace_of(incident)](const auto& victim) {
      return now - victim.second > std::min(grace, std::max(clear_after_, kLossDeadline));
    });
  }
  const Matches matches = match(incidents_, faults, graph);
  std::set<const Incident*> present;
  for (const auto& [index, known] : matches.faults) {
    Incident& incident = known != nullptr ? *known : open(faults[index], now);
    renew(incident, std::move(faults[index]), now);
    present.insert(&incident);
  }
  for (const auto& [outage, stragglers] : matches.stragglers) {
    std::vector<std::string>& cut_off = outage->fault.lead.cut_off_hosts;
    std::set<std::string> hosts = stragglers;
    if (!present.insert(outage).second) {
      hosts.insert(cut_off.begin(), cut_off.end());
    }
    cut_off.assign(hosts.begin(), hosts.end());
    outage->present = outage->severe = now;
  }
  for (Incident* incident : matches.unchanged) {
    present.insert(incident);
    incident->present = now;
  }
  incidents_.remove_if([&](Incident& incident) {
    incident.clearing = !present.contains(&incident);
    const Duration hold = hold_of(incident);
    const bool ends = incident.clearing && now - incident.present > hold;
    if (ends && hold > 0s && incident.fault.lead.severity != Severity::kInfo) {
      ended_[key_of(incident.fault.lead)] = {incident.present, incident.hold};
    }
    return ends || matches.absorbed.contains(&incident);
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
    finding.unchecked = finding.unchecked && !incident.clearing;
    // Victims are free once their cause is over, or critical only by its hold.
    if (incident.clearing || incident.severe < incident.present) {
      finding.cut_off_hosts.clear();
    }
    if (incident.restored) {
      finding.evidence.emplace_back("Not confirmed since the collector restarted.");
    }
  }
  return findings;
}

}  // namespace ibmedic::diagnosis
