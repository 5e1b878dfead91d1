#pragma once

#include "lib/diagnosis/evidence/pings.hpp"
#include "lib/diagnosis/paths/part.hpp"

namespace ibmedic::diagnosis {

// The pairs of one group that probe each other, and the parts that they are sure to cross. Going
// through them takes long, so it is renewed less often the more they are.
class ProbedPairs {
 public:
  // Slots number the trunks, the switches, the hosts' own cables, and last the fabric.
  using Slot = std::uint32_t;

  // It keeps both references.
  ProbedPairs(const Membership& membership, const Group& group);

  // `in_flux`: the agents have had new peers lately.
  void renew(std::uint64_t paths_version, bool in_flux, Instant now);

  std::span<const paths::Pair> pairs() const { return pairs_; }  // sorted
  std::size_t source_count() const { return source_count_; }
  Instant changed() const { return changed_; }
  double pings_per_second() const { return pings_per_second_; }  // of one pair
  // Up to here chance losses are too few to matter, and all pairs are cheap to judge.
  bool is_large() const { return ends_.size() > 256; }
  // Whether its ports are in a topology that traces have found.
  bool is_traced() const { return is_traced_; }

  double usual_rtt_us() const { return usual_rtt_us_; }

  Slot slot_count() const { return first_cable_ + ends_.size() + 1; }
  paths::Part part_of(Slot slot) const;
  Slot slot_of(const paths::Part& part) const;
  // Each once. The result holds until the next call.
  std::span<const Slot> slots_of(paths::Pair pair) const;
  std::size_t crosser_count(Slot slot) const;
  std::vector<paths::Pair> crossers(Slot slot) const;

 private:
  struct End {
    paths::SwitchId leaf = paths::kNoSwitch;
    paths::PathModel::Route route;
  };

  Pings pings_;
  const paths::PathModel* model_;
  Slot first_switch_;
  Slot first_cable_;
  std::vector<End> ends_;
  bool is_traced_ = false;
  std::vector<paths::Pair> pairs_;
  std::size_t source_count_ = 0;
  double pings_per_second_ = 0;
  double usual_rtt_us_ = 0;
  std::uint64_t paths_version_ = 0;
  Instant renewed_;
  Instant changed_;

  mutable std::vector<std::uint32_t> counts_;  // by slot; made when they are first needed
  mutable std::size_t counted_pairs_ = 0;
  mutable std::vector<Slot> slots_;
  mutable std::vector<paths::Exit> path_;
};

}  // namespace ibmedic::diagnosis
