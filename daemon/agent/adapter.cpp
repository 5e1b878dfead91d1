#include "daemon/agent/adapter.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "daemon/common/service.hpp"
#include "lib/base/random.hpp"
#include "lib/host/limits.hpp"
#include "lib/mad/subnet_manager.hpp"
#include "probes/discovery.hpp"
#include "probes/traffic.hpp"

namespace ibmedic::agent {
namespace {

// Events bring most changes at once. A link that comes up into INIT has none.
constexpr Duration kRefreshEvery = 10s;
constexpr Duration kTestEvery = 1min;
constexpr Duration kRetestEvery = 3s;
constexpr Duration kTrafficEvery = 10s;
constexpr Duration kReadEvery = 1min;
// Firmware that refuses to give a counter may put a line in the kernel's log each time.
constexpr Duration kReadRefusedEvery = 30min;
// A function's users share a few command slots of its firmware, which a large job's start can fill.
// The driver itself waits this long.
constexpr Duration kLongestVerbsCall = 1min;

// `info` is what a query has just found. Where an event has told of it too, the two count as one.
void note_if_down(Adapter::Port& port, const PortInfo& info) {
  if ((std::exchange(port.was_lost, false) || !info.active()) && port.info.in_service()) {
    port.went_down = Clock::now();
    port.history.note_down(port.went_down, info.state, host::is_booting());
  }
}

bool same_address(const PortInfo& a, const PortInfo& b) {
  return a.address == b.address && a.gid_index == b.gid_index && a.pkey_index == b.pkey_index;
}

// The agent's limit says nothing of a job's, which only `check` can see.
void excuse_own_memlock(std::vector<Finding>& findings) {
  for (Finding& finding : findings) {
    if (finding.code == "memlock_low") {
      finding.severity = Severity::kWarning;
      finding.action =
          "This is the agent's own limit, and it cannot probe: set LimitMEMLOCK for it.";
    }
  }
}

}  // namespace

Adapter::Adapter(std::string name, const Config& config, Hooks hooks)
    : name_(std::move(name)), config_(config), hooks_(std::move(hooks)) {}

void Adapter::start(const Executor& executor) {
  spawn(executor, follow(shared_from_this()));
  spawn(executor, keep_testing(shared_from_this()));
  spawn(executor, keep_reading(shared_from_this()));
}

void Adapter::stop() {
  stopped_ = true;
  close_ports();
  look_again();
}

void Adapter::look_again() {
  wake();
  test_asked_ = true;
  test_now();
}

void Adapter::note_loss(Epoch epoch) {
  for (auto& [number, port] : ports_) {
    if (port.live() && port.pings->port()->epoch == epoch && !std::exchange(port.loses, true)) {
      reading_wanted_.notify();
    }
  }
}

void Adapter::forget_errors(int port) {
  if (const auto known = ports_.find(port); known != ports_.end()) {
    known->second.history = {};
    hooks_.changed();
  }
}

void Adapter::test_now() {
  test_due_ = Clock::now();
  test_wanted_.notify();
}

void Adapter::wake() {
  woken_ = true;
  if (events_ != nullptr) {
    events_->cancel();
  }
}

void Adapter::close_ports() {
  for (auto& [number, port] : ports_) {
    if (const Pings pings = std::exchange(port.pings, nullptr)) {
      pings->port()->close();
    }
  }
}

// It has failed, and has a finding only once the hang has lasted.
probes::LocalResult Adapter::hang(const LinkEnd& where, const Error& error) {
  hung_since_ = std::min(hung_since_.value_or(Instant::max()), worker_.busy_since());
  probes::LocalResult result = probes::local_hang(where, error.what());
  if (Clock::now() - *hung_since_ < kLongestVerbsCall) {
    result.findings.clear();
  }
  return result;
}

Task<> Adapter::follow(std::shared_ptr<Adapter> self) {
  for (bool failed_before = false; !self->stopped_; co_await sleep_for(2s)) {
    const LinkEnd end{.host = self->config_.agent.name, .device = self->name_};
    const Instant began = Clock::now();
    std::optional<probes::LocalResult> failure;
    try {
      co_await self->serve();
    } catch (const rdma::VerbsError& error) {
      failure = probes::local_failure(end, error, host::memlock_limit());
    } catch (const Error& error) {
      failure = self->hang(end, error);
    }
    self->events_ = nullptr;
    self->close_ports();
    // An adapter that is being removed or reset fails once, too.
    if (std::exchange(failed_before, failure.has_value()) && failure &&
        Clock::now() - began < 2 * Worker::kLimit) {
      co_await self->describe_unopened(std::move(*failure));
    }
    self->hooks_.changed();
  }
}

Task<> Adapter::describe_unopened(probes::LocalResult failure) {
  findings_ = std::move(failure.findings);
  excuse_own_memlock(findings_);
  for (auto& [number, port] : ports_) {
    port.findings.clear();  // the adapter's says it for them all
  }
  surveyed_ = true;
  try {
    for (PortInfo& info :
         co_await worker_.run("reading sysfs", [name = name_, exclude = config_.agent.exclude] {
           return probes::read_ports(name, exclude);
         })) {
      ports_[info.number].info = std::move(info);
    }
  } catch (const TimeoutError&) {
    // The hang has its finding, or will have.
  }
}

Task<> Adapter::serve() {
  const DevicePtr device = co_await worker_.run(
      "ibv_open_device",
      [worker = worker_, name = name_] { return worker.make<rdma::Device>(name); });
  Readable events(co_await asio::this_coro::executor, device->context()->async_fd);
  const std::shared_ptr<void> listening(nullptr, [this](void*) { events_ = nullptr; });
  events_ = &events;
  while (!stopped_) {
    woken_ = false;
    co_await refresh(device);
    const bool all_live = std::ranges::all_of(ports_, [](const auto& entry) {
      return entry.second.live() || entry.second.opened == Instant();
    });
    if (!woken_) {
      co_await events.wait_until(tick_in(all_live ? kRefreshEvery : 1s));
    }
    const rdma::AsyncEvents happened = device->take_events();
    for (const std::string& event : happened.names) {
      spdlog::info("{}: {}", name_, event);
    }
    if (happened.fatal) {
      co_return;
    }
    // Its QPs stay in error, even where the port is back already.
    for (const int number : happened.ports_lost) {
      const auto port = ports_.find(number);
      if (port != ports_.end() && port->second.info.in_service()) {
        port->second.went_down = Clock::now();
        port->second.was_lost = true;
      }
      if (port != ports_.end() && port->second.live()) {
        port->second.pings->port()->close();
      }
    }
  }
}

Task<> Adapter::refresh(DevicePtr device) {
  const auto infos = co_await worker_.run(
      "ibv_query_port", [device, path = path_options(config_), exclude = config_.agent.exclude] {
        return probes::query_ports(*device, path, exclude);
      });
  if (!std::exchange(findings_, {}).empty()) {
    test_now();
  }
  if (std::ranges::none_of(infos, &PortInfo::in_service)) {
    hung_since_.reset();  // no test will
  } else if (hung_since_ || Clock::now() - worker_.busy_since() > Worker::kLimit) {
    test_now();
  }
  for (PortInfo info : infos) {
    Port& port = ports_[info.number];
    note_if_down(port, info);
    const bool same = info.in_service() && info.can_probe() && same_address(info, port.info);
    info.sm_guid = port.info.sm_guid;
    if (info.infiniband && info.active() && (!same || info.sm_lid != port.info.sm_lid)) {
      info.sm_guid =
          co_await worker_.run("asking the subnet manager", [info, key = config_.sweep.m_key_file] {
            return mad::subnet_manager_guid(info.device, info.number, info.sm_lid, key).value_or(0);
          });
    }
    if (port.live() && !same) {
      port.pings->port()->close();
    }
    if (info.active() != port.info.active()) {
      port.findings.clear();
      test_now();
    }
    port.info = info;
    if (port.live()) {
      port.pings->port()->info = info;
    } else {
      port.pings = nullptr;
      co_await open_port(device, port);
    }
  }
  surveyed_ = true;
  hooks_.changed();
}

Task<> Adapter::open_port(DevicePtr device, Port& port) {
  if (!port.info.in_service() || !port.info.can_probe() || Clock::now() - port.opened < 1s) {
    co_return;
  }
  port.opened = Clock::now();
  port.traffic_read = std::min(port.traffic_read, port.opened);
  const auto local = std::make_shared<probes::LocalPort>(probes::LocalPort{
      std::move(device), worker_, resolver_, port.info, path_options(config_), random_number()});
  try {
    port.pings = co_await probes::PingPong::open(local);
  } catch (const rdma::VerbsError& error) {
    // The test of QP creation names any other cause.
    if (error.unsupported()) {
      port.info.unsupported = "the adapter has no datagram QPs";
    }
    co_return;
  }
  if (stopped_) {
    close_ports();
    co_return;
  }
  spdlog::info("{}: probing from {}", port.info.key(),
               port.info.infiniband ? fmt::format("LID {}", port.info.address.lid) : port.info.ip);
  spawn(co_await asio::this_coro::executor, await_closing(weak_from_this(), local));
  hooks_.opened(port.pings);
}

Task<> Adapter::await_closing(std::weak_ptr<Adapter> weak, probes::PortPtr port) {
  co_await port->rest_until(Instant::max());
  if (const auto self = weak.lock()) {
    self->hooks_.changed();
    self->wake();
  }
}

Task<> Adapter::measure_traffic(Port& port) {
  const Instant now = Clock::now();
  const auto before =
      std::exchange(port.traffic, co_await reader_.run("reading counters", [info = port.info] {
        return host::Sysfs().traffic(info);
      }));
  const Instant since = std::exchange(port.traffic_read, now);
  if (!port.traffic.bytes && !port.traffic.packets && !before.bytes && !before.packets) {
    port.traffic_read += kReadRefusedEvery;
  }
  if (port.live()) {
    probes::judge_traffic(before, port.traffic, since, now, *port.pings->port());
  }
}

Task<> Adapter::read_counters(Port& port) {
  const Instant began = Clock::now();
  const bool with_link = began >= port.link_counters_due;
  port.counters_due = began + kReadEvery;
  auto [link, others] = co_await reader_.run("reading counters", [info = port.info, with_link] {
    const host::Sysfs sysfs;
    host::CounterReading reading = sysfs.transport_counters(info);
    reading.merge(sysfs.ethernet_counters(info));
    return std::pair(with_link ? sysfs.link_counters(info) : host::CounterReading(), reading);
  });
  hooks_.transport_read(port.info, others);
  if (!link.empty()) {
    port.saturated_counters = host::saturated_counters(link);
  } else if (with_link) {
    port.link_counters_due = began + kReadRefusedEvery;
  }
  if (port.went_down < began) {
    link.merge(others);
    port.history.take(link, Clock::now(), port.info.gbps);
  }
}

Task<> Adapter::keep_reading(std::shared_ptr<Adapter> self) {
  for (; !self->stopped_; co_await self->reading_wanted_.wait_until(tick_in(5s))) {
    const bool first = self->facts_due_ == Instant();
    try {
      if (first || (Clock::now() >= self->facts_due_ && !self->hooks_.paused())) {
        self->facts_ = co_await self->reader_.run(
            "reading sysfs", [name = self->name_] { return probes::read_facts(name); });
        self->facts_due_ = Clock::now() + kReadEvery;
        self->hooks_.changed();
      }
      for (auto& [number, port] : self->ports_) {
        if (port.live() &&
            Clock::now() - port.traffic_read >
                (std::exchange(port.loses, false) ? kTrafficEvery / 4 : kTrafficEvery - 1s)) {
          co_await self->measure_traffic(port);
        }
        if (port.info.in_service() && Clock::now() >= port.counters_due && !self->hooks_.paused()) {
          co_await self->read_counters(port);
        }
      }
    } catch (const TimeoutError& error) {
      spdlog::warn("{}: {}", self->name_, error.what());
      self->facts_due_ = Clock::now() + kReadEvery;
    }
  }
}

Task<probes::LocalResult> Adapter::test(PortInfo port) {
  try {
    probes::LocalResult result = co_await worker_.run(
        "making QPs", [host = config_.agent.name, port, path = path_options(config_)] {
          return probes::probe_qp_creation(host, port, path, [](const char*) {});
        });
    hung_since_.reset();
    co_return result;
  } catch (const TimeoutError& error) {
    co_return hang(end_of(config_.agent.name, port), error);
  }
}

Task<> Adapter::keep_testing(std::shared_ptr<Adapter> self) {
  while (!self->stopped_) {
    self->test_due_ = Clock::now() + kTestEvery;
    const bool wanted = std::exchange(self->test_asked_, false) || !self->hooks_.paused();
    for (auto& [number, port] : self->ports_) {
      const PortInfo tested = port.info;
      const Instant opened = port.opened;
      const Instant began = Clock::now();
      if (!wanted || !tested.in_service() || !self->findings_.empty()) {
        continue;
      }
      probes::LocalResult result = co_await self->test(tested);
      if (result.failed()) {
        // Time for the news of a port that went down, or of an adapter that is being removed.
        co_await sleep_for(kRetestEvery);
        result = self->stopped_ ? probes::LocalResult() : co_await self->test(tested);
        self->test_due_ = std::min(self->test_due_, Clock::now() + kRetestEvery);
      }
      // A port that went down meanwhile, or was reset, fails for that reason alone.
      const bool steady = port.went_down < began && (port.opened == opened || !port.live());
      if (self->findings_.empty() && port.info.active() && same_address(tested, port.info) &&
          (steady || !result.failed())) {
        port.findings = std::move(result.findings);
        excuse_own_memlock(port.findings);
      }
    }
    self->hooks_.changed();
    co_await sleep_for(1s);  // however often local users ask
    while (!self->stopped_ && Clock::now() < self->test_due_) {
      co_await self->test_wanted_.wait_until(self->test_due_);
    }
  }
}

}  // namespace ibmedic::agent
