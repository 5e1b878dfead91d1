#pragma once

#include <set>
#include <span>
#include <vector>

#include "lib/diagnosis/evidence/membership.hpp"

namespace ibmedic::cluster {

// The pings from one port to another in a window.
struct Sample {
  paths::EndpointId src = 0;
  paths::EndpointId dst = 0;
  Tally tally;
  Duration span = 0s;  // of the batches that it comes from
  // When the first and the last failure, a loss or a corruption, became known.
  Instant first_failure;
  Instant last_failure;
};

// The pings sent since `from` that can be held against the fabric. Of each source it takes no more
// batches, from the newest back, than it needs to cover `enough`.
std::vector<Sample> collect_samples(const Membership& membership, const Group& group, Instant from,
                                    Duration enough = Duration::max());

// The same for some pairs, which are sorted.
std::vector<Sample> collect_samples(const Membership& membership, const Group& group, Instant from,
                                    std::span<const paths::Pair> pairs);

// The same for the pairs that have lost or corrupted a ping, counting only the tallies that did.
std::vector<Sample> collect_failures(const Membership& membership, const Group& group,
                                     Instant from);

// How many of the group's ports the samples come from.
std::size_t count_sources(std::span<const Sample> samples);

EpochPair pair_of(const Group& group, const Sample& sample);

// Several samples, added up.
struct Sum {
  Tally tally;
  std::set<EpochPair> pairs;
  std::set<std::string> hosts;
  // These leave out a pair or two at each end, so that a stray loss neither makes a fault seem old
  // nor keeps it alive.
  Instant first_failure;
  Instant last_failure;
};
Sum add_up(const Group& group, std::span<const Sample> samples,
           std::span<const std::size_t> chosen);

}  // namespace ibmedic::cluster
