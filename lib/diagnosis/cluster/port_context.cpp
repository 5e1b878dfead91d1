#include "lib/diagnosis/cluster/port_context.hpp"

#include <fmt/format.h>

#include "lib/diagnosis/host_findings.hpp"

namespace ibmedic::cluster {
namespace {

void weigh_by_pairs(const Membership& membership, Sighting& sighting) {
  std::set<std::string_view> with_auxiliary;
  std::set<std::string_view> with_fabric;
  bool between_fabric_ports = false;
  for (const auto& [one, other] : sighting.pairs) {
    bool auxiliary = false;
    for (const MemberRef* ref : {membership.find(one), membership.find(other)}) {
      if (ref != nullptr) {
        const Member& member = membership.member(*ref);
        (member.auxiliary ? with_auxiliary : with_fabric).insert(member.peer.host);
        auxiliary |= member.auxiliary;
      }
    }
    between_fabric_ports |= !auxiliary;
  }
  Finding& finding = sighting.finding;
  if (!with_auxiliary.empty() && !between_fabric_ports) {
    finding.severity = Severity::kWarning;
  }
  std::erase_if(finding.cut_off_hosts, [&](const std::string& host) {
    return with_auxiliary.contains(host) && !with_fabric.contains(host);
  });
}

}  // namespace

std::string tell_rail(const std::string& device) {
  return fmt::format(
      "This is on the rail of {}. A topology.conf has one switch for all rails, so if it names "
      "another rail's, look at the one in the same place on this rail.",
      device);
}

void add_port_context(const Scene& scene, Sighting& sighting) {
  Finding& finding = sighting.finding;
  if (const std::string host = finding.subject.own_host(); !host.empty()) {
    if (const auto record = scene.evidence.hosts().find(host);
        record != scene.evidence.hosts().end()) {
      weigh_by_port(*record->second.status, finding);
    }
    return;
  }
  if (finding.severity == Severity::kCritical) {
    weigh_by_pairs(scene.membership, sighting);
  }
  const MemberRef* ref =
      sighting.pairs.empty() ? nullptr : scene.membership.find(sighting.pairs.begin()->first);
  const Subject::Kind kind = finding.subject.kind;
  if (ref != nullptr && (kind == Subject::Kind::kSwitch || kind == Subject::Kind::kLink) &&
      scene.membership.shares_place(scene.membership.end(*ref).host)) {
    finding.evidence.push_back(tell_rail(scene.membership.end(*ref).device));
  }
}

}  // namespace ibmedic::cluster
