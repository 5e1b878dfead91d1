#pragma once

#include <functional>
#include <map>
#include <vector>

#include "lib/base/time.hpp"
#include "lib/host/port.hpp"
#include "tests/bench/live_world/site.hpp"

namespace ibmedic::live {

// The site at one moment. Loss is for each round trip.
struct State {
  enum class Agent : std::uint8_t { kRuns, kFrozen, kStopped, kOff };

  struct Host {
    Agent agent = Agent::kRuns;
    PortState port = PortState::kActive;
    bool booting = false;
    bool managed = true;  // its management network works
    bool busy = false;
    bool routed = true;     // beyond its leaf
    bool late = false;      // its pings have waited for ARP
    bool corrupts = false;  // its transfers, and no ping
    double congestion = 0;  // the loss that it causes, along with delay
    int network = 0;        // no route leads to another
    int life = 1;           // of its responder
    int downs = 0;
    int causes_of_down = 0;
    int causes_of_init = 0;
  };

  std::vector<Host> hosts;
  std::vector<double> link_loss;
  std::vector<bool> link_withdrawn;  // routers avoid it
  std::vector<double> switch_loss;
  std::vector<bool> switch_off;
  double loss_between_leaves = 0;
  bool paused = false;
};

// What is really wrong, and when.
struct Fault {
  enum class Kind : std::uint8_t { kCable, kTrunk, kSwitch, kFabric, kCongestion, kRoute };

  Kind kind = Kind::kFabric;
  std::uint32_t id = 0;  // a host, a link or a switch
  Duration from{};
  Duration until{};
  bool breaks_host = false;  // so that the host may be a bad host
  bool steady = true;
};

// One history: what happens to a site.
class Script {
 public:
  using Change = std::function<void(State&)>;

  explicit Script(const Site& site) : site_(site) {}

  void at(Duration when, Change change) { changes.emplace(when, std::move(change)); }

  // These only change the state.
  void lose(const Fault& part, double rate, Duration from, Duration until);
  void set_port(int host, PortState port, Duration from, Duration until);
  void set_agent(int host, State::Agent agent, Duration from, Duration until);
  void power_off(fabric::NodeId leaf, Duration from, Duration until);
  void reboot(int host, Duration from, Duration until, bool cleanly);
  void run_job(const std::vector<int>& hosts, const std::function<double()>& loss, Duration from,
               Duration until);

  // These add a fault too.
  void add_loss(Fault fault, double rate);
  void add_bursts(Fault fault, Duration every);

  std::multimap<Duration, Change> changes;
  std::vector<Fault> faults;
  Duration length{};
  bool routed = false;     // RoCE, with `routed = true`
  bool is_routed = false;  // RoCE under ECMP, with no subnet manager

 private:
  const Site& site_;
};

}  // namespace ibmedic::live
