#pragma once

#include "lib/diagnosis/cluster/judges.hpp"
#include "lib/diagnosis/cluster/loss_details.hpp"

namespace ibmedic::cluster {

// A window ends where pings have had the time to be lost.
Instant start_of(const Scene& scene, Duration window);

// What the localiser gets of a window: nothing where no ping has failed. With `concentrated_only`,
// neither where a large group's failures are scattered.
//
// Agents report failures at once and clean pings seconds later, so the reported pings alone would
// make any chance loss look like a fault. The samples include the clean pings that must have been.
std::vector<Sample> samples_of(const Scene& scene, const Group& group, Duration window,
                               bool concentrated_only = false);

// The same, with none but the reported pings.
std::vector<Sample> reported_samples(const Scene& scene, const Group& group, Duration window);

std::uint32_t failures_in(const Tally& tally, Failure kind);

localise::Localisation locate(const Scene& scene, const Group& group,
                              std::span<const Sample> samples, Failure kind);

}  // namespace ibmedic::cluster
