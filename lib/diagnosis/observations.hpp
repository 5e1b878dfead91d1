#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lib/base/time.hpp"
#include "lib/host/port.hpp"
#include "lib/report/finding.hpp"

// What agents observe, and tell the collector.
namespace ibmedic {

// Names one life of a port's responder. A restart, a flap or a new address begins another, so
// results about the old one cannot be held against the new. 0 is no responder.
using Epoch = std::uint64_t;

// A reply can be this late on a loaded host, and is not lost.
inline constexpr Duration kLossDeadline = 3s;

// No quicker round trip counts as delayed, even where adapters time it.
inline constexpr double kLeastDelayUs = 50;
inline constexpr std::uint32_t kSmallProbeBytes = 128;

// Routers choose a packet's path by its UDP source port. So between two routed ports, pings take
// turns among several flows, each of which keeps to one source port in either direction.
using Flow = std::uint8_t;
inline constexpr Flow kMostFlows = 8;
inline constexpr std::size_t kMostHops = 7;

// The routers that one flow passes on its way out.
struct FlowTrace {
  Epoch from = 0;
  Epoch to = 0;
  Flow flow = 0;
  bool exact = false;  // the flow's pings are known to take the way of its trace
  Instant time;
  std::vector<std::string> hops;  // the addresses that answered; empty for a silent one
};

struct PortStatus {
  PortInfo info;
  Epoch epoch = 0;
  std::uint32_t qpn = 0;
  bool in_use = false;     // it has been active, now or earlier
  bool missing = false;    // its device is gone
  bool expected = false;   // it counts as in use only because like hosts use theirs
  bool auxiliary = false;  // it serves management or storage, so its faults only warn

  bool operator==(const PortStatus&) const = default;
};

struct HostStatus {
  std::string name;
  std::string version;
  std::uint16_t cluster_port = 0;
  bool booting = false;                 // its ports may still be coming up
  std::vector<std::string> used_ports;  // the keys of the ports that have ever been in use
  std::vector<PortStatus> ports;
  std::vector<Finding> findings;  // of the local probes
  bool needs_fabric = false;      // having no port is a fault, though none was ever in use
  std::string system_name;        // its own host name, where `name` was learned from Slurm
};

// Ping-pong round trips to one peer, on one flow.
struct Tally {
  Epoch peer = 0;
  std::uint32_t sent = 0;  // of both sizes, as is `lost`
  std::uint32_t lost = 0;
  std::uint32_t sent_large = 0;
  std::uint32_t lost_large = 0;
  std::uint32_t corrupt = 0;
  float min_rtt_us = 0;  // 0 where none came back
  Flow flow = 0;

  void add(const Tally& other);
};

// Whether jobs were using a port. The numbers travel.
enum class Load : std::uint8_t { kUnknown, kIdle, kBusy };

// Where a port stands at a heartbeat, so that each report covers the whole time up to it.
struct PortProgress {
  Epoch port = 0;
  std::uint32_t answered = 0;  // the pings since its last batch, all of which came back
  Load load = Load::kUnknown;
  bool timestamps = false;  // its adapter times them, which leaves out a CPU's waking
};

// What a RoCE port's counters say of the last minute. Counts are of each second.
struct PortCongestion {
  Epoch port = 0;
  float marks = 0;  // packets that arrived with an ECN mark
  float cnps_sent = 0;
  float cnps_received = 0;  // so it was told to slow down
  // Shares of the time, of the priority that was paused longest.
  float pausing = 0;
  float paused = 0;

  // Whether queues build up on the way to it or from it.
  bool is_notable() const { return marks >= 100 || std::max(pausing, paused) >= 0.01F; }
};

// The probes that one port sent from `first` to `last`.
struct TallyBatch {
  Epoch port = 0;
  Instant first;
  Instant last;
  std::vector<Tally> tallies;

  void add(const Tally& tally);
  bool clean() const;
};

// The numbers travel between agents of different versions: add at the end.
enum class Probe : std::uint8_t {
  kPingPong,
  kRetry,
  kRnr,
  kConnect,
  kConnectCm,
  kTransfer,
  kDrillRnr,
  kDrillRetry,
  kDrillRecovery,
  kSoak,
  kLoad,
};

enum class Result : std::uint8_t {
  kSkipped,
  kOk,
  kRetryExceeded,
  kReceiverNotReady,
  kStalled,
  kCorrupt,
  kSlow,
  kFailed,
};

const char* to_string(Probe probe);
const char* to_string(Result result);

// Among the figures of a transfer that may have shared a port, and whose rate so tells nothing.
inline constexpr const char* kSharedFigure = "may_have_shared";

// One run of a probe over a connection.
struct Outcome {
  Probe probe = Probe::kPingPong;
  Result result = Result::kSkipped;
  Epoch from = 0;
  Epoch to = 0;
  Instant started;
  Instant ended;
  std::uint64_t size = 0;  // the size that failed, or the largest that passed
  std::string detail;
  std::map<std::string, double> figures;

  bool failed() const { return result != Result::kOk && result != Result::kSkipped; }
};

// A port to probe, and how to reach its agent.
struct Peer {
  std::string host;
  std::string device;
  int port = 0;
  Epoch epoch = 0;
  std::uint32_t qpn = 0;
  PortAddress address;
  double gbps = 0;
  std::string agent_address;  // empty: the collector's own host
  std::uint16_t agent_port = 0;

  bool trial = false;     // it may be unreachable by design, so only success counts
  bool near = false;      // on the same leaf or, with no topology, next by name
  bool standing = false;  // keep connections to it, for the retry and RNR probes
  bool retest = false;    // another host's transfer to it failed
  bool faster = false;    // the way to it crosses a suspect, so it gets more pings

  bool operator==(const Peer&) const = default;

  LinkEnd end() const { return {.name = host, .port = port, .host = host, .device = device}; }
};

// Peers by the key of the local port.
using PeerLists = std::map<std::string, std::vector<Peer>>;

// An agent's report, sent every 2 s, and at once where something has failed.
struct Heartbeat {
  std::string host;
  std::uint64_t instance = 0;                // differs for each run of the agent
  std::shared_ptr<const HostStatus> status;  // it travels only when it has changed
  Instant attentive_since;                   // the agent has run without a long pause since then
  std::vector<TallyBatch> batches;
  std::vector<PortProgress> progress;
  Instant counted_until;  // the pings of `progress` were sent by then
  std::vector<Outcome> outcomes;
  std::vector<std::pair<Epoch, Epoch>> reached;  // a port, and a trial peer that answered it
  std::uint64_t peers_version = 0;               // of the lists that it has
  bool knows_used_ports = false;                 // it has taken in those that the collector knows
  bool leaving = false;
  std::vector<PortCongestion> congestion;  // of the ports that were just read, and have any
  std::vector<FlowTrace> traces;
};

Peer make_peer(const HostStatus& host, const PortStatus& port, const std::string& agent_address);
LinkEnd end_of(const std::string& host, const PortInfo& port);
Subject host_subject(const LinkEnd& end);

}  // namespace ibmedic
