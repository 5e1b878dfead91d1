#include <fmt/format.h>

#include <algorithm>

#include "lib/diagnosis/cluster/judges.hpp"
#include "lib/diagnosis/localise/findings.hpp"
#include "lib/diagnosis/localise/localise.hpp"

namespace ibmedic::cluster {
namespace {

// A healthy round trip takes microseconds on adapters and milliseconds in software, so the limit
// follows the quicker pairs. The floor leaves room for a CPU that must first wake up.
double excess_limit_us(std::vector<double> times) {
  const auto quartile = times.begin() + std::ssize(times) / 4;
  std::ranges::nth_element(times, quartile);
  return std::clamp(20 * *quartile, 500.0, 15'000.0);
}

bool is_timed(const Sample& sample) {
  return sample.tally.min_rtt_us > 0 && sample.span >= kLatencyWindow;
}

// Of a large group, only those that bear on the slow ones.
std::vector<localise::PairCount> tallies_of(const Scene& scene, const Group& group,
                                            std::span<const Sample> samples, double excess_us) {
  std::vector<Sample> slow;
  for (const Sample& sample : samples) {
    if (is_timed(sample) && sample.tally.min_rtt_us > excess_us) {
      slow.push_back({sample.src, sample.dst, {.lost = sample.tally.sent}});
    }
  }
  if (slow.empty()) {
    return {};
  }
  Focus focus;
  if (Overview::is_large(group)) {
    focus = scene.overview_of(group).focus(scene.membership.model(), group.endpoints, slow,
                                           kLatencyWindow);
    std::ranges::transform(focus.stand_ins, std::back_inserter(focus.pairs), &Focus::StandIn::pair);
    std::ranges::sort(focus.pairs);
  }
  std::vector<localise::PairCount> tallies;
  for (const Sample& sample : samples) {
    if (const Tally& tally = sample.tally;
        is_timed(sample) &&
        (focus.pairs.empty() ||
         std::ranges::binary_search(focus.pairs, paths::Pair{sample.src, sample.dst}))) {
      tallies.push_back({sample.src, sample.dst, tally.sent, tally.lost, tally.min_rtt_us});
    }
  }
  return tallies;
}

}  // namespace

void judge_latency(const Scene& scene, const Group& group, std::span<const Sample> samples,
                   Verdicts& verdicts) {
  std::vector<double> times;
  times.reserve(samples.size());
  for (const Sample& sample : samples) {
    if (is_timed(sample)) {
      times.push_back(sample.tally.min_rtt_us);
    }
  }
  if (times.empty()) {
    return;
  }
  const double excess_us = excess_limit_us(std::move(times));
  const localise::Localisation found = localise::find_delay(
      scene.membership.model(), group.endpoints, tallies_of(scene, group, samples, excess_us),
      localise::kLive, {.excess_us = excess_us});
  for (const localise::Fault& fault : found.faults) {
    Sighting sighting{.finding = localise::to_finding(fault),
                      .last_seen = scene.now,
                      .quiet = 2 * scene.overview_of(group).rest()};
    Finding& finding = sighting.finding;
    // Probes cannot tell a slow cable from a slow host, and cables are seldom slow.
    if (!fault.subject.own_host().empty() && fault.alternatives.empty()) {
      finding.subject = on_host(fault.subject);
      finding.summary =
          fmt::format("Even the quickest round trips of {} take {} longer than others.",
                      describe(finding.subject), format_microseconds(*fault.delay_us));
      finding.action = "Look for standing congestion, a rate limit or pause frames on its port.";
    }
    verdicts.sightings.push_back(std::move(sighting));
  }
}

}  // namespace ibmedic::cluster
