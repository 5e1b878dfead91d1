#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "lib/diagnosis/cluster/samples.hpp"

namespace ibmedic::cluster {

// A large group has too many pairs to localise over, and nearly all of them are clean. So the
// localiser gets those that cross the parts where pings fail, and a few others that stand in for
// the rest.
struct Focus {
  struct StandIn {
    paths::Pair pair;
    double pings_per_second = 0;  // of all the pairs that it stands for
  };

  std::vector<paths::Pair> pairs;  // sorted
  std::vector<StandIn> stand_ins;
  bool concentrated = false;  // some cable or leaf fails more than chance would have it
};

// The pairs of one group that have probed lately, and what each crosses. Going through all their
// pings takes long, so it is renewed less often the more they are.
class Overview {
 public:
  static bool is_large(const Group& group) { return group.members.size() > kMostSmall; }

  bool is_due(Instant now) const { return now >= due_; }
  void renew(const Group& group, std::span<const Sample> recent, Instant now);
  bool is_fresh(Instant now) const { return now == renewed_; }
  Duration rest() const { return due_ - renewed_; }

  std::size_t pair_count() const { return pair_count_; }
  bool has(paths::Pair pair) const { return std::ranges::binary_search(pairs_, pair); }
  std::size_t source_count() const { return source_count_; }

  // `failures` are the lost or corrupted pings of a window.
  Focus focus(const paths::PathModel& model, paths::Endpoints endpoints,
              std::span<const Sample> failures, Duration window) const;

 private:
  // Up to here chance losses are too few to matter, and all pairs are cheap to judge.
  static constexpr std::size_t kMostSmall = 256;

  class Chooser;
  void index(const paths::PathModel& model, paths::Endpoints endpoints) const;

  std::vector<paths::Pair> pairs_;  // sorted
  std::size_t pair_count_ = 0;
  std::size_t source_count_ = 0;
  double pings_per_second_ = 0;  // of one pair
  Instant renewed_;
  Instant due_;

  // For each arc, leaf and own cable, the pairs that cross it. Made when a ping first fails.
  mutable std::vector<std::uint32_t> crossers_;
  mutable std::vector<std::uint32_t> starts_;
};

}  // namespace ibmedic::cluster
