#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "lib/diagnosis/observations.hpp"

namespace ibmedic::cluster {

inline constexpr Duration kLongestWindow = 2min;

// Two ports, the lower epoch first: a round trip crosses the same cables whichever starts it.
using EpochPair = std::pair<Epoch, Epoch>;
inline EpochPair pair_of(Epoch a, Epoch b) { return std::minmax(a, b); }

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
  std::map<std::string, Instant> down_since;         // by port key
  std::vector<Finding> findings;                     // what its status says of it
  std::map<Epoch, std::vector<TallyBatch>> batches;  // by port, the oldest first
  Instant last_failure;                              // of a ping that it sent
  Instant last_corruption;

  Instant knock_answered;
  Instant knock_unanswered;

  // Another agent that gives the same name.
  std::string rival_address;
  Instant rival_since;
  Instant rival_heard;

  std::span<const TallyBatch> batches_of(Epoch port) const;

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
  double gbps = 0;
};

// When a port last answered anyone, and last failed to answer a port that others do answer.
struct Contact {
  Instant answered;
  Instant unanswered;
  Instant got_answer;
};

// All that agents have reported lately.
class Evidence {
 public:
  using Hosts = std::map<std::string, HostRecord>;
  using Run = std::tuple<Epoch, Epoch, Probe>;  // from, to

  void restore(const SavedHost& host, Instant now);
  void take(Heartbeat beat, const std::string& address, Instant arrived);
  void take_knock(const std::string& host, bool answered, Instant when);
  bool forget(const std::string& host);
  void expire(Instant now);

  // Drops the failures of a fault that has ended, so that long windows do not raise it again.
  void pardon(const std::set<EpochPair>& pairs, Instant until);

  const Hosts& hosts() const { return hosts_; }
  const std::map<Run, Attempts>& failures() const { return failures_; }
  const std::map<Run, Success>& successes() const { return successes_; }
  Contact contact(Epoch port) const;
  std::vector<EpochPair> take_reached() { return std::exchange(reached_, {}); }

  // The hosts whose agents have come back under another name.
  std::vector<std::string> take_renamed() { return std::exchange(renamed_, {}); }

  // Changes with the hosts, their ports and their addresses.
  std::uint64_t version() const { return version_; }

 private:
  void take_status(HostRecord& record, const Heartbeat& beat, const std::string& address);
  void note_name(const HostRecord& record);
  void note_contacts(const TallyBatch& batch);
  void take_outcome(Outcome outcome);

  Hosts hosts_;
  std::map<Run, Attempts> failures_;
  std::map<Run, Success> successes_;
  std::unordered_map<Epoch, Contact> contacts_;
  std::vector<EpochPair> reached_;
  // An agent is where it listens, and the adapter that it has.
  using Identity = std::tuple<std::string, std::uint16_t, Gid>;
  static std::optional<Identity> identity_of(const HostRecord& record);
  std::map<Identity, std::string> names_;
  std::vector<std::string> renamed_;
  Instant expired_;
  std::uint64_t version_ = 0;
};

}  // namespace ibmedic::cluster
