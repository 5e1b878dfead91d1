#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "lib/diagnosis/observations.hpp"

namespace ibmedic::probes {

struct Ping {
  std::uint32_t sequence = 0;
  Epoch peer = 0;
  bool large = false;
  bool trial = false;
  Instant sent;
  std::optional<std::uint64_t> sent_timestamp;  // by the adapter's clock
  std::optional<float> rtt_us;
  bool damaged = false;
  Flow flow = 0;

  // With no reply yet, it counts as lost.
  Tally tally() const;
};

// Keeps one port's pings until their deadline, and then counts them. Answered and lost ones wait
// equally long, so a batch's rate is a fair one.
class Ledger {
 public:
  explicit Ledger(Epoch port) : port_(port) {}

  std::shared_ptr<Ping> add(Ping ping);
  Ping* find(std::uint32_t sequence) const;

  // Pings from before `attentive_since` are dropped: this process may have missed their replies.
  void settle(Instant now, Instant attentive_since);

  // The pings that are counted and in no batch yet, all of which came back.
  std::uint32_t unlisted() const;

  // Clean results collect for 10 s. A loss comes out at once, in a batch that begins with it.
  std::vector<TallyBatch> take_batches();

 private:
  Tally tally_of(const Ping& ping) const;
  void close_batch();

  Epoch port_;
  std::uint32_t next_sequence_ = 0;
  std::deque<std::shared_ptr<Ping>> pending_;
  TallyBatch open_;
  std::vector<TallyBatch> closed_;
  std::vector<Epoch> reported_peers_;
};

}  // namespace ibmedic::probes
