#pragma once

#include <span>
#include <vector>

#include "lib/diagnosis/observations.hpp"

namespace ibmedic::diagnosis {

// A port of a host, through all its epochs.
using PortId = std::uint32_t;

// Long enough for a cable that loses 0.1% to stand out.
inline constexpr Duration kPingsKept = 10min;

// The pings that one port has sent in its present epoch. Clean ones are kept the more coarsely the
// older they are, and failures with their own times.
class PingLog {
 public:
  // Each flow to a routed port is a peer of its own.
  struct Peer {
    PortId port = 0;
    float share = 0;        // of the recent answers
    float quickest_us = 0;  // over 9 s or more; 0 until then
    float timing_us = 0;    // the same of the period that is under way
    float last_us = 0;      // in its last tally
    Flow flow = 0;
    std::uint8_t timed = 0;
    std::uint16_t unanswered = 0;  // pings in a row
    Instant late_until;            // its round trips mean nothing until then
    Instant listed;                // in a batch
    Instant counts_from;           // what came before belongs to a fault that is over
  };

  struct Failure {
    Instant first;
    Instant last;
    std::uint32_t lost = 0;
    std::uint32_t lost_large = 0;
    std::uint32_t corrupt = 0;
    float rtt_us = 0;  // of the pings beside it
    std::uint16_t peer = 0;
    bool timed = false;  // those are known
  };

  struct Answers {
    double estimate = 0;
    double certain = 0;  // without the intervals that began earlier
  };

  // `ports` is in step with the tallies.
  void add(const TallyBatch& batch, std::span<const PortId> ports);
  void add_progress(std::uint32_t answered, Instant until);
  void count_from(PortId peer, Flow flow, Instant when);

  std::span<const Peer> peers() const { return peers_; }
  // Its place among the peers, or their number.
  std::size_t find(PortId port, Flow flow = 0) const;

  Answers answers(std::size_t peer, Instant from) const;

  // Those that ended after `from`, the newest first.
  void for_each_failure(Instant from, const auto& visit) const {
    for (auto one = intervals_.rbegin();
         one != intervals_.rend() && std::min(one->last, last_failure_) >= from; ++one) {
      for (const Failure& failure : one->failures) {
        if (failure.last > from || failure.first >= from) {
          visit(failure);
        }
      }
    }
  }

  Instant counted_until() const { return counted_until_; }
  double pings_per_second() const;
  // Whether the port still pings that peer.
  bool is_current(const Peer& peer, Instant now) const { return now - peer.listed <= patience_; }

 private:
  struct Interval {
    Instant first;
    Instant last;
    std::vector<std::uint16_t> answered;  // by peer
    std::vector<Failure> failures;
  };

  std::size_t place_of(PortId port, Flow flow);
  void time_failures(const Interval& next, std::span<const float> times);
  void note_pace(const Interval& interval);
  void merge_old();

  std::vector<Peer> peers_;
  std::vector<Interval> intervals_;  // the oldest first
  std::uint32_t unlisted_ = 0;       // answers since the last of them
  Instant counted_until_;
  Instant timing_since_;
  Instant last_failure_;
  Duration patience_{};
};

}  // namespace ibmedic::diagnosis
