#pragma once

#include <deque>
#include <optional>

#include "lib/diagnosis/cluster/judges.hpp"
#include "lib/diagnosis/localise/localise.hpp"

namespace ibmedic::cluster {

// A short window holds few of a fault's losses, and a long one holds the time before it. So a loss
// that has been placed is measured again, over the time since it began. A gauge serves one round.
class LossGauge {
 public:
  LossGauge(const Scene& scene, const Group& group) : scene_(scene), group_(group) {}

  // `fault` and `sum` are what a window of that length shows.
  Finding measure(localise::Fault fault, const Sum& sum, Duration window);

  // Those of the last 20 s.
  std::span<const Sample> recent_failures();

 private:
  struct Reading {
    std::vector<Sample> samples;
    std::vector<localise::Fault> faults;
  };
  // Faults that began together share one.
  struct Look {
    Instant onset;
    Reading all;
    std::optional<Reading> reported;
  };

  Sum failures_of(const std::set<EpochPair>& pairs, std::span<const Sample> samples) const;
  Look* look_from(Instant onset);
  Reading read(std::vector<Sample> samples) const;
  Finding describe(const Reading& reading, localise::Fault fault) const;

  const Scene& scene_;
  const Group& group_;
  std::optional<std::vector<Sample>> recent_failures_;
  std::deque<Look> looks_;
};

}  // namespace ibmedic::cluster
