#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "lib/diagnosis/evidence/flow_paths.hpp"
#include "lib/diagnosis/evidence/host_states.hpp"
#include "lib/diagnosis/evidence/ping_log.hpp"
#include "lib/report/symptom.hpp"

namespace ibmedic::diagnosis {

// What outlasts a restart of the collector.
struct SavedHost {
  std::shared_ptr<const HostStatus> status;
  std::string address;  // empty: the collector's own host
  std::set<std::string> used_ports;
  bool departed = false;  // it said goodbye

  bool operator==(const SavedHost&) const = default;
};

struct HostRecord : SavedHost {
  std::uint64_t instance = 0;  // 0 until this collector hears from it
  Instant heard;
  Instant attentive_since;
  std::map<std::string, Instant> down_since;  // by port key
  std::map<std::string, PortId> ports;        // the same
  std::vector<Symptom> symptoms;              // what its status says of it

  Instant knock_answered;
  Instant knock_unanswered;

  // Another agent that gives the same name.
  std::string rival_address;
  Instant rival_since;
  Instant rival_heard;

  bool reporting(Instant now) const { return instance != 0 && !departed && now - heard < 10s; }

  // Whether its agent is known to have run all that time. Silence counts against a path only then.
  bool attended(Instant from, Instant to) const {
    return instance != 0 && attentive_since <= from && to + 1s <= heard;
  }
};

// A probe between two ports whose latest run failed.
struct Attempts {
  Outcome last;
  int failures = 0;  // in a row
  Instant failing_since;
};

// The same where it passed. These are nearly all, so little is kept of them.
struct Success {
  Instant ended;
  std::uint64_t size = 0;
};

struct Transfer {
  PortId peer = 0;
  double gbps = 0;
};

struct PortRecord {
  PortId id = 0;
  const HostRecord* host = nullptr;  // null once that is forgotten
  Epoch epoch = 0;
  Instant since;          // when that epoch became known
  bool returned = false;  // it was known before, as down or under another epoch
  double gbps = 0;
  bool auxiliary = false;
  Load load = Load::kUnknown;
  bool timestamps = false;
  Instant busy_until;
  PingLog pings;
  FlowPaths paths;

  // When it last answered anyone, and last failed to answer a port that others do answer.
  Instant answered;
  Instant unanswered;
  Instant got_answer;

  std::vector<Transfer> transfers;  // the last few that could show its rate
  Instant transferred;              // the last of them
  float usual_gbps = 0;             // their best, on the good days of its past; 0: not known
  PortCongestion congestion;
  Instant congestion_read;

  // Load only ever slows a transfer, so the best one tells what the port can do.
  double best_gbps() const {
    return transfers.empty() ? 0 : std::ranges::max(transfers, {}, &Transfer::gbps).gbps;
  }
  // An agent reads its counters each minute, and says nothing where they have not grown.
  bool has_congestion_figures(Instant now) const {
    return congestion.port != 0 && now - congestion_read < 90s;
  }
  bool is_congested(Instant now) const {
    return has_congestion_figures(now) && congestion.is_notable();
  }
};

// All that agents have reported lately.
class Evidence {
 public:
  using Hosts = std::map<std::string, HostRecord>;
  using Run = std::tuple<Epoch, Epoch, Probe>;  // from, to

  void restore(const SavedHost& host, Instant now);
  void take(Heartbeat beat, const std::string& address, Instant arrived);
  void take_knock(const std::string& host, bool answered, Instant when);
  // What is known of a port's rate from before. With no transfers, its own stay.
  void set_rates(PortId port, float usual_gbps, std::vector<Transfer> transfers = {});
  bool forget(const std::string& host);
  void expire(Instant now);

  // What these pairs, or with null all, did before then belongs to a fault that is over, and must
  // not be taken for another's.
  void count_from(const std::vector<PortPair>* pairs, Instant when);

  const Hosts& hosts() const { return hosts_; }
  const std::map<Run, Attempts>& failures() const { return failures_; }
  const std::map<Run, Success>& successes() const { return successes_; }
  const PortRecord& port(PortId id) const { return ports_[id]; }
  bool has_port(PortId id) const { return ports_[id].host != nullptr; }
  // These give null where there is none.
  const PortRecord* find_port(Epoch epoch) const;
  const PortRecord* find_port(const Subject& host_port) const;
  std::size_t port_count() const { return ports_.size(); }
  // The same object as `last` while nothing has changed.
  std::shared_ptr<const HostStates> host_states(std::shared_ptr<const HostStates> last,
                                                Instant now) const;

  // When any ping last fared so. It spares the search for what does not happen.
  struct Latest {
    Instant loss;
    Instant slow;
    Instant corruption;
    Instant congestion;  // was reported
  };
  const Latest& latest() const { return latest_; }

  std::vector<std::pair<Epoch, Epoch>> take_reached() { return std::exchange(reached_, {}); }

  // The hosts whose agents have come back under another name.
  std::vector<std::string> take_renamed() { return std::exchange(renamed_, {}); }

  // Changes with the hosts, their ports and their addresses.
  std::uint64_t version() const { return version_; }

  const HopAddresses& hop_addresses() const { return hop_addresses_; }

  // Changes with what traces tell.
  std::uint64_t paths_version() const { return paths_version_; }

  // When the latest change of routes was first seen. Flows that were traced before may have moved.
  Instant flows_moved() const { return flows_moved_; }

 private:
  void take_status(HostRecord& record, const Heartbeat& beat, const std::string& address);
  void note_name(const HostRecord& record);
  void follow_ports(HostRecord& record, Instant now);
  PortRecord* own_port(const HostRecord& record, Epoch epoch);
  void take_batch(PortRecord& port, TallyBatch batch);
  void take_trace(PortRecord& port, const FlowTrace& trace, Instant arrived);
  void count_from(PortPair pair, Instant when);
  void note_transfer(const Outcome& outcome);
  void take_outcome(Outcome outcome);

  Hosts hosts_;
  std::map<Run, Attempts> failures_;
  std::map<Run, Success> successes_;
  std::deque<PortRecord> ports_;
  std::unordered_map<Epoch, PortId> by_epoch_;  // of the present epochs
  Latest latest_;
  std::vector<std::pair<Epoch, Epoch>> reached_;
  // An agent is where it listens, and the adapter that it has.
  using Identity = std::tuple<std::string, std::uint16_t, Gid>;
  static std::optional<Identity> identity_of(const HostRecord& record);
  std::map<Identity, std::string> names_;
  std::vector<std::string> renamed_;
  Instant expired_;
  std::uint64_t version_ = 0;
  HopAddresses hop_addresses_;
  std::uint64_t paths_version_ = 0;
  Instant flows_moved_;
};

}  // namespace ibmedic::diagnosis
