#include "lib/diagnosis/cluster/loss_window.hpp"

#include <algorithm>

#include "lib/base/random.hpp"
#include "lib/diagnosis/pace.hpp"

namespace ibmedic::cluster {
namespace {

using paths::Pair;

// The time since `from` in which a port is known to have lost nothing, and that no batch of the
// window covers: the end of the batch that began before it, and the batch that is still open.
Duration unreported_time(const Member& port, Instant from) {
  constexpr Duration kCountingLag = 250ms;
  const std::span<const TallyBatch> batches = port.host->batches_of(port.peer.epoch);
  if (batches.empty()) {
    return 0s;
  }
  Duration time = 0s;
  const auto earlier = std::find_if(batches.rbegin(), batches.rend(),
                                    [&](const TallyBatch& batch) { return batch.first < from; });
  if (earlier != batches.rend() && earlier->clean()) {
    time += std::max<Duration>(earlier->last - from, 0s);
  }
  const Instant counted = port.host->heard - kLossDeadline - kCountingLag;
  const bool still_pings = counted - batches.back().last <= kCleanBatch + 1s;
  if (still_pings) {
    const Instant opened = std::max({from, batches.back().last, port.host->attentive_since});
    time += std::max<Duration>(counted - opened, 0s);
  }
  return time;
}

// A pair that fails gets only the pings that it is sure of, or nothing would ever seem dead. For
// the others, a fraction of a ping is a whole one in that share of the pairs.
std::uint32_t whole_pings(double pings, Pair pair, bool fails) {
  constexpr double kSlack = 1.5;
  const double share = static_cast<double>(mix(pair.src, pair.dst) % 1024) / 1024;
  return static_cast<std::uint32_t>(std::max(fails ? pings - kSlack : pings + share, 0.0));
}

// `pairs` are sorted.
void add_unreported(const Scene& scene, const Group& group, std::span<const Pair> pairs,
                    std::span<const Sample> failures, Instant from, std::vector<Sample>& samples) {
  std::vector<Pair> failing;
  for (const Sample& sample : failures) {
    failing.push_back({sample.src, sample.dst});
  }
  std::ranges::sort(failing);
  for (auto pair = pairs.begin(); pair != pairs.end();) {
    const paths::EndpointId src = pair->src;
    const auto planned = std::ranges::equal_range(group.pairs, src, {}, &Pair::src);
    const double pings = kPingsPerSecond * to_seconds(unreported_time(group.members[src], from));
    for (; pair != pairs.end() && pair->src == src; ++pair) {
      if (!std::ranges::binary_search(planned, *pair) || !scene.overview_of(group).has(*pair) ||
          !group.members[pair->dst].host->attended(scene.now - 5s, scene.now - 5s)) {
        continue;
      }
      const bool fails = std::ranges::binary_search(failing, *pair) ||
                         std::ranges::binary_search(failing, Pair{pair->dst, src});
      if (const std::uint32_t sent = whole_pings(pings / planned.size(), *pair, fails); sent > 0) {
        samples.push_back({src, pair->dst, {.sent = sent}});
      }
    }
  }
}

void add_stand_ins(const Scene& scene, const Group& group, const Focus& focus, Instant from,
                   std::vector<Sample>& samples) {
  for (const auto& [pair, pings_per_second] : focus.stand_ins) {
    const HostRecord& source = *group.members[pair.src].host;
    const HostRecord& target = *group.members[pair.dst].host;
    if (source.reporting(scene.now) && target.reporting(scene.now)) {
      const Instant since = std::max({from, source.attentive_since, target.attentive_since});
      const double pings = pings_per_second * to_seconds(scene.now - kLossDeadline - since);
      samples.push_back({pair.src, pair.dst, {.sent = whole_pings(pings, pair, false)}});
    }
  }
}

// They were ordered to tell suspects apart, and may be newer than the overview.
void add_extra_pairs(const Scene& scene, const Group& group, std::vector<Pair>& pairs) {
  for (const auto& [from, to] : scene.orders.extra_pairs) {
    const MemberRef* source = scene.membership.find(from);
    const MemberRef* target = scene.membership.find(to);
    if (source != nullptr && target != nullptr && source->group == target->group &&
        &scene.membership.groups()[source->group] == &group) {
      pairs.push_back({source->id, target->id});
    }
  }
  std::ranges::sort(pairs);
  pairs.erase(std::ranges::unique(pairs).begin(), pairs.end());
}

Focus focus_on(const Scene& scene, const Group& group, std::span<const Sample> failures,
               Duration window) {
  if (!Overview::is_large(group)) {
    return {.pairs = group.pairs, .concentrated = true};
  }
  Focus focus =
      scene.overview_of(group).focus(scene.membership.model(), group.endpoints, failures, window);
  add_extra_pairs(scene, group, focus.pairs);
  return focus;
}

std::vector<Sample> collect(const Scene& scene, const Group& group, const Focus& focus,
                            Instant from) {
  return Overview::is_large(group) ? collect_samples(scene.membership, group, from, focus.pairs)
                                   : collect_samples(scene.membership, group, from);
}

}  // namespace

Instant start_of(const Scene& scene, Duration window) {
  return std::max(scene.now - kLossDeadline - window, scene.routes_changed_at);
}

std::vector<Sample> samples_of(const Scene& scene, const Group& group, Duration window,
                               bool concentrated_only) {
  const Instant from = start_of(scene, window);
  const std::vector<Sample> failures = collect_failures(scene.membership, group, from);
  if (failures.empty()) {
    return {};
  }
  const Focus focus = focus_on(scene, group, failures, window);
  if (concentrated_only && !focus.concentrated) {
    return {};
  }
  std::vector<Sample> samples = collect(scene, group, focus, from);
  add_unreported(scene, group, focus.pairs, failures, from, samples);
  add_stand_ins(scene, group, focus, from, samples);
  return samples;
}

std::vector<Sample> reported_samples(const Scene& scene, const Group& group, Duration window) {
  const Instant from = start_of(scene, window);
  const std::vector<Sample> failures = collect_failures(scene.membership, group, from);
  return collect(scene, group, focus_on(scene, group, failures, window), from);
}

std::uint32_t failures_in(const Tally& tally, Failure kind) {
  return kind == Failure::kLoss ? tally.lost : tally.corrupt;
}

localise::Localisation locate(const Scene& scene, const Group& group,
                              std::span<const Sample> samples, Failure kind) {
  std::vector<localise::PairCount> tallies;
  tallies.reserve(samples.size());
  for (const Sample& sample : samples) {
    const std::uint32_t sent =
        sample.tally.sent - (kind == Failure::kCorruption ? sample.tally.lost : 0);
    tallies.push_back({sample.src, sample.dst, sent, failures_in(sample.tally, kind)});
  }
  return localise::find_loss(scene.membership.model(), group.endpoints, tallies, localise::kLive,
                             scene.errors);
}

}  // namespace ibmedic::cluster
