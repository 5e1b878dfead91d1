#include "lib/diagnosis/evidence/ping_log.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "lib/diagnosis/pace.hpp"

namespace ibmedic::diagnosis {
namespace {

constexpr std::size_t kMostPeers = 4096;
// A host under load can be slow for seconds on end, and the least of a few times may be chance.
constexpr Duration kTimingPeriod = 9s;
constexpr std::uint32_t kFewestTimed = 5;

void keep_least(float& least, float time) {
  least = time > 0 && (least == 0 || time < least) ? time : least;
}

// An agent sends a peer a twentieth of the most in the longest interval.
void add_count(std::uint16_t& count, std::uint32_t more) {
  count = std::min<std::uint32_t>(count + more, UINT16_MAX);
}

// Leaves one for each peer.
void condense(std::vector<PingLog::Failure>& failures) {
  std::ranges::sort(failures, {}, &PingLog::Failure::peer);
  std::vector<PingLog::Failure> kept;
  for (const PingLog::Failure& next : failures) {
    if (kept.empty() || kept.back().peer != next.peer) {
      kept.push_back(next);
      continue;
    }
    PingLog::Failure& sum = kept.back();
    sum.first = std::min(sum.first, next.first);
    sum.last = std::max(sum.last, next.last);
    sum.rtt_us = next.lost >= sum.lost ? next.rtt_us : sum.rtt_us;
    sum.lost += next.lost;
    sum.lost_large += next.lost_large;
    sum.corrupt += next.corrupt;
  }
  failures = std::move(kept);
}

// When a dead way returns, the pings that have waited for ARP come back seconds late. That is no
// queue, so they count as answers with no time.
float take_time(PingLog::Peer& peer, const Tally& tally, Instant sent) {
  constexpr std::uint32_t kFewestOfDeadWay = 5;
  const bool answers = tally.lost < tally.sent;
  if (answers && peer.unanswered >= kFewestOfDeadWay) {
    peer.late_until = sent + kLossDeadline;
  }
  peer.unanswered = answers ? 0 : std::min(peer.unanswered + tally.lost, kFewestOfDeadWay);
  return sent <= peer.late_until ? 0 : tally.min_rtt_us;
}

}  // namespace

std::size_t PingLog::find(PortId port, Flow flow) const {
  return std::ranges::find_if(
             peers_, [&](const Peer& one) { return one.port == port && one.flow == flow; }) -
         peers_.begin();
}

std::size_t PingLog::place_of(PortId port, Flow flow) {
  if (const std::size_t known = find(port, flow); known < peers_.size()) {
    return known;
  }
  const auto unused = std::ranges::find_if(peers_, [&](const Peer& peer) {
    return !intervals_.empty() && peer.listed < intervals_.front().first;
  });
  if (unused != peers_.end()) {
    *unused = {.port = port, .flow = flow};
    return unused - peers_.begin();
  }
  if (peers_.size() == kMostPeers) {
    return kMostPeers;
  }
  // Peers come few at a time, and a collector has many logs, so doubling would waste much.
  peers_.reserve(peers_.size() + 4 - (peers_.size() % 4));
  peers_.push_back({.port = port, .flow = flow});
  return peers_.size() - 1;
}

void PingLog::add(const TallyBatch& batch, std::span<const PortId> ports) {
  Interval interval{batch.first, batch.last};
  interval.answered.reserve(std::max(peers_.size(), ports.size()));
  interval.answered.resize(peers_.size());
  const auto fading = static_cast<float>(std::exp(
      -std::max(
          to_seconds(batch.last - (intervals_.empty() ? batch.first : intervals_.back().last)),
          0.0) /
      to_seconds(kCleanBatch)));
  for (Peer& peer : peers_) {
    peer.share *= fading;
  }
  std::vector<float> times;
  const bool awaits_times = !intervals_.empty() && batch.first - last_failure_ < kCleanBatch;
  for (std::size_t index = 0; index < ports.size(); ++index) {
    const Tally& tally = batch.tallies[index];
    const std::size_t place = place_of(ports[index], tally.flow);
    if (place == kMostPeers) {
      continue;
    }
    const std::uint32_t answered = tally.sent - tally.lost;
    interval.answered.resize(peers_.size());
    add_count(interval.answered[place], answered);
    Peer& peer = peers_[place];
    const float rtt_us = take_time(peer, tally, batch.last);
    if (!is_current(peer, batch.first)) {
      peer.quickest_us = peer.timing_us = peer.last_us = 0;
    } else if (peer.quickest_us > 0) {
      keep_least(peer.quickest_us, rtt_us);
    }
    peer.listed = std::max(peer.listed, batch.last);
    // Answers that are only counted must not be put down to a peer that has stopped answering.
    peer.share = answered == 0 ? 0 : peer.share + static_cast<float>(answered);
    peer.timed = std::min(peer.timed + (rtt_us > 0 ? answered : 0), kFewestTimed);
    keep_least(peer.timing_us, rtt_us);
    if (awaits_times && answered > 0) {
      times.resize(peers_.size(), -1);
      times[place] = rtt_us;
    }
    if (tally.lost + tally.corrupt > 0) {
      // The quickest round trip of a long interval may be from before its trouble began.
      const bool timed = rtt_us > 0 ? batch.last - batch.first <= 3s : answered > 0;
      interval.failures.push_back({batch.first, batch.last, tally.lost, tally.lost_large,
                                   tally.corrupt, std::max(rtt_us, peer.last_us),
                                   static_cast<std::uint16_t>(place), timed});
      last_failure_ = std::max(last_failure_, batch.last);
    }
    peer.last_us = rtt_us;
  }
  time_failures(interval, times);
  note_pace(interval);
  intervals_.insert(std::ranges::upper_bound(intervals_, interval.last, {}, &Interval::last),
                    std::move(interval));
  merge_old();
}

// `times` are by peer, and negative for one that did not answer.
void PingLog::time_failures(const Interval& next, std::span<const float> times) {
  for (auto one = intervals_.rbegin();
       !times.empty() && one != intervals_.rend() && next.first - one->last < kCleanBatch; ++one) {
    for (Failure& failure : one->failures) {
      if (!failure.timed && failure.peer < times.size() && times[failure.peer] >= 0) {
        failure.rtt_us = std::max(failure.rtt_us, times[failure.peer]);
        failure.timed = true;
      }
    }
  }
}

double PingLog::pings_per_second() const {
  double sent = 0;
  Instant first = counted_until_;
  for (auto one = intervals_.rbegin();
       one != intervals_.rend() && counted_until_ - one->last <= 2 * kCleanBatch; ++one) {
    first = std::min(first, one->first);
    sent += std::reduce(one->answered.begin(), one->answered.end(), 0.0);
    for (const Failure& failure : one->failures) {
      sent += failure.lost;
    }
  }
  return (sent + unlisted_) / to_seconds(std::max<Duration>(counted_until_ - first, 250ms));
}

void PingLog::note_pace(const Interval& interval) {
  const Duration length = interval.last - interval.first;
  // Two clean batches, with their time on the way.
  patience_ = (2 * std::max(length, kCleanBatch)) + 8s;
  unlisted_ = 0;
  counted_until_ = std::max(counted_until_, interval.last);
  timing_since_ = timing_since_ == Instant() ? interval.first : timing_since_;
  if (interval.last - timing_since_ >= kTimingPeriod) {
    timing_since_ = interval.last;
    for (Peer& peer : peers_) {
      if (peer.timed >= kFewestTimed) {
        peer.quickest_us = std::exchange(peer.timing_us, 0);
        peer.timed = 0;
      }
    }
  }
}

// An interval spans no more than its age, so a window's start is known to within its length.
void PingLog::merge_old() {
  constexpr Duration kLongest = kPingsKept / 4;
  constexpr std::size_t kMostFailures = 64;
  const Instant now = intervals_.back().last;
  while (intervals_.front().last < now - kPingsKept) {
    intervals_.erase(intervals_.begin());
  }
  for (std::size_t next = intervals_.size() - 1; next > 0; --next) {
    Interval& older = intervals_[next - 1];
    const Interval& newer = intervals_[next];
    const bool alike = newer.last == older.last && newer.first == older.first;
    if (!alike && newer.last - older.first > std::min(now - newer.last, kLongest)) {
      continue;
    }
    older.answered.resize(std::max(older.answered.size(), newer.answered.size()));
    for (std::size_t peer = 0; peer < newer.answered.size(); ++peer) {
      add_count(older.answered[peer], newer.answered[peer]);
    }
    older.first = std::min(older.first, newer.first);
    older.last = newer.last;
    older.failures.insert(older.failures.end(), newer.failures.begin(), newer.failures.end());
    if (older.failures.size() > kMostFailures) {
      condense(older.failures);
    }
    intervals_.erase(intervals_.begin() + static_cast<std::ptrdiff_t>(next));
  }
}

void PingLog::add_progress(std::uint32_t answered, Instant until) {
  if (!intervals_.empty() && until > intervals_.back().last) {
    unlisted_ = answered;
    counted_until_ = until;
  }
}

void PingLog::count_from(PortId peer, Flow flow, Instant when) {
  if (const std::size_t place = find(peer, flow); place < peers_.size()) {
    peers_[place].counts_from = std::max(peers_[place].counts_from, when);
  }
}

PingLog::Answers PingLog::answers(std::size_t peer, Instant from) const {
  Answers sum;
  const auto add = [&](double count, Instant first, Instant last) {
    sum.certain += first >= from ? count : 0;
    sum.estimate +=
        first >= from ? count : count * to_seconds(last - from) / to_seconds(last - first);
  };
  if (unlisted_ > 0 && peers_[peer].share > 0 && counted_until_ > from) {
    float shares = 0;
    for (const Peer& one : peers_) {
      shares += one.share;
    }
    add(unlisted_ * peers_[peer].share / shares, intervals_.back().last, counted_until_);
  }
  for (auto one = intervals_.rbegin(); one != intervals_.rend() && one->last >= from; ++one) {
    if (peer < one->answered.size() && one->answered[peer] > 0) {
      add(one->answered[peer], one->first, one->last);
    }
  }
  return sum;
}

}  // namespace ibmedic::diagnosis
