#include "probes/ledger.hpp"

#include <algorithm>
#include <utility>

#include "lib/diagnosis/pace.hpp"

namespace ibmedic::probes {

Tally Ping::tally() const {
  return {.peer = peer,
          .sent = 1,
          .lost = !rtt_us,
          .sent_large = large,
          .lost_large = large && !rtt_us,
          .corrupt = damaged,
          .min_rtt_us = rtt_us.value_or(0),
          .flow = flow};
}

std::shared_ptr<Ping> Ledger::add(Ping ping) {
  ping.sequence = next_sequence_++;
  return pending_.emplace_back(std::make_shared<Ping>(ping));
}

Ping* Ledger::find(std::uint32_t sequence) const {
  const std::uint32_t index = pending_.empty() ? 0 : sequence - pending_.front()->sequence;
  return index < pending_.size() ? pending_[index].get() : nullptr;
}

// A lost ping gets the round trip of the next to its peer, which tells whether a queue was full.
Tally Ledger::tally_of(const Ping& ping) const {
  Tally tally = ping.tally();
  if (!ping.rtt_us) {
    const auto next = std::ranges::find_if(pending_, [&](const auto& later) {
      return later->peer == ping.peer && later->flow == ping.flow && later->rtt_us;
    });
    tally.min_rtt_us = next == pending_.end() ? 0 : (*next)->rtt_us.value_or(0);
  }
  return tally;
}

std::uint32_t Ledger::unlisted() const {
  std::uint32_t count = 0;
  for (const Tally& tally : open_.tallies) {
    count += tally.sent - tally.lost;
  }
  return count;
}

void Ledger::settle(Instant now, Instant attentive_since) {
  for (; !pending_.empty() && pending_.front()->sent + kLossDeadline <= now; pending_.pop_front()) {
    const Ping& ping = *pending_.front();
    if (ping.trial || ping.sent < attentive_since) {
      continue;
    }
    if ((!ping.rtt_us || ping.damaged) && open_.clean()) {
      close_batch();
    }
    if (open_.tallies.empty()) {
      open_ = {.port = port_, .first = ping.sent};
    }
    open_.last = ping.sent;
    open_.add(tally_of(ping));
  }
  // A peer that is new, or answers again, is reported soon: nobody waits 10 s to learn that it
  // works.
  const bool news = std::ranges::any_of(open_.tallies, [this](const Tally& tally) {
    return std::ranges::find(reported_peers_, tally.peer) == reported_peers_.end();
  });
  if (now - kLossDeadline - open_.first >= (news ? 1s : kCleanBatch)) {
    close_batch();
  }
}

std::vector<TallyBatch> Ledger::take_batches() {
  if (!open_.clean()) {
    close_batch();
  }
  return std::exchange(closed_, {});
}

void Ledger::close_batch() {
  constexpr std::size_t kRemembered = 256;
  if (open_.tallies.empty()) {
    return;
  }
  if (reported_peers_.size() > kRemembered) {
    reported_peers_.clear();
  }
  for (const Tally& tally : open_.tallies) {
    std::erase(reported_peers_, tally.peer);
    if (tally.lost < tally.sent) {
      reported_peers_.push_back(tally.peer);
    }
  }
  closed_.push_back(std::exchange(open_, {}));
}

}  // namespace ibmedic::probes
