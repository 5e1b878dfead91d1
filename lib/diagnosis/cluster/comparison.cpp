#include "lib/diagnosis/cluster/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "lib/diagnosis/cluster/odd_ones.hpp"
#include "lib/diagnosis/host_findings.hpp"

namespace ibmedic::cluster {
namespace {

// What a host says of itself is the closer evidence, and a silent one may have changed since.
bool is_worth_saying(const Scene& scene, const Finding& finding) {
  const auto host = scene.evidence.hosts().find(finding.subject.own_host());
  if (host == scene.evidence.hosts().end()) {
    return finding.subject.own_host().empty();
  }
  return host->second.reporting(scene.now) && !has_alike(host->second.status->findings, finding);
}

}  // namespace

// An agent without umad learns its fabric only from answered pings, so a cable that was dead from
// the start leaves its port in a group of its own.
void Comparison::find_isolated_ports(const Scene& scene) {
  constexpr Duration kPatience = 10s;
  using Position = std::tuple<std::string, std::uint16_t, std::string>;
  const auto position_of = [](const Member& member) {
    const PortInfo& info = info_of(member);
    return Position(member.reach_kind, info.sm_lid, info.key());
  };
  std::map<Position, std::set<const Group*>> fabrics;
  std::vector<const Group*> lone;
  for (const Group& group : scene.membership.groups()) {
    const Member& first = group.members.front();
    if (group.members.size() == 1 && info_of(first).infiniband && info_of(first).sm_guid == 0) {
      lone.push_back(&group);
    }
  }
  for (const Group& group : scene.membership.groups()) {
    for (const Member& member : group.members) {
      if (!lone.empty() && group.members.size() > 1) {
        fabrics[position_of(member)].insert(&group);
      }
    }
  }
  std::map<Epoch, Instant> alone;
  for (const Group* group : lone) {
    const Member& member = group->members.front();
    const auto fabric = fabrics.find(position_of(member));
    if (fabric == fabrics.end() || fabric->second.size() != 1 ||
        !member.host->reporting(scene.now)) {
      continue;
    }
    const Instant since = alone_since_.emplace(member.peer.epoch, scene.now).first->second;
    alone[member.peer.epoch] = since;
    if (scene.now - std::max(since, member.host->attentive_since) >= kPatience) {
      const LinkEnd& end = group->endpoints.front().end;
      findings_.push_back(
          {.code = "port_isolated",
           .severity = Severity::kWarning,
           .subject = host_subject(end),
           .summary = fmt::format("{} is active and has reached no peer, though the same port of "
                                  "other hosts has.",
                                  describe(end)),
           .action =
               "Check its cable and partitions. If it is on a fabric of its own, exclude it."});
    }
  }
  alone_since_ = std::move(alone);
}

void Comparison::judge(const Scene& scene, bool new_membership, Verdicts& verdicts) {
  stale_ = stale_ || new_membership;
  constexpr Duration kRestForEachPort = 300us;
  const Duration rest = std::max<Duration>(stale_ || !alone_since_.empty() ? 1s : 10s,
                                           kRestForEachPort * std::ssize(scene.membership.ports()));
  if (scene.now - compared_ >= rest) {
    compared_ = scene.now;
    stale_ = false;
    findings_ = find_odd_ones(scene.evidence, scene.membership);
    bandwidths_.take(scene);
    std::ranges::move(bandwidths_.find_slow_ports(scene.membership), std::back_inserter(findings_));
    find_isolated_ports(scene);
  }
  for (const Finding& finding : findings_) {
    if (is_worth_saying(scene, finding)) {
      verdicts.sightings.push_back({.finding = finding, .last_seen = scene.now});
    }
  }
}

}  // namespace ibmedic::cluster
