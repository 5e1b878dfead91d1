#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ibmedic::joblog {

// What a line says, whichever library printed it. The comments give the use of `number`, `detail`
// and `error`.
enum class Kind : std::uint8_t {
  // Facts, and no fault.
  kJobStart,   // as kStartUp, where a process prints it once, as it starts
  kStartUp,    // ties a rank or an address to its host
  kRdmaInUse,  // detail: the Ethernet ports, where the host uses both link layers
  kMtu,        // number: bytes
  kHostCount,  // number: the hosts of a communicator
  kRdmaTurnedOff,
  kGpuDirectInUse,
  kGpuDirectOff,  // for an adapter, which another way may yet serve
  kGpuFar,        // from one adapter

  // Transfers.
  kCompletion,  // number: the verbs status
  kPeerSilent,  // a time-out of a transport that retries in software
  kQueueError,  // an event on one QP or CQ; detail: its name

  // The printing host's hardware.
  kPortDown,
  kLinkDown,  // the kernel's word, which it also gives for ports that nobody uses
  kPortUp,
  kPortInit,
  kNoActivePort,
  kAdapterFailed,  // detail: how
  kAdapterRecovered,
  kCableError,  // detail: the module's complaint
  kOverheated,
  kNarrowSlot,    // detail: actual and possible bandwidth
  kHostLost,      // detail: who lost it
  kAdapterError,  // any other error that names an adapter; error: its errno text, if printed

  // The subnet manager's word of a port, which is the local end; detail: its node.
  kPortLeft,
  kPortFlapped,
  kPortTrap,  // from the peer; number: its port; detail: the trap's name

  // Set-up.
  kCallFailed,  // detail: the verbs call; error: its errno text, if printed
  kMemlock,     // detail: the limit; error: set where a call failed for it
  kQpLimit,
  kNoContext,    // of an Omni-Path adapter
  kNoSharp,      // detail: why
  kNoGpuDirect,  // though the job must have it
  kGidChange,
  kPartition,  // detail: the P_Key, if printed
  kMixedLinkLayers,
  kNoDevice,  // detail: why; error: set where a call failed for it
  kTcpInUse,
  kSharedMemory,
  kTransportsDiffer,
  kSetUpFailed,    // detail: the step
  kConnectFailed,  // through the RDMA CM; detail: the call or the connection; error: why
  kSocketFailed,   // error: its errno text

  // The job's processes.
  kOutOfMemory,  // detail: set where the kernel ended it, which may be reported last
  kCrash,        // detail: how
  kKilled,       // by SIGKILL, which is also how launchers clean up
  kException,    // which the program may have caught; detail: its type
  kExit,         // any other end; launchers report victims so too
  kCancelled,    // detail: why
  kPeerClosed,
  kProcessDead,        // on the peer; number: how many
  kCollectiveTimeout,  // detail: what, unless it is one of NCCL's
  kRemoteError,        // which the library does not explain
  kBenchmarkStalled,   // detail: the benchmark; number: the last size that it finished

  // Harmless.
  kNoInlineData,
  kUnknownDevice,
  kNotice,  // detail: what it means

  kUnread,  // it looks like an error; number: 1 where it speaks of the network
};

// One end of a transfer, as far as the line tells. Empty and 0 are unknown.
struct Endpoint {
  std::string host;
  std::string device;
  int port = 0;
  int lid = 0;
  std::string gid;
  std::string address;  // of a socket: an IP address or a name
  std::string rank;     // "rank 7", or "PyTorch rank 7", since torchrun numbers on its own

  // The host, or else what the log printed in its place; empty where it printed nothing.
  std::string name() const;
};

struct Place {
  std::size_t file = 0;  // index into Log::files()
  std::uint64_t line = 0;

  auto operator<=>(const Place&) const = default;
};

// All the lines that say one thing of the same two ends.
struct Event {
  Kind kind = Kind::kStartUp;
  Endpoint local;
  Endpoint peer;
  std::int64_t number = 0;
  std::string detail;
  std::string error;
  bool roce = false;
  bool first_transfer = false;  // of its connection
  bool to_server = false;  // of storage; those stop together, so many silent ones blame no client

  std::uint64_t count = 1;
  Place first;
  Place last;
  std::string quote;                // the first line
  std::optional<double> time;       // of the first line, in seconds since 1970
  std::optional<double> last_time;  // none unless it is known of each line
};

// False also where the two are in different files and either has no time.
bool precedes(const Event& a, const Event& b);

// The completion statuses that the reasoning tells apart.
enum Status : std::uint8_t {
  kLocalLength = 1,
  kLocalProtection = 4,
  kFlushed = 5,
  kBadResponse = 7,
  kRemoteInvalidRequest = 9,
  kRemoteAccess = 10,
  kRemoteOperation = 11,
  kRetryExceeded = 12,
  kRnrRetryExceeded = 13,
};

// As libibverbs prints them, by number.
inline constexpr std::array<std::string_view, 22> kStatusNames = {
    "success",
    "local length error",
    "local QP operation error",
    "local EE context operation error",
    "local protection error",
    "Work Request Flushed Error",
    "memory management operation error",
    "bad response error",
    "local access error",
    "remote invalid request error",
    "remote access error",
    "remote operation error",
    "transport retry counter exceeded",
    "RNR retry counter exceeded",
    "local RDD violation error",
    "remote invalid RD request",
    "aborted error",
    "invalid EE context number",
    "invalid EE context state",
    "fatal error",
    "response timeout error",
    "general error"};

inline constexpr std::array<std::string_view, 19> kAsyncEventNames = {
    "CQ error",
    "local work queue catastrophic error",
    "invalid request local work queue error",
    "local access violation work queue error",
    "communication established",
    "send queue drained",
    "path migrated",
    "path migration request error",
    "local catastrophic error",
    "port active",
    "port error",
    "LID change",
    "P_Key change",
    "SM change",
    "SRQ catastrophic error",
    "SRQ limit reached",
    "last WQE reached",
    "client reregistration",
    "GID table change"};

}  // namespace ibmedic::joblog
