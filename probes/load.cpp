#include "probes/load.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>

#include "lib/base/random.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/load/site.hpp"
#include "probes/rc_connection.hpp"
#include "probes/transfer.hpp"

namespace ibmedic::probes {
namespace {

constexpr std::size_t kSmallestWrite = 64 << 10;
constexpr std::size_t kWindow = 8;
// After so many writes, one part in kPieces of the last is read back.
constexpr std::size_t kWritesPerRead = 8;
constexpr std::size_t kPieces = 16;

// It has a thread of its own, since one loop could not keep eight fast links full.
class Stream {
 public:
  Stream(RcConnection& connection, std::size_t size, LoadTimes times)
      : queues_(connection.channel().queues()),
        remote_(connection.remote_memory()),
        size_(size),
        stall_(connection.timers().longest_wait()),
        times_(std::move(times)) {}

  // Returns the bytes that were written by `end`. Throws ProbeFailure, or Error where it is
  // stopped.
  std::uint64_t run(Instant end) {
    rdma::fill_pattern(queues_->buffer.bytes().first(size_), random_number());
    std::uint64_t writes = 0;
    std::uint64_t in_time = 0;
    std::size_t outstanding = 0;
    for (; outstanding < kWindow; ++outstanding) {
      write();
    }
    for (bool reading = false; outstanding > 0 || reading;) {
      if (await_completion() == kRead) {
        compare();
        reading = false;
        continue;
      }
      const bool goes_on = Clock::now() < end;
      in_time += goes_on ? 1 : 0;
      if (++writes % kWritesPerRead == 0 && goes_on && !std::exchange(reading, true)) {
        read_next_piece();
      }
      if (goes_on) {
        write();
      } else {
        --outstanding;
      }
    }
    return in_time * size_;
  }

 private:
  enum Id : std::uint8_t { kWrite, kRead };

  void write() const {
    rdma::post_send(queues_->qp.get(), kWrite, queues_->buffer.piece(0, size_),
                    rdma::rdma_request(IBV_WR_RDMA_WRITE, remote_));
  }

  [[nodiscard]] rdma::Bytes copy() const {
    return queues_->buffer.bytes().subspan(kLargestLoad, size_ / kPieces);
  }

  void read_next_piece() {
    offset_ = (offset_ + copy().size()) % size_;
    rdma::post_send(
        queues_->qp.get(), kRead, queues_->buffer.piece(kLargestLoad, copy().size()),
        rdma::rdma_request(IBV_WR_RDMA_READ, {remote_.address + offset_, remote_.rkey}));
  }

  void compare() const {
    if (std::memcmp(copy().data(), queues_->buffer.bytes().subspan(offset_).data(),
                    copy().size()) != 0) {
      throw ProbeFailure(Result::kCorrupt,
                         fmt::format("{} that were read back differ from what was written",
                                     format_bytes(copy().size())));
    }
  }

  std::uint64_t await_completion() const {
    const Instant began = Clock::now();
    std::optional<rdma::Completion> completion;
    while (!completion && Clock::now() < began + stall_) {
      if (*times_.stopped) {
        throw Error("it was stopped");
      }
      completion = queues_->cq.wait_until(Clock::now() + 200ms);
    }
    if (!completion || !completion->ok()) {
      require_success(name_request(IBV_WR_RDMA_WRITE, size_), completion, Clock::now() - began);
    }
    return completion.value_or(rdma::Completion()).id;
  }

  std::shared_ptr<rdma::QueueSet> queues_;
  rdma::RemoteMemory remote_;
  std::size_t size_;
  Duration stall_;
  LoadTimes times_;
  std::size_t offset_ = 0;
};

// RC mends a loss unseen, so pings on the same way count it.
Task<> count_losses(std::shared_ptr<PingPong> pings, Peer peer, Instant end, const bool& failed,
                    Outcome& outcome) {
  constexpr int kPingsAtOnce = 5;
  std::deque<std::shared_ptr<const Ping>> pending;
  double sent = 0;
  double lost = 0;
  for (; !failed && (Clock::now() < end || !pending.empty()); co_await sleep_for(50ms)) {
    for (int count = 0; count < kPingsAtOnce && Clock::now() < end; ++count) {
      if (auto ping = co_await pings->ping(peer)) {
        pending.push_back(std::move(ping));
      }
    }
    for (; !pending.empty() &&
           (pending.front()->rtt_us || Clock::now() - pending.front()->sent > kLossDeadline);
         pending.pop_front()) {
      ++sent;
      lost += pending.front()->rtt_us ? 0 : 1;
    }
  }
  outcome.figures[load::kPings] = sent;
  outcome.figures[load::kLostPings] = lost;
}

Task<> write_until(RcConnection& connection, LoadTimes times, Instant end, bool& failed,
                   Outcome& outcome) {
  const Instant began = Clock::now();
  try {
    const auto bytes = co_await Worker(1).run(
        "the load",
        [stream = std::make_shared<Stream>(connection, outcome.size, times), end] {
          return stream->run(end);
        },
        end - began + (kWindow + 2) * connection.timers().longest_wait());
    outcome.figures[load::kBytes] = static_cast<double>(bytes);
    outcome.figures[load::kGbps] = to_gbps(bytes, end - began);
  } catch (const Error&) {
    failed = true;
    throw;
  }
}

}  // namespace

Task<Outcome> probe_load(Target target, std::shared_ptr<PingPong> pings, LoadTimes times) {
  co_return co_await run_probe(Probe::kLoad, target, [&](Outcome& outcome) -> Task<> {
    const auto connection =
        co_await RcConnection::open(target, Purpose::kLoad,
                                    {.bytes = kLargestLoad + (kLargestLoad / kPieces),
                                     .lasts = times.length + kLongestSession,
                                     .streams = true,
                                     .requested = true});
    const Duration stall = connection->timers().longest_wait();
    // Large writes cost less CPU, but on a slow link they would take long to stop and to count.
    const Duration small = co_await write_and_read_back(*connection, kSmallestWrite, stall);
    outcome.size = std::min(
        kSmallestWrite * std::bit_floor<std::size_t>(1 + (20ms / std::max<Duration>(small, 1us))),
        kLargestLoad);
    co_await sleep_until(times.start);
    const Instant end = std::max(times.start + times.length, Clock::now() + 1s);
    bool failed = false;
    std::vector<Task<>> tasks;
    tasks.push_back(write_until(*connection, times, end, failed, outcome));
    tasks.push_back(count_losses(pings, target.peer, end, failed, outcome));
    co_await run_together(std::move(tasks));
    co_await write_and_read_back(*connection, outcome.size, stall);
  });
}

}  // namespace ibmedic::probes
