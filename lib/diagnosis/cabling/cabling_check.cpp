#include "lib/diagnosis/cabling/cabling_check.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "lib/diagnosis/cabling/differences.hpp"
#include "lib/diagnosis/cabling/fellows.hpp"
#include "lib/fabric/names.hpp"

namespace ibmedic::fabric {
namespace {

// A host's adapters come up one by one.
constexpr double kLongestBoot = 600;

}  // namespace

void CablingCheck::update(const Topology& topology, const KnownLinks& links,
                          const KnownLinks& forgotten, double now) {
  std::set<PortKey> down_ports;
  std::set<std::string> with_down_link;  // hosts and switches
  std::set<Guid> with_down_trunk;
  const auto note_down = [&](const KnownLinks& some) {
    for (const auto& [key, link] : some) {
      for (const KnownEnd& end : link.up ? std::span<const KnownEnd>() : link.ends) {
        down_ports.insert(end.key());
        with_down_link.insert(host_key(end.label.name.substr(0, end.label.name.find('/'))));
        with_down_trunk.insert(link.is_trunk() ? end.label.guid : 0);
      }
    }
  };
  note_down(links);
  comparison_ = plan_ && topology.cabled && !topology.nodes.empty()
                    ? std::make_shared<Comparison>(compare_cabling(topology, *plan_))
                    : nullptr;
  if (comparison_) {
    findings_ = cabling_findings(*comparison_, [&](const Cabling::Difference& cable) {
      return std::ranges::all_of(cable.planned, [&](const LinkEnd& end) {
        return end.guid != 0 ? down_ports.contains(key_of(end))
                             : with_down_link.contains(host_key(end.name));
      });
    });
    return;
  }
  note_down(forgotten);
  findings_ = rail_findings(topology);
  std::ranges::move(trunk_findings(topology), std::back_inserter(findings_));
  std::erase_if(findings_, [&](const Finding& finding) {
    return (finding.code == "rail_missing" &&
            with_down_link.contains(host_key(finding.subject.own_host()))) ||
           (finding.code == "uplinks_uneven" && with_down_trunk.contains(finding.subject.guid));
  });
  std::map<Subject, double> before = std::exchange(rail_missing_since_, {});
  for (const Finding& finding : findings_) {
    if (finding.code == "rail_missing") {
      rail_missing_since_[finding.subject] = before.try_emplace(finding.subject, now).first->second;
    }
  }
}

std::vector<Finding> CablingCheck::findings(const HostStates& hosts, double now, bool live) const {
  std::vector<Finding> shown;
  std::ranges::copy_if(findings_, std::back_inserter(shown), [&](const Finding& finding) {
    return finding.code != "rail_missing" ||
           ((!live || now - rail_missing_since_.at(finding.subject) >= kLongestBoot) &&
            !hosts.reporting.contains(finding.subject.own_host()));
  });
  return shown;
}

}  // namespace ibmedic::fabric
