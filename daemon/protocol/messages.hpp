#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "lib/diagnosis/audit/used_ports.hpp"
#include "lib/diagnosis/check_verdict.hpp"
#include "lib/diagnosis/evidence/evidence.hpp"
#include "lib/diagnosis/observations.hpp"
#include "lib/fabric/cabling/plan.hpp"
#include "lib/recording/model.hpp"
#include "lib/recording/recording.hpp"
#include "lib/report/report.hpp"
#include "probes/offer.hpp"

// What commands, agents and collectors say to each other, and what the daemons store. A message is
// a MessagePack map. A missing field has its default and an unknown one is ignored, so different
// versions work together as long as no field changes its meaning.
namespace ibmedic::protocol {

// The answer to any request that cannot be met.
struct Refusal {
  std::string why;
};

// A step of a long request, ahead of its answer.
struct Progress {
  std::string step;
};

// What one of a port's transport counters has gained.
struct Growth {
  std::string host;
  std::string port;
  std::string counter;
  std::int64_t amount = 0;
};

// A heartbeat, with what the collector only keeps for later.
struct Beat : Heartbeat {
  std::vector<Growth> growth;
  bool asks_name = false;  // the agent has only its system's, and may have had another before
};

// A collector's answer to a Beat.
struct Ack {
  std::optional<PeerLists> peers;  // where the agent's are out of date
  std::uint64_t peers_version = 0;
  std::optional<std::vector<std::string>> used_ports;  // until the agent knows them
  bool forget_ports = false;
  std::vector<Finding> findings;  // those that concern the host
  std::vector<Silence> silences;  // the same
  std::optional<Instant> paused_until;
  bool drained = false;  // it counts against the cap
  bool observe_only = false;
  std::optional<std::vector<std::string>> expected_ports;  // once the collector can tell
  std::string name;  // that which the host had before, for one that asks
  bool awaits_proof =
      false;  // it was drained twice for one part, and stays out until `verify` passes
};

// What a collector knows of a host at this moment. It travels as a ReportRequest does, and the
// answer is an Ack.
struct StandingRequest {
  std::string host;
};

// To a collector, or to an agent, which passes it on. The answer is a ReportReply.
struct ReportRequest {};
struct ReportReply {
  std::string json;
};

// The same way, for `explain`.
struct DirectoryRequest {};
struct Directory {
  std::string rows;  // JSON: an array of [host, device, port, LID, GID, IP address, GUID]
};
struct JobHistoryRequest {
  std::vector<std::string> hosts;
  std::vector<std::pair<std::string, std::string>> pairs;
  UnixTime since = 0;
  UnixTime until = 0;
  bool are_all = false;  // the hosts are all that the job had
};
struct Incident {
  Finding finding;
  UnixTime ended = 0;  // 0 while it lasts
};
struct JobHistory {
  std::vector<Incident> incidents;
  std::vector<Growth> growth;
};

// The same way, for what HTTP serves too. The answer is a ReportReply.
struct DocumentRequest {
  // The numbers travel between versions: add at the end.
  enum class Kind : std::uint8_t {
    kEvents,
    kHeat,
    kWholePage,
    kSearch,
    kShow,
    kPath,
    kTop,
    kBundle,  // whose answer is an archive, not JSON
  };

  Kind kind = Kind::kEvents;
  std::string name;  // a part in any spelling, or what `top` ranks by; empty: all
  int port = 0;
  std::uint32_t seconds = 24 * 3600;
  std::uint32_t limit = 1000;
  std::string to;                    // where a path ends
  Severity least = Severity::kInfo;  // of events
};

// These change a collector's state, and travel the same way. The answer is a Done. `proof` shows
// the local agent that a caller who is not root has the key.
struct ForgetRequest {
  std::string name;  // a host, or an end of a link
  int port = 0;
  std::string proof;
  std::vector<std::string> hosts;  // in place of `name`
};
struct SilenceRequest {
  std::vector<std::string> names;
  int port = 0;
  std::uint32_t seconds = 0;  // 0 ends it
  std::string reason;
  std::string proof;
  bool allow_jobs = false;
  UnixTime from = 0;  // 0: now
  std::string by;
  bool with_leaves = false;  // that have no other hosts
};
struct PauseRequest {
  std::uint32_t seconds = 0;  // the same
  std::string proof;
  std::string reason;
};
// For a place under the cap. The Done has no line where there is one, and else says why not. Where
// it is `granted`, a line says that the host now awaits proof.
struct DrainRequest {
  std::string host;
  std::string reason;  // empty: it gives its place up
  std::string proof;
  bool granted = false;  // it is drained anyway, and only to be counted
};
struct Done {
  std::vector<std::string> lines;
};

// From `accept` or `verify` to a collector, on one connection: the pieces of a cabling plan, each
// answered by a Done, then a RunRequest, and then Polls. These two are answered by a RunState. The
// run stops when the polls do.
struct PlanPiece {
  fabric::CablingPlan cables;
};

struct RunRequest {
  std::string name;  // of the part to verify; empty: accept the cluster
  int port = 0;
  std::vector<std::string> hosts;  // that may be loaded; empty: all
  std::uint32_t seconds = 0;
  bool takes_busy = false;
  bool wants_page = false;
};

struct Poll {};

// A part has passed. It goes to that part's agents, and then to each collector as a change does.
struct Verified {
  Finding record;
  std::vector<Subject> cables;
};

struct RunState {
  std::string step;
  std::string report;  // JSON, once it has ended
  std::string page;    // the page's documents
  std::optional<Verified> verified;
};

// From a collector to an agent, and then Polls in the same way. The answers are LoadStates.
struct LoadRequest {
  PeerLists peers;  // one for each port that is to send
  Instant start;
  std::uint32_t seconds = 0;
};

struct LoadState {
  bool done = false;
  std::vector<std::string> busy;  // the keys of the ports that jobs use
  std::vector<Outcome> outcomes;
  std::vector<Finding> findings;  // of the ports' counters
};

// From one agent to another. The answers are a HostStatus and a Testimony.
struct DescribeRequest {};
struct WitnessRequest {
  Epoch port = 0;
  std::string asker;
};

// From a command to the local agent. The answer is a HostStatus.
struct HostRequest {
  std::string slurm_name;  // that the agent is to take; empty: none
  std::string proof;
};

// The same way. The answers are ReportReplies.
struct CheckRequest {
  std::vector<std::string> peers;  // some of the job's hosts
  Instant deadline;
};
struct ProbeRequest {
  std::string host;
  bool drills = false;
  std::uint32_t soak_seconds = 0;
  std::string proof;
};

// Stored by an agent.
struct AgentState {
  std::vector<std::string> used_ports;
  PeerLists peers;
  std::string host;        // whose it is; empty where 0.1.0 wrote it
  std::string slurm_name;  // once learned
  audit::UsedPorts::Roles roles;

  bool operator==(const AgentState&) const = default;
};

struct DrainRecord {
  std::string host;
  std::string part;  // its part_id
  UnixTime time = 0;
  bool holds = false;  // it was the second in a day, and the host is still out
  bool operator==(const DrainRecord&) const = default;
};

// Stored by a collector, beside a SavedHost for each host.
struct ControlState {
  std::vector<Silence> silences;
  UnixTime paused_until = 0;
  std::set<std::string> drained;
  std::string pause_reason;
  std::vector<DrainRecord> drains;
  std::map<std::string, UnixTime>
      awaited;  // hosts that were off when their silence ended, and when that was
  std::set<std::string> off_before;  // a silence of the whole fabric was made

  bool operator==(const ControlState&) const = default;
};

using Message =
    std::variant<Refusal, Progress, Beat, Ack, ReportRequest, ReportReply, ForgetRequest, Done,
                 DescribeRequest, HostStatus, WitnessRequest, Testimony, probes::Offer,
                 probes::Acceptance, CheckRequest, ProbeRequest, AgentState, diagnosis::SavedHost,
                 SilenceRequest, PauseRequest, DrainRequest, ControlState, DirectoryRequest,
                 Directory, JobHistoryRequest, JobHistory, DocumentRequest, StandingRequest,
                 HostRequest, PlanPiece, RunRequest, Poll, RunState, Verified, LoadRequest,
                 LoadState, recording::Head, recording::Model, recording::Step, recording::Host>;

// Whether one collector can answer it for all.
bool is_question(const Message& request);

// Times travel as their ages at `now`.
std::string encode(const Message& message, Instant now = Clock::now());
// Throws Error.
Message decode(std::string_view bytes, Instant now = Clock::now(), int most_values = 250'000);

}  // namespace ibmedic::protocol
