#include "lib/diagnosis/cluster/samples.hpp"

#include <algorithm>
#include <map>

namespace ibmedic::cluster {
namespace {

// Gathers samples, one source after the other.
class Sampler {
 public:
  Sampler(const Membership& membership, const Group& group, Instant from)
      : membership_(membership), group_(group), from_(from) {}

  void add(paths::EndpointId src, Duration enough, const auto& is_wanted) {
    const Member& source = group_.members[src];
    const std::span<const TallyBatch> batches = source.host->batches_of(source.peer.epoch);
    own_start_ = std::ssize(samples_);
    Duration covered = 0s;
    for (auto batch = batches.rbegin();
         batch != batches.rend() && batch->first >= from_ && covered < enough; ++batch) {
      covered += batch->last - batch->first;
      for (const Tally& tally : batch->tallies) {
        if (is_wanted(tally)) {
          add(src, *batch, tally);
        }
      }
    }
  }

  void reserve(std::size_t count) { samples_.reserve(count + (count / 8)); }
  std::vector<Sample> take() { return std::move(samples_); }

 private:
  void add(paths::EndpointId src, const TallyBatch& batch, const Tally& tally) {
    const MemberRef* ref = membership_.find(tally.peer);
    if (ref == nullptr || &membership_.groups()[ref->group] != &group_ ||
        (tally.lost > 0 && !group_.members[ref->id].host->attended(batch.first, batch.last))) {
      return;
    }
    auto sample =
        std::ranges::find(samples_.begin() + own_start_, samples_.end(), ref->id, &Sample::dst);
    if (sample == samples_.end()) {
      sample = samples_.insert(sample, {.src = src, .dst = ref->id});
    }
    sample->tally.add(tally);
    sample->span += batch.last - batch.first;
    if (tally.lost + tally.corrupt > 0) {
      sample->first_failure = batch.first + kLossDeadline;
      sample->last_failure = std::max(sample->last_failure, batch.last + kLossDeadline);
    }
  }

  const Membership& membership_;
  const Group& group_;
  Instant from_;
  std::vector<Sample> samples_;
  std::ptrdiff_t own_start_ = 0;
};

}  // namespace

std::vector<Sample> collect_samples(const Membership& membership, const Group& group, Instant from,
                                    Duration enough) {
  Sampler sampler(membership, group, from);
  sampler.reserve(group.pairs.size());
  for (paths::EndpointId src = 0; src < group.members.size(); ++src) {
    sampler.add(src, enough, [](const Tally&) { return true; });
  }
  return sampler.take();
}

std::vector<Sample> collect_samples(const Membership& membership, const Group& group, Instant from,
                                    std::span<const paths::Pair> pairs) {
  Sampler sampler(membership, group, from);
  std::vector<Epoch> peers;
  for (auto pair = pairs.begin(); pair != pairs.end();) {
    const paths::EndpointId src = pair->src;
    for (peers.clear(); pair != pairs.end() && pair->src == src; ++pair) {
      peers.push_back(group.members[pair->dst].peer.epoch);
    }
    sampler.add(src, Duration::max(),
                [&](const Tally& tally) { return std::ranges::count(peers, tally.peer) > 0; });
  }
  return sampler.take();
}

std::vector<Sample> collect_failures(const Membership& membership, const Group& group,
                                     Instant from) {
  Sampler sampler(membership, group, from);
  for (paths::EndpointId src = 0; src < group.members.size(); ++src) {
    if (group.members[src].host->last_failure >= from) {
      sampler.add(src, Duration::max(),
                  [](const Tally& one) { return one.lost + one.corrupt > 0; });
    }
  }
  return sampler.take();
}

std::size_t count_sources(std::span<const Sample> samples) {
  std::size_t sources = 0;
  for (std::size_t index = 0; index < samples.size(); ++index) {
    sources += index == 0 || samples[index].src != samples[index - 1].src;
  }
  return sources;
}

EpochPair pair_of(const Group& group, const Sample& sample) {
  return pair_of(group.members[sample.src].peer.epoch, group.members[sample.dst].peer.epoch);
}

Sum add_up(const Group& group, std::span<const Sample> samples,
           std::span<const std::size_t> chosen) {
  Sum sum;
  std::map<EpochPair, std::pair<Instant, Instant>> spans;
  for (const std::size_t index : chosen) {
    const Sample& sample = samples[index];
    sum.tally.add(sample.tally);
    sum.hosts.insert({group.members[sample.src].peer.host, group.members[sample.dst].peer.host});
    auto& [first, last] =
        spans.try_emplace(pair_of(group, sample), Instant::max(), Instant()).first->second;
    first = std::min(first, sample.first_failure);
    last = std::max(last, sample.last_failure);
  }
  std::vector<Instant> firsts;
  std::vector<Instant> lasts;
  for (const auto& [pair, span] : spans) {
    sum.pairs.insert(pair);
    firsts.push_back(span.first);
    lasts.push_back(span.second);
  }
  std::ranges::sort(firsts);
  std::ranges::sort(lasts, std::greater());
  if (!spans.empty()) {
    sum.first_failure = firsts[std::min<std::size_t>(2, spans.size() / 2)];
    sum.last_failure = lasts[std::min<std::size_t>(1, spans.size() - 1)];
  }
  return sum;
}

}  // namespace ibmedic::cluster
