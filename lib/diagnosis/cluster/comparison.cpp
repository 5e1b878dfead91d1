#include "lib/diagnosis/cluster/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "lib/host/traits.hpp"
#include "lib/diagnosis/host_findings.hpp"

namespace ibmedic::cluster {
namespace {

bool are_near(const Roster& roster, Seat one, Seat other) {
  const Group& group = roster.groups()[one.group];
  const auto leaf_of = [&](Seat seat) {
    return roster.model().leaf_of(group.endpoints[seat.id].place);
  };
  return one.group == other.group &&
         ((leaf_of(one) != paths::kNoSwitch && leaf_of(one) == leaf_of(other)) ||
          std::ranges::count(roster.member(one).neighbours, other.id) > 0);
}

// What a host says of itself is the closer evidence, and a silent one may have changed since.
bool is_worth_saying(const Scene& scene, const Finding& finding) {
  const auto host = scene.evidence.hosts().find(finding.subject.own_host());
  if (host == scene.evidence.hosts().end()) {
    return finding.subject.own_host().empty();
  }
  return host->second.reporting(scene.now) &&
         !has_alike(host->second.status->findings, finding);
}

}  // namespace

const PortInfo& info_of(const Member& member) {
  return std::ranges::find(member.host->status->ports, member.peer.epoch, &PortStatus::epoch)->info;
}

void Bandwidths::take(const Scene& scene) {
  std::erase_if(transfers_,
                [&](const auto& entry) { return scene.roster.find(entry.first) == nullptr; });
  for (const auto& [run, success] : scene.evidence.successes()) {
    add(scene.roster, run, success);
  }
  for (const auto& [run, attempts] : scene.evidence.failures()) {
    if (const Outcome& slow = attempts.last; slow.figures.contains("gbps")) {
      add(scene.roster, run, {slow.ended, slow.size, slow.figures.at("gbps")});
    }
  }
}

void Bandwidths::add(const Roster& roster, const Evidence::Run& run, const Success& transfer) {
  constexpr std::size_t kTransfersKept = 6;
  constexpr std::uint64_t kLeastSize = 4 << 20;  // those of `check` are too short to reach the rate
  constexpr double kSlowestLink = 25;            // below it a CPU may be the limit, as on Soft-RoCE
  const auto& [from, to, probe] = run;
  if (probe != Probe::kTransfer || transfer.size < kLeastSize || !(transfer.gbps > 0)) {
    return;
  }
  for (const auto& [port, peer] : {std::pair(from, to), std::pair(to, from)}) {
    const Seat* own = roster.find(port);
    const Seat* other = roster.find(peer);
    if (own == nullptr || other == nullptr || roster.member(*own).peer.gbps < kSlowestLink ||
        roster.member(*other).peer.gbps < roster.member(*own).peer.gbps) {
      continue;
    }
    auto& kept = transfers_[port];
    const auto place = std::ranges::lower_bound(kept, transfer.ended, {}, &Transfer::ended);
    if (place == kept.end() || place->ended != transfer.ended) {
      kept.insert(place, {peer, transfer.ended, transfer.gbps});
    }
    if (kept.size() > kTransfersKept) {
      kept.erase(kept.begin());
    }
  }
}

// Load only ever slows a transfer, so the best one tells what the port can do.
double Bandwidths::best_of(Epoch port) const {
  const auto kept = transfers_.find(port);
  return kept == transfers_.end() ? 0 : std::ranges::max(kept->second, {}, &Transfer::gbps).gbps;
}

std::vector<Finding> Bandwidths::find_slow_ports(const Roster& roster) const {
  constexpr std::size_t kFewestPorts = 4;
  constexpr std::size_t kFewestPeers = 2;
  constexpr double kLeastShare = 0.7;
  std::map<std::pair<std::string, double>, std::vector<std::pair<double, Epoch>>> classes;
  for (const auto& [port, kept] : transfers_) {
    if (const Seat* seat = roster.find(port)) {
      const PortInfo& info = info_of(roster.member(*seat));
      classes[{trait::of(info, trait::kBoard), info.gbps}].emplace_back(best_of(port), port);
    }
  }
  std::vector<Finding> findings;
  for (auto& [kind, ports] : classes) {
    std::ranges::sort(ports);
    const double usual = ports[ports.size() / 2].first;
    for (const auto& [best, port] : ports) {
      if (ports.size() < kFewestPorts || best >= kLeastShare * usual) {
        break;
      }
      const Seat seat = *roster.find(port);
      std::set<Epoch> witnesses;  // peers that are fast with others
      bool near = false;
      for (const Transfer& transfer : transfers_.at(port)) {
        const Seat* peer = roster.find(transfer.peer);
        if (peer != nullptr && best_of(transfer.peer) >= kLeastShare * usual) {
          witnesses.insert(transfer.peer);
          near = near || are_near(roster, seat, *peer);
        }
      }
      if (witnesses.size() >= kFewestPeers) {
        findings.push_back(
            {.code = "low_bandwidth",
             .severity = Severity::kWarning,
             .subject = host_subject(roster.end(seat)),
             .alternatives = near ? std::vector<Subject>() : std::vector{Subject{}},
             .summary = fmt::format("{} reaches {:.0f} Gb/s at best with {} peers, and like ports "
                                    "reach {:.0f} Gb/s.",
                                    describe(roster.end(seat)), best, witnesses.size(), usual),
             .action = "Compare its PCIe link, IOMMU and BIOS settings with another host's."});
      }
    }
  }
  return findings;
}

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
  for (const Group& group : scene.roster.groups()) {
    const Member& first = group.members.front();
    if (group.members.size() == 1 && info_of(first).infiniband && info_of(first).sm_guid == 0) {
      lone.push_back(&group);
    }
  }
  for (const Group& group : scene.roster.groups()) {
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

void Comparison::judge(const Scene& scene, bool new_roster, Verdicts& verdicts) {
  stale_ = stale_ || new_roster;
  constexpr Duration kRestForEachPort = 300us;
  const Duration rest = std::max<Duration>(stale_ || !alone_since_.empty() ? 1s : 10s,
                                           kRestForEachPort * std::ssize(scene.roster.ports()));
  if (scene.now - compared_ >= rest) {
    compared_ = scene.now;
    stale_ = false;
    findings_ = find_odd_ones(scene.evidence, scene.roster);
    bandwidths_.take(scene);
    std::ranges::move(bandwidths_.find_slow_ports(scene.roster), std::back_inserter(findings_));
    find_isolated_ports(scene);
  }
  for (const Finding& finding : findings_) {
    if (is_worth_saying(scene, finding)) {
      verdicts.sightings.push_back({.finding = finding, .last_seen = scene.now});
    }
  }
}

}  // namespace ibmedic::cluster
