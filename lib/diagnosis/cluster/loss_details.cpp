#include "lib/diagnosis/cluster/loss_details.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/localise/findings.hpp"

namespace ibmedic::cluster {
namespace {

std::string hosts_of(const Sum& sum) { return name_hosts({sum.hosts.begin(), sum.hosts.end()}); }

void add_size(const Scene& scene, const Sum& sum, Finding& finding) {
  // Half of all pings are large, so chance gives such a split once in 3,000 times.
  constexpr std::uint32_t kFewest = 16;
  const Tally& tally = sum.tally;
  const std::uint32_t lost_small = tally.lost - tally.lost_large;
  if (tally.lost_large < kFewest || 10 * lost_small > tally.lost_large) {
    return;
  }
  std::uint32_t size = UINT32_MAX;
  for (const auto& [one, other] : sum.pairs) {
    for (const Epoch port : {one, other}) {
      size = std::min(size, scene.membership.member(*scene.membership.find(port)).peer.address.mtu);
    }
  }
  finding.size_bytes = size;
  finding.loss_rate = std::min(
      *finding.loss_rate * tally.sent / tally.sent_large * tally.lost_large / tally.lost, 1.0);
  finding.summary = fmt::format(
      "The {}{} loses {} of round trips of {}, while those of {} pass.",
      describe(finding.subject).substr(finding.subject.kind == Subject::Kind::kFabric ? 4 : 0),
      finding.alternatives.empty() ? "" : ", or one of its alternatives,",
      format_percent(*finding.loss_rate), format_bytes(size), format_bytes(kSmallProbeBytes));
  finding.evidence.push_back(fmt::format("Lost: {} of {} large probes, and {} of {} small ones.",
                                         tally.lost_large, tally.sent_large, lost_small,
                                         tally.sent - tally.sent_large));
  if (finding.alternatives.empty()) {
    finding.action = "Compare the MTU at both ends of the link; if it agrees, replace the cable.";
  }
}

void add_completions(const Scene& scene, const Sum& sum, Finding& finding) {
  constexpr std::size_t kMostQuoted = 3;
  std::size_t failed = 0;
  for (const auto& [one, other] : sum.pairs) {
    for (const auto& [from, to] : {std::pair(one, other), std::pair(other, one)}) {
      const auto known = scene.evidence.failures().find({from, to, Probe::kRetry});
      if (known != scene.evidence.failures().end() &&
          known->second.last.result == Result::kRetryExceeded && ++failed <= kMostQuoted) {
        finding.evidence.push_back(fmt::format(
            "{} to {}: {}.", scene.membership.end(*scene.membership.find(from)).host,
            scene.membership.end(*scene.membership.find(to)).host, known->second.last.detail));
      }
    }
  }
  if (failed > kMostQuoted) {
    finding.evidence.push_back(
        fmt::format("{} ended in status 12.", count_of(failed - kMostQuoted, "more connection")));
  }
}

}  // namespace

Finding describe_loss(const Scene& scene, const localise::Fault& fault, const Sum& sum) {
  Finding finding = localise::to_finding(fault);
  add_size(scene, sum, finding);
  add_completions(scene, sum, finding);
  return finding;
}

Finding describe_corruption(const localise::Fault& fault, const Sum& sum) {
  Finding finding{
      .code = "data_corrupt",
      .severity = Severity::kCritical,
      .subject = on_host(fault.subject),
      .summary = fmt::format("{} of {} through {} arrived with wrong content.", sum.tally.corrupt,
                             count_of(sum.tally.sent - sum.tally.lost, "probe"),
                             describe(on_host(fault.subject))),
      .action = "Take it out of service. Links have checksums, so suspect an adapter or memory.",
      .evidence = {fmt::format("The probes ran between {}.", hosts_of(sum))}};
  std::ranges::transform(fault.alternatives, std::back_inserter(finding.alternatives), on_host);
  return finding;
}

Finding describe_unplaced(Failure kind, const Sum& sum) {
  if (kind == Failure::kCorruption) {
    return {
        .code = "data_corrupt",
        .severity = Severity::kCritical,
        .summary = fmt::format("{} between {} arrived with wrong content, too few to tell whose "
                               "fault it is.",
                               count_of(sum.tally.corrupt, "probe"), hosts_of(sum)),
        .action = "Run `ibmedic probe HOST --soak 10m` between these hosts."};
  }
  const double rate = static_cast<double>(sum.tally.lost) / sum.tally.sent;
  return {.code = "packet_loss",
          .severity = rate >= 0.01 ? Severity::kCritical : Severity::kWarning,
          .summary = fmt::format("{} of round trips between some of {} are lost, and no one host's "
                                 "cable explains it.",
                                 format_percent(rate), hosts_of(sum)),
          .action =
              "Look at the switches between them. With a true topology the collector can "
              "name the cable.",
          .evidence = {fmt::format("{} of {} lost between {}.", sum.tally.lost,
                                   count_of(sum.tally.sent, "probe"),
                                   count_of(sum.pairs.size(), "pair"))},
          .loss_rate = rate};
}

}  // namespace ibmedic::cluster
