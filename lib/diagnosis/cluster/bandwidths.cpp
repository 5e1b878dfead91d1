#include "lib/diagnosis/cluster/bandwidths.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lib/host/traits.hpp"

namespace ibmedic::cluster {

void Bandwidths::take(const Scene& scene) {
  std::erase_if(transfers_,
                [&](const auto& entry) { return scene.membership.find(entry.first) == nullptr; });
  for (const auto& [run, success] : scene.evidence.successes()) {
    add(scene.membership, run, success);
  }
  for (const auto& [run, attempts] : scene.evidence.failures()) {
    if (const Outcome& slow = attempts.last; slow.figures.contains("gbps")) {
      add(scene.membership, run, {slow.ended, slow.size, slow.figures.at("gbps")});
    }
  }
}

void Bandwidths::add(const Membership& membership, const Evidence::Run& run,
                     const Success& transfer) {
  constexpr std::size_t kTransfersKept = 6;
  constexpr std::uint64_t kLeastSize = 4 << 20;  // those of `check` are too short to reach the rate
  constexpr double kSlowestLink = 25;            // below it a CPU may be the limit, as on Soft-RoCE
  const auto& [from, to, probe] = run;
  if (probe != Probe::kTransfer || transfer.size < kLeastSize || !(transfer.gbps > 0)) {
    return;
  }
  for (const auto& [port, peer] : {std::pair(from, to), std::pair(to, from)}) {
    const MemberRef* own = membership.find(port);
    const MemberRef* other = membership.find(peer);
    if (own == nullptr || other == nullptr || membership.member(*own).peer.gbps < kSlowestLink ||
        membership.member(*other).peer.gbps < membership.member(*own).peer.gbps) {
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

std::vector<Finding> Bandwidths::find_slow_ports(const Membership& membership) const {
  constexpr std::size_t kFewestPorts = 4;
  constexpr std::size_t kFewestPeers = 2;
  constexpr double kLeastShare = 0.7;
  std::map<std::pair<std::string, double>, std::vector<std::pair<double, Epoch>>> classes;
  for (const auto& [port, kept] : transfers_) {
    if (const MemberRef* ref = membership.find(port)) {
      const PortInfo& info = info_of(membership.member(*ref));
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
      const MemberRef ref = *membership.find(port);
      std::set<Epoch> witnesses;  // peers that are fast with others
      bool near = false;
      for (const Transfer& transfer : transfers_.at(port)) {
        const MemberRef* peer = membership.find(transfer.peer);
        if (peer != nullptr && best_of(transfer.peer) >= kLeastShare * usual) {
          witnesses.insert(transfer.peer);
          near = near || membership.are_near(ref, *peer);
        }
      }
      if (witnesses.size() >= kFewestPeers) {
        findings.push_back(
            {.code = "low_bandwidth",
             .severity = Severity::kWarning,
             .subject = host_subject(membership.end(ref)),
             .alternatives = near ? std::vector<Subject>() : std::vector{Subject{}},
             .summary = fmt::format("{} reaches {:.0f} Gb/s at best with {} peers, and like ports "
                                    "reach {:.0f} Gb/s.",
                                    describe(membership.end(ref)), best, witnesses.size(), usual),
             .action = "Compare its PCIe link, IOMMU and BIOS settings with another host's."});
      }
    }
  }
  return findings;
}

}  // namespace ibmedic::cluster
