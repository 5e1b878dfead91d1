#include "lib/diagnosis/incidents/matching.hpp"

#include <unordered_map>

#include "lib/diagnosis/correlate/explains.hpp"

namespace ibmedic::diagnosis {
namespace {

std::vector<std::string> hosts_in(const Symptom& lead) {
  const std::string host = lead.subject.own_host();
  return !host.empty()                         ? std::vector{host}
         : lead.source == Source::kCommonCause ? lead.cut_off_hosts
                                               : std::vector<std::string>();
}

bool is_straggler(const Symptom& lead, const Incident& incident) {
  const Symptom& cause = incident.fault.lead;
  const std::string_view family = family_of(lead);
  // Hosts that lose power together are found unreachable one by one, as others ping them.
  const bool graver = lead.severity > cause.severity;
  if (incident.victims.empty() || (family != "path" && family != "presence") ||
      level_of(lead.subject) < level_of(cause.subject) ||
      (graver && (family != "presence" || family_of(cause) != family))) {
    return false;
  }
  const std::vector<std::string> hosts = hosts_in(lead);
  return !hosts.empty() && std::ranges::all_of(hosts, [&](const std::string& host) {
    return incident.victims.contains(host);
  });
}

// Whether its port is down, which that of its incident was not.
bool has_gone_down(const Fault& fault, const Incident& incident) {
  const auto is_news = [&](const Symptom& symptom) {
    return is_inactive(symptom) && !incident.serials.contains(symptom.serial);
  };
  return !fault.lead.subject.own_host().empty() &&
         (is_news(fault.lead) || std::ranges::any_of(fault.explained, is_news));
}

class Matcher {
 public:
  Matcher(std::list<Incident>& incidents, const PartGraph& graph)
      : incidents_(incidents), graph_(graph) {
    for (Incident& incident : incidents) {
      by_key_.emplace(key_of(incident.fault.lead), &incident);
      for (const std::uint64_t serial : incident.serials) {
        by_serial_[serial] = &incident;
      }
    }
  }

  Matches run(const std::vector<Fault>& faults) {
    // An incident goes first to the fault on its own part, and there to one that is not tentative.
    std::vector<Incident*> same(faults.size());
    for (const bool tentative : {false, true}) {
      for (std::size_t index = 0; index < faults.size(); ++index) {
        if (faults[index].lead.tentative == tentative) {
          same[index] = take(find_same(faults[index].lead));
        }
      }
    }
    std::vector<std::size_t> shown;
    for (std::size_t index = 0; index < faults.size(); ++index) {
      const Symptom& lead = faults[index].lead;
      const bool is_new = same[index] == nullptr || same[index]->clearing;
      const bool may_straggle = is_new || has_gone_down(faults[index], *same[index]);
      if (Incident* outage = may_straggle ? find_outage(lead, same[index]) : nullptr) {
        if (!is_new) {
          result_.unchanged.insert(same[index]);
        }
        const std::vector<std::string> hosts = hosts_in(lead);
        result_.stragglers[outage].insert(hosts.begin(), hosts.end());
      } else if (same[index] != nullptr || (!lead.tentative && !is_left_over(lead))) {
        shown.push_back(index);
      }
    }
    for (const std::size_t index : shown) {
      result_.faults.emplace_back(index, join_earlier(faults[index], same[index]));
    }
    return std::move(result_);
  }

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

  Incident* find_outage(const Symptom& lead, const Incident* own) const {
    const auto found = std::ranges::find_if(incidents_, [&](const Incident& incident) {
      return &incident != own && is_straggler(lead, incident);
    });
    return found == incidents_.end() ? nullptr : &*found;
  }

  // A remark that a fault explained is not made while that fault clears.
  bool is_left_over(const Symptom& lead) const {
    return lead.kind == Kind::kRetries &&
           std::ranges::any_of(incidents_, [&](const Incident& incident) {
             return incident.fault.lead.kind != Kind::kRetries &&
                    explains(incident.fault.lead, lead, graph_);
           });
  }

  // Whether it is an earlier view of this fault, which the detectors no longer take.
  bool is_earlier_view(const Incident& incident, const Fault& fault) const {
    const Symptom& old = incident.fault.lead;
    const Symptom& lead = fault.lead;
    if (family_of(old) == family_of(lead) &&
        (old.has_alternative(lead.subject) || lead.has_alternative(old.subject) ||
         lead.kind == Kind::kCongestion)) {
      return old.kind != Kind::kDelay || lead.kind != Kind::kCongestion || !incident.clearing;
    }
    // Of two hosts that failed together, one has been convicted since.
    return explains(lead, old, graph_) ||
           (code_of(old) == code_of(lead) &&
            std::ranges::count(old.subject.hosts, lead.subject.own_host()) > 0);
  }

  // Of the incidents that it continues, the oldest goes on.
  Incident* join_earlier(const Fault& fault, Incident* match) {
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
    for (Incident& incident : incidents_) {
      if (match == nullptr && !taken_.contains(&incident) && is_earlier_view(incident, fault)) {
        earlier.push_back(&incident);
      }
    }
    // Ports that wait for a subnet manager say nothing of a fault that one of them had before.
    std::erase_if(earlier, [&](const Incident* one) {
      const Symptom& old = one->fault.lead;
      return fault.lead.kind == Kind::kUnmanaged && old.kind != Kind::kUnmanaged &&
             level_of(old.subject) > level_of(fault.lead.subject);
    });
    std::ranges::sort(earlier, {},
                      [](const Incident* one) { return std::tie(one->began, one->id); });
    for (Incident* incident : earlier) {
      if (take(incident) != nullptr) {
        if (match == nullptr) {
          match = incident;
        } else if (!result_.stragglers.contains(incident)) {
          result_.absorbed.insert(incident);
        }
      }
    }
    return match;
  }

  std::list<Incident>& incidents_;
  const PartGraph& graph_;
  std::multimap<std::string, Incident*> by_key_;
  std::unordered_map<std::uint64_t, Incident*> by_serial_;
  std::set<const Incident*> taken_;
  Matches result_;
};

}  // namespace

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
  return std::string(family_of(symptom)) + ' ' + place_id(symptom);
}

Matches match(std::list<Incident>& incidents, const std::vector<Fault>& faults,
              const PartGraph& graph) {
  return Matcher(incidents, graph).run(faults);
}

}  // namespace ibmedic::diagnosis
