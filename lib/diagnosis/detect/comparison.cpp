// The odd one out among like hosts and ports.

#include <fmt/format.h>

#include <iterator>

#include "lib/diagnosis/audit/odd_ones.hpp"
#include "lib/diagnosis/audit/slow_ports.hpp"
#include "lib/diagnosis/detection.hpp"
#include "lib/diagnosis/host_findings.hpp"

namespace ibmedic::diagnosis {
namespace {

constexpr Duration kIsolatedAfter = 10s;

// An agent without umad learns its fabric only from answered pings, so a cable that was dead from
// the start leaves its port in a group of its own.
void find_isolated_ports(const Inputs& inputs, std::vector<Finding>& findings) {
  using Position = std::tuple<std::string, std::uint16_t, std::string>;
  const auto position_of = [](const Member& member) {
    const PortInfo& info = info_of(member);
    return Position(member.reach_kind, info.sm_lid, info.key());
  };
  std::vector<const Group*> lone;
  for (const Group& group : inputs.membership.groups()) {
    const Member& first = group.members.front();
    if (group.members.size() == 1 && info_of(first).infiniband && info_of(first).sm_guid == 0 &&
        inputs.now - std::max(first.port->since, first.host->attentive_since) >= kIsolatedAfter) {
      lone.push_back(&group);
    }
  }
  std::map<Position, std::set<const Group*>> fabrics;
  for (const Group& group : inputs.membership.groups()) {
    for (const Member& member : group.members) {
      if (!lone.empty() && group.members.size() > 1) {
        fabrics[position_of(member)].insert(&group);
      }
    }
  }
  for (const Group* group : lone) {
    if (fabrics[position_of(group->members.front())].size() == 1 && !inputs.paused) {
      const LinkEnd& end = group->endpoints.front().end;
      findings.push_back(
          {.code = "port_isolated",
           .severity = Severity::kWarning,
           .subject = host_subject(end),
           .summary = fmt::format(
               "{} is active and has reached no peer, though the same port of other hosts has.",
               describe(end)),
           .action =
               "Check its cable and partitions. If it is on a fabric of its own, exclude it."});
    }
  }
}

}  // namespace

void detect_comparison(const Inputs& inputs, Detection& detection) {
  // It walks every port, and its answers seldom change.
  constexpr Duration kRestForEachPort = 1ms;
  const bool in_flux = inputs.now - inputs.membership_changed <= kIsolatedAfter + 5s;
  const auto ports = std::ssize(inputs.membership.ports());
  if (!inputs.is_due(std::max<Duration>(in_flux ? 1s : 30s, kRestForEachPort * ports))) {
    return detection.repeat(Source::kComparison);
  }
  std::vector<Finding> findings = find_odd_ones(inputs.evidence, inputs.membership);
  std::ranges::move(find_slow_ports(inputs.evidence, inputs.membership),
                    std::back_inserter(findings));
  find_isolated_ports(inputs, findings);
  // A silent host may have changed since.
  const auto is_current = [&](const Subject& subject) {
    const auto host = inputs.evidence.hosts().find(subject.own_host());
    return host == inputs.evidence.hosts().end() || host->second.reporting(inputs.now);
  };
  for (Finding& finding : findings) {
    if (is_current(finding.subject)) {
      detection.add(reported(std::move(finding), Source::kComparison));
    }
  }
  detection.keep_unless(Source::kComparison,
                        [&](const Symptom& old) { return is_current(old.subject); });
}

}  // namespace ibmedic::diagnosis
