#pragma once

#include <memory>

#include "lib/rdma/channel.hpp"
#include "probes/probe.hpp"
#include "probes/turnstile.hpp"

namespace ibmedic::probes {

inline constexpr std::uint32_t kConnectionDepth = 16;
inline constexpr Duration kLongestSession = 2min;  // but for a soak
inline constexpr std::size_t kConnectionBufferBytes = 4096;
inline constexpr std::size_t kLargestTransfer = 4 << 20;
inline constexpr std::size_t kLargestLoad = 2 << 20;

// Memory stays bounded, since one transfer at a time has each of two buffers. The second is for
// commands, which so never wait for the background's retests of a transfer that stalls.
class TransferBuffers {
 public:
  // The turn lasts as long as the pointer. Throws Error at the deadline.
  Task<std::shared_ptr<void>> take(bool requested, Instant deadline);

 private:
  Turnstile background_;
  Turnstile requests_;
};

// One end of an RC connection.
class RcConnection {
 public:
  struct Options {
    std::size_t bytes = kConnectionBufferBytes;
    std::shared_ptr<void> turn;
    Duration lasts = kLongestSession;
    bool streams = false;
    bool requested = false;
  };

  static Task<std::unique_ptr<RcConnection>> open(const Target& target, Purpose purpose,
                                                  Options options);

  // The responder's end, whose QP and buffer grant the peer `access`.
  static Task<std::unique_ptr<RcConnection>> accept(PortPtr port, Offer offer, Options options,
                                                    unsigned access);

  RcConnection(const Executor& executor, std::shared_ptr<rdma::QueueSet> queues, Purpose purpose);

  rdma::Channel& channel() { return channel_; }
  const rdma::RcTimers& timers() const { return timers_; }
  const Acceptance& remote() const { return agreement_.acceptance; }
  rdma::RemoteMemory remote_memory() const { return {remote().memory_address, remote().rkey}; }
  void end_session() { agreement_.session.reset(); }

  // On the buffer's first bytes.
  void post(const ibv_send_wr& request, std::size_t size);

  // Posts a request and waits for it. Throws ProbeFailure, which names `what`, unless it succeeds.
  Task<Duration> perform(std::string what, ibv_send_wr request, std::size_t size, Duration limit);

 private:
  static Task<std::unique_ptr<RcConnection>> create(PortPtr port, Purpose purpose, Options options,
                                                    unsigned access);
  Task<> connect(PortPtr port, rdma::QpEnd remote);

  // Not with the buffer, which an adapter that hangs never frees.
  std::shared_ptr<void> turn_;
  std::shared_ptr<void> transferring_;
  std::shared_ptr<void> streaming_;
  std::shared_ptr<void> loading_;
  rdma::RcTimers timers_;
  Agreement agreement_;
  rdma::Channel channel_;
};

// "an RDMA write of 1 MiB"
std::string name_request(ibv_wr_opcode opcode, std::size_t size);

inline double to_gbps(std::uint64_t bytes, Duration taken) {
  return static_cast<double>(bytes) * 8 / 1e9 / to_seconds(taken);
}

}  // namespace ibmedic::probes
