#include "lib/diagnosis/correlate/correlate.hpp"

#include <numeric>
#include <set>
#include <unordered_map>

#include "lib/diagnosis/correlate/common_cause.hpp"
#include "lib/diagnosis/correlate/explains.hpp"

namespace ibmedic::diagnosis {
namespace {

std::vector<std::size_t> in_order_of_rank(const std::vector<Fault>& faults) {
  std::vector<std::array<int, 7>> ranks;
  ranks.reserve(faults.size());
  for (const Fault& fault : faults) {
    ranks.push_back(rank_of(fault.lead));
  }
  const auto key = [&](std::size_t index) {
    const Symptom& lead = faults[index].lead;
    return std::tuple(ranks[index], -static_cast<int>(lead.severity), lead.began, lead.source,
                      code_of(lead));
  };
  std::vector<std::size_t> order(faults.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](std::size_t one, std::size_t other) {
    const Symptom& a = faults[one].lead;
    const Symptom& b = faults[other].lead;
    return key(one) != key(other) ? key(one) < key(other)
                                  : std::tie(a.subject, a.alternatives, a.cut_off_hosts) <
                                        std::tie(b.subject, b.alternatives, b.cut_off_hosts);
  });
  return order;
}

// A host's port may be down with all those of its switch. It then has nothing to do with its
// cable's flaps, nor with what that cable showed before.
bool may_be_unrelated(const Symptom& port, const Symptom& cable) {
  constexpr Duration kTogether = 10s;
  return is_inactive(port) && !port.subject.own_host().empty() && is_same_part(port, cable) &&
         (cable.kind == Kind::kFlapping || cable.began < port.began - kTogether);
}

bool explains_before_common_causes(const Symptom& cause, const Symptom& effect,
                                   const PartGraph& graph) {
  return explains(cause, effect, graph) && !may_be_unrelated(cause, effect) &&
         !may_be_unrelated(effect, cause);
}

// That of a tentative one may yet appear.
bool explains_after_common_causes(const Symptom& cause, const Symptom& effect,
                                  const PartGraph& graph) {
  return explains(cause, effect, graph) && !(cause.tentative && may_be_unrelated(cause, effect)) &&
         !(effect.tentative && may_be_unrelated(effect, cause));
}

// Each fault joins the first before it that it is an effect of.
std::vector<Fault> fold_effects(std::vector<Fault> faults, const PartGraph& graph,
                                decltype(explains) is_cause) {
  std::vector<Fault> causes;
  // Only these can explain a symptom: those of its hosts, and those of no host.
  std::unordered_map<std::string, std::vector<std::size_t>> by_host;
  for (const std::size_t index : in_order_of_rank(faults)) {
    const Symptom& lead = faults[index].lead;
    const std::string host = lead.subject.own_host();
    std::set<std::string> hosts = {"", host};
    for (const Subject& other : lead.alternatives) {
      hosts.insert(other.own_host());
    }
    std::size_t first = causes.size();
    const auto consider = [&](std::size_t cause) {
      first = cause < first && is_cause(causes[cause].lead, lead, graph) ? cause : first;
    };
    for (const std::string& one : hosts) {
      std::ranges::for_each(by_host[one], consider);
    }
    // But the retries of a port may be any other's doing.
    for (std::size_t cause = 0;
         lead.kind == Kind::kRetries && cause < first && causes[cause].lead.kind != Kind::kRetries;
         ++cause) {
      consider(cause);
    }
    if (first < causes.size()) {
      absorb(causes[first], std::move(faults[index]));
    } else {
      by_host[host].push_back(causes.size());
      causes.push_back(std::move(faults[index]));
    }
  }
  return causes;
}

}  // namespace

std::vector<Fault> correlate(std::vector<Symptom> symptoms, const PartGraph& graph) {
  std::vector<Fault> faults;
  faults.reserve(symptoms.size());
  for (Symptom& symptom : symptoms) {
    faults.push_back({std::move(symptom)});
  }
  if (faults.size() < 2) {
    return faults;
  }
  // A common cause is sought only for what no symptom explains, and may then explain more.
  faults = fold_effects(std::move(faults), graph, explains_before_common_causes);
  return fold_effects(fold_common_causes(std::move(faults), graph), graph,
                      explains_after_common_causes);
}

}  // namespace ibmedic::diagnosis
