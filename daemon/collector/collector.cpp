#include "daemon/collector/collector.hpp"

#include <spdlog/spdlog.h>

#include "daemon/collector/pages.hpp"
#include "daemon/common/service.hpp"
#include "daemon/protocol/calls.hpp"
#include "version.hpp"

namespace ibmedic::collector {
namespace {

constexpr std::size_t kMaxConnections = 20'000;
constexpr std::size_t kMostHosts = 20'000;
constexpr std::size_t kMostPorts = 256;
constexpr std::size_t kMostUnanalysed = 100'000;  // heartbeats; most of a minute's at 4,096 hosts
constexpr Duration kIdleLimit = 30s;
constexpr Duration kRoundEvery = 200ms;
constexpr Duration kRoundLimit = 1h;
constexpr Duration kKnockEvery = 3s;

void require_valid(const protocol::Beat& beat, const Bulletin& bulletin) {
  constexpr std::size_t kLongestName = 255;
  if (!beat.status || beat.status->name != beat.host || beat.host.empty() || beat.instance == 0) {
    throw Error("the first heartbeat must describe its host");
  }
  if (beat.host.size() > kLongestName || beat.status->ports.size() > kMostPorts) {
    throw Error(fmt::format("a host has a name of at most {} bytes, and at most {} ports",
                            kLongestName, kMostPorts));
  }
  if (bulletin.hosts.size() >= kMostHosts && !bulletin.hosts.contains(beat.host)) {
    throw Error(fmt::format("the collector knows {} hosts, its limit; forget some", kMostHosts));
  }
}

}  // namespace

Collector::Collector(Config config, net::Secrets keys, Executor executor)
    : config_(std::move(config)),
      executor_(std::move(executor)),
      cluster_(std::move(keys)),
      analyst_(config_),
      desk_(config_.drain),
      bulletin_(analyst_.round({})) {
  desk_.restore(*bulletin_);
}

std::uint16_t Collector::start() {
  const std::uint16_t port =
      cluster_.serve(executor_, config_.collector.cluster_port, kMaxConnections,
                     std::bind_front(&Collector::serve, this));
  spdlog::info("ibmedic {}: collector, for agents on port {}", kVersion, port);
  spawn(executor_, keep_analysing());
  spawn(executor_, keep_knocking());
  return port;
}

void Collector::serve_operators() {
  net::serve_http(executor_, config_.collector.http_port, http_access(config_),
                  pages(bulletin_, desk_),
                  queries(bulletin_, desk_, std::bind_front(&Collector::query, this)));
}

Task<> Collector::stop() { return try_to_save_desk(); }

Task<std::string> Collector::save_desk() {
  co_return co_await worker_.run(
      "saving the state",
      [this, desk = desk_.state(), restored = desk_.is_restored()] {
        return analyst_.set_desk(desk, restored);
      },
      kRoundLimit);
}

Task<> Collector::try_to_save_desk() { co_await save_desk(); }

Task<> Collector::serve(net::Connection connection) {
  Caller caller{.address = connection.address};
  while (true) {
    co_await protocol::answer_request(connection.channel, kIdleLimit,
                                      std::bind_front(&Collector::answer, this, std::ref(caller)));
  }
}

Task<protocol::Message> Collector::answer(Caller& caller, protocol::Message request) {
  if (auto* beat = std::get_if<protocol::Beat>(&request)) {
    co_return take(caller, std::move(*beat));
  }
  if (std::holds_alternative<protocol::ReportRequest>(request)) {
    co_return protocol::ReportReply{bulletin_->report_json};
  }
  if (const auto* standing = std::get_if<protocol::StandingRequest>(&request)) {
    protocol::Ack ack;
    add_standing(standing->host, ack);
    co_return ack;
  }
  if (protocol::is_question(request)) {
    co_return co_await query(std::move(request));
  }
  if (const auto* forget = std::get_if<protocol::ForgetRequest>(&request)) {
    auto done = co_await worker_.run("forgetting",
                                     [this, wish = *forget] { return analyst_.forget(wish); });
    if (forget->port == 0 && bulletin_->hosts.contains(forget->name)) {
      forgotten_.insert(forget->name);
      desk_.release(forget->name);
      co_await save_desk();
    }
    co_return done;
  }
  if (const auto* drain = std::get_if<protocol::DrainRequest>(&request)) {
    // A prolog is waiting, so this answer does not wait for the disk.
    const protocol::Done done = desk_.take(*drain, *bulletin_);
    spawn(executor_, try_to_save_desk());
    co_return done;
  }
  const auto* silence = std::get_if<protocol::SilenceRequest>(&request);
  const auto* pause = std::get_if<protocol::PauseRequest>(&request);
  if (silence != nullptr || pause != nullptr) {
    const protocol::Done done =
        silence != nullptr ? desk_.take(*silence, *bulletin_) : desk_.take(*pause);
    const std::string failure = co_await save_desk();
    co_await analyse();  // so that the report has it when the command returns
    if (!failure.empty()) {
      throw Error(fmt::format(
          "the change is in force, but could not be saved, and a restart would lose it: {}",
          failure));
    }
    co_return done;
  }
  throw Error("this is a collector, which does not take that request");
}

Task<protocol::Message> Collector::query(protocol::Message question) {
  const auto turn = co_await queries_.enter();
  co_return co_await worker_.run(
      "the query", [this, question] { return analyst_.answer(question); }, 1min);
}

protocol::Ack Collector::take(Caller& caller, protocol::Beat beat) {
  caller.status = beat.status ? beat.status : caller.status;
  beat.status = caller.status;
  require_valid(beat, *bulletin_);
  if (inbox_.arrivals.size() >= kMostUnanalysed) {
    throw Error("the collector's analysis has fallen behind");
  }
  // A diskless host must not take the place of its own earlier name.
  if (const auto earlier = bulletin_->learned_names.find({caller.address, beat.host});
      beat.asks_name && earlier != bulletin_->learned_names.end()) {
    return {.name = earlier->second};
  }
  protocol::Ack ack{.peers_version = bulletin_->assignments->version_of(beat.host),
                    .forget_ports = forgotten_.erase(beat.host) > 0};
  // A host that is not in the plan yet keeps the peers that it has.
  if (ack.peers_version != 0 && ack.peers_version != beat.peers_version) {
    ack.peers = bulletin_->assignments->lists_of(beat.host);
  }
  if (const auto& expected = bulletin_->expected_ports) {
    const auto own = expected->find(beat.host);
    ack.expected_ports = own == expected->end() ? std::vector<std::string>() : own->second;
  }
  if (const auto known = bulletin_->hosts.find(beat.host);
      known != bulletin_->hosts.end() && !beat.knows_used_ports) {
    ack.used_ports = known->second.used_ports;
  }
  add_standing(beat.host, ack);
  if (!ack.forget_ports) {
    inbox_.arrivals.push_back({std::move(beat), caller.address, Clock::now()});
  }
  return ack;
}

void Collector::add_standing(const std::string& host, protocol::Ack& ack) const {
  if (const auto known = bulletin_->findings.find(host); known != bulletin_->findings.end()) {
    ack.findings = known->second;
  }
  desk_.add_orders(host, ack);
}

Task<> Collector::analyse() {
  const auto inbox = std::make_shared<Inbox>(std::exchange(inbox_, {}));
  bulletin_ = co_await worker_.run(
      "the analysis",
      [this, inbox] {
        yield_to_loop();
        return analyst_.round(std::move(*inbox));
      },
      kRoundLimit);
  desk_.restore(*bulletin_);
}

Task<> Collector::keep_analysing() {
  while (true) {
    const Instant began = Clock::now();
    try {
      co_await analyse();
    } catch (const std::exception& error) {
      spdlog::error("the analysis failed: {}", error.what());
    }
    // A tenth of a core where a round each second allows that. Long rounds mean that a fault is
    // being traced, so the rest after one is short.
    const Duration taken = Clock::now() - began;
    co_await sleep_until(
        began + std::max(std::clamp<Duration>(10 * taken, kRoundEvery, 1s), taken + kRoundEvery));
  }
}

Task<> Collector::keep_knocking() {
  for (;; co_await sleep_for(kKnockEvery)) {
    for (const Bulletin::Silent& host : bulletin_->silent) {
      spawn(executor_, knock(host));
    }
  }
}

Task<> Collector::knock(Bulletin::Silent host) {
  const bool answered = host.address.empty() ||
                        co_await net::knock(host.address, host.port, Clock::now() + kKnockEvery);
  inbox_.knocks.push_back({std::move(host.host), answered, Clock::now()});
}

}  // namespace ibmedic::collector
