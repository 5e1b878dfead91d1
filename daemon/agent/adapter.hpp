#pragma once

#include <functional>
#include <map>
#include <memory>

#include "lib/config/config.hpp"
#include "lib/diagnosis/audit/port_history.hpp"
#include "lib/host/sysfs.hpp"
#include "probes/ping_pong.hpp"
#include "probes/qp_creation.hpp"

namespace ibmedic::agent {

using Pings = std::shared_ptr<probes::PingPong>;

// One adapter. It follows its ports, keeps a responder on each that is in service, and each
// minute reads their counters and tests that QPs can be made on them.
class Adapter : public std::enable_shared_from_this<Adapter> {
 public:
  struct Hooks {
    std::function<void()> changed;
    std::function<void(Pings)> opened;
    std::function<bool()> paused = [] { return false; };
    // With each reading of a port's transport and pause counters.
    std::function<void(const PortInfo&, const host::CounterReading&)> transport_read =
        [](const PortInfo&, const host::CounterReading&) {};
  };

  struct Port {
    PortInfo info;
    Pings pings;  // null, or closed, where nothing answers
    std::vector<Finding> findings;
    Instant opened;
    host::Sysfs::Traffic traffic;
    Instant traffic_read;
    bool loses = false;  // since then
    audit::PortHistory history;
    std::vector<std::string> saturated_counters;
    Instant went_down;
    bool was_lost = false;  // by an event, since the last query
    Instant counters_due;
    Instant link_counters_due;

    bool live() const { return pings && !pings->port()->closed; }
  };

  Adapter(std::string name, const Config& config, Hooks hooks);

  void start(const Executor& executor);

  // Lets go of the device, whose removal waits for that.
  void stop();

  // Reads the ports and tests them now, rather than at the usual time.
  void look_again();

  // Whether a job is using that port decides what its losses mean.
  void note_loss(Epoch epoch);

  // Its cable has been proved sound, so its errors and flaps are of the past.
  void forget_errors(int port);

  bool surveyed() const { return surveyed_ && facts_due_ != Instant(); }
  const host::AdapterFacts& facts() const { return facts_; }
  const std::map<int, Port>& ports() const { return ports_; }
  const std::vector<Finding>& findings() const { return findings_; }

 private:
  using DevicePtr = std::shared_ptr<const rdma::Device>;

  static Task<> follow(std::shared_ptr<Adapter> self);
  static Task<> keep_testing(std::shared_ptr<Adapter> self);
  static Task<> keep_reading(std::shared_ptr<Adapter> self);
  static Task<> await_closing(std::weak_ptr<Adapter> weak, probes::PortPtr port);
  Task<> serve();
  Task<> refresh(DevicePtr device);
  Task<> open_port(DevicePtr device, Port& port);
  Task<> measure_traffic(Port& port);
  Task<> read_counters(Port& port);
  Task<> describe_unopened(probes::LocalResult failure);
  Task<probes::LocalResult> test(PortInfo port);
  probes::LocalResult hang(const LinkEnd& where, const Error& error);
  void close_ports();
  void test_now();
  void wake();

  std::string name_;
  const Config& config_;
  Hooks hooks_;
  Worker worker_{4};
  Worker resolver_{16};
  Worker reader_{1};  // apart, so that a read that hangs is never taken for verbs that do
  host::AdapterFacts facts_;
  Instant facts_due_;
  std::map<int, Port> ports_;
  std::vector<Finding> findings_;  // why the device does not open
  Readable* events_ = nullptr;     // while the device is open
  Signal reading_wanted_;
  Signal test_wanted_;
  Instant test_due_;
  std::optional<Instant> hung_since_;  // with no call that returned in time since
  bool test_asked_ = true;             // the next test runs even in a pause
  bool woken_ = false;
  bool surveyed_ = false;
  bool stopped_ = false;
};

}  // namespace ibmedic::agent
