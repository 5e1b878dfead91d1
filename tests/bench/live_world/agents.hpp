#pragma once

#include <deque>
#include <optional>

#include "lib/diagnosis/audit/port_history.hpp"
#include "lib/diagnosis/observations.hpp"
#include "tests/bench/live_world/routers.hpp"
#include "tests/bench/live_world/rows.hpp"

namespace ibmedic::live {

inline constexpr Duration kTick = 250ms;

// A ping is counted at its deadline, so it is played then, in the state that it was sent in.
struct Moment {
  Instant time;
  const State& now;
  const State& then;
  bool changed = false;  // either has
};

// One host's agent, as the collector hears it.
class Agent {
 public:
  // `routers` is null on a fabric of switches.
  Agent(const Site& site, Routers* routers, int number, bool roce, Random& random);

  std::optional<Heartbeat> tick(const Moment& moment);
  void take_peers(const std::vector<Peer>& peers, std::uint64_t version, Instant now);
  std::uint64_t peers_version() const { return version_; }

 private:
  struct Target {
    Peer peer;
    Flow flow = 0;
    Site::Path path;
    double hazard = 0;  // the logarithm of the odds that a ping comes back, negated
    bool delayed = false;
    bool listed = false;
    bool large = false;
    Tally open;
  };

  Epoch epoch_in(const State& state, int host) const;
  void follow_state(const Moment& moment);
  void describe(const Moment& moment);
  void weigh(Target& target, const State& then) const;
  void adopt_peers(const Moment& moment);
  void ping_all(const Moment& moment);
  void ping(Target& target, Instant sent);
  void close_batch();
  void trace(const Moment& moment);
  void transfer(const Moment& moment);

  const Site& site_;
  Routers* routers_;
  int number_;
  bool roce_;
  Random& random_;
  State::Host seen_;
  Epoch epoch_ = 0;
  std::uint64_t instance_ = 1;
  Instant attentive_since_;
  std::shared_ptr<const HostStatus> status_;
  audit::PortHistory history_;

  std::uint64_t version_ = 0;
  std::deque<std::pair<Instant, std::vector<Peer>>> lists_;  // that no counted ping has used yet
  std::vector<Target> targets_;
  std::size_t flows_ = 1;            // targets in a row that are one peer
  std::vector<std::size_t> faster_;  // the first of each such row
  std::size_t turn_ = 0;
  double luck_ = 0;  // the hazard that is left until the next loss

  Instant opened_;
  Instant last_sent_;
  std::uint32_t open_pings_ = 0;
  bool open_failed_ = false;
  bool open_news_ = false;
  Instant transferred_;
  int failed_transfers_ = 0;
  Heartbeat next_;
  Instant reported_;
  bool urgent_ = true;
};

}  // namespace ibmedic::live
