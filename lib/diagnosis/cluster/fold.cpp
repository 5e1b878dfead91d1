#include "lib/diagnosis/cluster/fold.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "lib/base/hostlist.hpp"
#include "lib/diagnosis/cluster/judges.hpp"
#include "lib/fabric/subjects.hpp"

namespace ibmedic::cluster {
namespace {

// Takes out the findings that `key_of` gives a key, and sorts them by it.
template <typename Key>
std::map<Key, std::vector<Finding>> extract(std::vector<Finding>& findings, auto key_of) {
  std::map<Key, std::vector<Finding>> groups;
  std::vector<Finding> others;
  for (Finding& finding : findings) {
    const std::optional<Key> key = key_of(finding);
    (key ? groups[*key] : others).push_back(std::move(finding));
  }
  findings = std::move(others);
  return groups;
}

std::vector<std::string> hosts_of(const std::vector<Finding>& findings) {
  std::set<std::string> hosts;
  for (const Finding& finding : findings) {
    hosts.insert(finding.subject.own_host());
  }
  return {hosts.begin(), hosts.end()};
}

bool all_clearing(const std::vector<Finding>& findings) {
  return std::ranges::all_of(findings, &Finding::clearing);
}

}  // namespace

void fold_remarks(std::vector<Finding>& findings) {
  constexpr std::size_t kMostListed = 4;
  using Key = std::pair<std::string, std::string>;
  for (auto& [key, alike] : extract<Key>(findings, [](const Finding& one) {
         // These warnings tell of how hosts were built or set up, and not of one that has failed.
         const bool remark = one.severity == Severity::kInfo || one.code == "pcie_limited" ||
                             one.code == "acs_enabled";
         return remark && !one.subject.host.empty() ? std::optional(Key(one.code, one.summary))
                                                    : std::nullopt;
       })) {
    if (alike.size() > kMostListed) {
      alike[0].evidence = {fmt::format("On {}.", name_hosts(hosts_of(alike)))};
      alike[0].clearing = all_clearing(alike);
      alike[0].subject = {};
      alike.resize(1);
    }
    std::ranges::move(alike, std::back_inserter(findings));
  }
}

void fold_flaps(const Membership& membership, std::vector<Finding>& findings) {
  constexpr std::size_t kFewestHosts = 3;
  for (auto& [leaf, flaps] : extract<paths::SwitchId>(findings, [&](const Finding& one) {
         return one.code == "link_flapping" ? std::optional(membership.model().leaf_of(
                                                  membership.place_of(on_host(one.subject))))
                                            : std::nullopt;
       })) {
    // One bad cable must not make victims of the hosts whose links have flapped a little.
    const auto critical = std::ranges::partition(
        flaps, [](const Finding& one) { return one.severity != Severity::kCritical; });
    if (hosts_of({critical.begin(), critical.end()}).size() < kFewestHosts) {
      std::ranges::move(critical, std::back_inserter(findings));
      flaps.erase(critical.begin(), critical.end());
    }
    const std::vector<std::string> hosts = hosts_of(flaps);
    if (hosts.size() < kFewestHosts) {
      std::ranges::move(flaps, std::back_inserter(findings));
      continue;
    }
    const Finding& worst = *std::ranges::max_element(flaps, {}, &Finding::severity);
    findings.push_back(
        {.code = worst.code,
         .severity = worst.severity,
         .subject = leaf == paths::kNoSwitch
                        ? Subject()
                        : fabric::switch_subject(membership.model().topology(),
                                                 membership.model().node_of(leaf)),
         .summary = fmt::format("The links of {} hosts keep going down.", hosts.size()),
         .action = "Check the power and the log of the switch that they share.",
         .evidence = {worst.summary},
         .cut_off_hosts = hosts,
         .clearing = all_clearing(flaps)});
  }
}

void pool_cable_findings(std::vector<Finding>& own, std::vector<Finding>& from_fabric) {
  const auto swept = std::ssize(from_fabric);
  std::erase_if(own, [&](const Finding& finding) {
    const std::string& code = finding.code;
    if ((code != "link_errors" && code != "link_flapping" && code != "link_degraded") ||
        finding.subject.own_host().empty()) {
      return false;
    }
    const auto last = from_fabric.begin() + swept;
    const auto same = std::find_if(from_fabric.begin(), last, [&](const Finding& other) {
      return other.code == code && on_host(other.subject) == on_host(finding.subject);
    });
    if (same == last) {
      from_fabric.push_back(finding);
    } else {
      same->severity = std::max(same->severity, finding.severity);
      same->evidence.push_back(finding.summary);
    }
    return true;
  });
}

}  // namespace ibmedic::cluster
