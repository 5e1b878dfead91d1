#include "lib/diagnosis/cluster/loss_gauge.hpp"

#include <algorithm>

#include "lib/diagnosis/cluster/loss_details.hpp"
#include "lib/diagnosis/cluster/loss_window.hpp"

namespace ibmedic::cluster {
namespace {

constexpr Duration kLongestLook = 20s;
constexpr std::size_t kMostLooks = 4;

// Until each pair has had its turn, a dead part seems to lose only about half.
constexpr double kMayBeDead = 0.4;

const localise::Fault* find(std::span<const localise::Fault> faults, const Subject& subject) {
  const auto found = std::ranges::find(faults, subject, &localise::Fault::subject);
  return found == faults.end() ? nullptr : &*found;
}

}  // namespace

std::span<const Sample> LossGauge::recent_failures() {
  if (!recent_failures_) {
    recent_failures_ = collect_failures(scene_.membership, group_, start_of(scene_, kLongestLook));
  }
  return *recent_failures_;
}

Finding LossGauge::measure(localise::Fault fault, const Sum& sum, Duration window) {
  const Sum recent = failures_of(sum.pairs, recent_failures());
  const Instant onset =
      recent.pairs.empty() ? sum.first_failure : std::min(sum.first_failure, recent.first_failure);
  Look* look = look_from(onset);
  if (look == nullptr) {
    return describe_loss(scene_, fault, sum);
  }
  const Duration lasted = scene_.now - look->onset;
  const localise::Fault* again = find(look->all.faults, fault.subject);
  if (again == nullptr) {
    // Too few losses to name it by themselves, but enough for a rate.
    fault.lost = std::max(failures_of(sum.pairs, look->all.samples).tally.lost, 1U);
    const double share = to_seconds(std::max<Duration>(lasted, 1s)) / to_seconds(window);
    fault.crossed = std::max<std::uint64_t>(share * fault.crossed, fault.lost);
    fault.rate = static_cast<double>(fault.lost) / static_cast<double>(fault.crossed);
    return describe_loss(scene_, fault, sum);
  }
  if (!again->total && again->rate >= kMayBeDead) {
    if (!look->reported) {
      look->reported = read(reported_samples(scene_, group_, lasted));
    }
    const localise::Fault* dead = find(look->reported->faults, fault.subject);
    if (dead != nullptr && dead->total && dead->alternatives.empty()) {
      return describe(*look->reported, *dead);
    }
  }
  return describe(look->all, *again);
}

Sum LossGauge::failures_of(const std::set<EpochPair>& pairs,
                           std::span<const Sample> samples) const {
  std::vector<std::size_t> chosen;
  for (std::size_t index = 0; index < samples.size(); ++index) {
    if (samples[index].tally.lost > 0 && pairs.contains(pair_of(group_, samples[index]))) {
      chosen.push_back(index);
    }
  }
  return add_up(group_, samples, chosen);
}

LossGauge::Look* LossGauge::look_from(Instant onset) {
  const auto near = std::ranges::find_if(
      looks_, [&](const Look& look) { return std::chrono::abs(look.onset - onset) <= 1s; });
  if (near != looks_.end()) {
    return &*near;
  }
  if (looks_.size() == kMostLooks) {
    return nullptr;
  }
  return &looks_.emplace_back(Look{onset, read(samples_of(scene_, group_, scene_.now - onset))});
}

LossGauge::Reading LossGauge::read(std::vector<Sample> samples) const {
  std::vector<localise::Fault> faults = locate(scene_, group_, samples, Failure::kLoss).faults;
  return {std::move(samples), std::move(faults)};
}

Finding LossGauge::describe(const Reading& reading, localise::Fault fault) const {
  fault.alternatives.clear();  // the longer window has ruled them out
  return describe_loss(scene_, fault, add_up(group_, reading.samples, fault.explains));
}

}  // namespace ibmedic::cluster
