#include "daemon/collector/collector.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "daemon/collector/pages.hpp"
#include "daemon/common/service.hpp"
#include "daemon/protocol/calls.hpp"
#include "daemon/query/answer.hpp"
#include "daemon/query/resolve.hpp"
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

void require_valid(const protocol::Beat& beat, const RoundResult& result) {
  constexpr std::size_t kLongestName = 255;
  if (!beat.status || beat.status->name != beat.host || beat.host.empty() || beat.instance == 0) {
    throw Error("the first heartbeat must describe its host");
  }
  if (beat.host.size() > kLongestName || beat.status->ports.size() > kMostPorts) {
    throw Error(fmt::format("a host has a name of at most {} bytes, and at most {} ports",
                            kLongestName, kMostPorts));
  }
  if (result.hosts.size() >= kMostHosts && !result.hosts.contains(beat.host)) {
    throw Error(fmt::format("the collector knows {} hosts, its limit; forget some", kMostHosts));
  }
}

// Puts the part to verify as the load knows it.
void aim(const RoundResult& result, protocol::RunRequest& request) {
  if (request.name.empty()) {
    return;
  }
  const std::vector<LinkEnd> parts = query::name_parts(result, {request.name}, request.port).ends;
  if (parts.empty() ||
      std::ranges::count(parts, parts[0].name, &LinkEnd::name) != std::ssize(parts)) {
    throw Error("verify takes one host, switch or cable");
  }
  const LinkEnd& part = parts[0];
  request.name =
      parts.size() == 1 && !part.device.empty() ? part.name + ' ' + part.device : part.name;
  request.port =
      std::ranges::count(parts, part.port, &LinkEnd::port) == std::ssize(parts) ? part.port : 0;
}

}  // namespace

Collector::Collector(Config config, net::Secrets keys, Executor executor)
    : config_(std::move(config)),
      executor_(std::move(executor)),
      cluster_(std::move(keys)),
      analysis_(config_),
      controls_(config_.drain),
      result_(analysis_.round({})) {
  controls_.restore(*result_);
}

std::uint16_t Collector::start() {
  const std::uint16_t port =
      cluster_.serve(executor_, config_.collector.cluster_port, kMaxConnections,
                     std::bind_front(&Collector::serve, this));
  spdlog::info("ibmedic {}: collector, for agents on port {}", kVersion, port);
  spawn(executor_, keep_analysing());
  spawn(executor_, keep_knocking());
  spawn(executor_, keep_knocking_at_departed());
  return port;
}

void Collector::serve_operators() {
  net::serve_http(executor_, config_.collector.http_port, http_access(config_),
                  pages(result_, controls_),
                  queries(executor_, result_, controls_, std::bind_front(&Collector::query, this)));
  alerter_.start(config_, executor_, result_);
  if (config_.kubernetes.enabled) {
    const auto save = [this] { spawn(executor_, try_to_save_controls()); };
    nodes_.emplace(config_.kubernetes,
                   kubernetes::NodeReporter::Services{result_, controls_, save});
    spawn(executor_, nodes_->run());
  }
}

Task<> Collector::stop() { return try_to_save_controls(); }

Task<std::string> Collector::save_controls() {
  co_return co_await worker_.run(
      "saving the state",
      [this, controls = controls_.state(), restored = controls_.is_restored()] {
        return analysis_.set_controls(controls, restored);
      },
      kRoundLimit);
}

Task<> Collector::try_to_save_controls() { co_await save_controls(); }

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
    co_return protocol::ReportReply{result_->report_json};
  }
  if (const auto* standing = std::get_if<protocol::StandingRequest>(&request)) {
    protocol::Ack ack;
    add_standing(standing->host, ack);
    co_return ack;
  }
  if (protocol::is_question(request)) {
    co_return co_await query(std::move(request));
  }
  if (auto* wish = std::get_if<protocol::ForgetRequest>(&request)) {
    co_return co_await forget(std::move(*wish));
  }
  if (const auto* verified = std::get_if<protocol::Verified>(&request)) {
    co_await worker_.run("ending the findings", [this, news = *verified] { analysis_.take(news); });
    co_await analyse();
    co_return protocol::Done();
  }
  if (const auto* drain = std::get_if<protocol::DrainRequest>(&request)) {
    // A prolog is waiting, so this answer does not wait for the disk.
    const protocol::Done done = controls_.take(*drain, *result_);
    spawn(executor_, try_to_save_controls());
    co_return done;
  }
  const auto* silence = std::get_if<protocol::SilenceRequest>(&request);
  const auto* pause = std::get_if<protocol::PauseRequest>(&request);
  if (silence != nullptr || pause != nullptr) {
    const protocol::Done done =
        silence != nullptr ? controls_.take(*silence, *result_) : controls_.take(*pause);
    const std::string failure = co_await save_controls();
    co_await analyse();  // so that the report has it when the command returns
    if (!failure.empty()) {
      throw Error(fmt::format(
          "the change is in force, but could not be saved, and a restart would lose it: {}",
          failure));
    }
    co_return done;
  }
  co_return follow_run(caller, std::move(request));
}

Task<protocol::Done> Collector::forget(protocol::ForgetRequest request) {
  const std::vector<LinkEnd> parts =
      ibmedic::query::name_parts(
          *result_, request.hosts.empty() ? std::vector{request.name} : request.hosts, request.port)
          .ends;
  auto done =
      co_await worker_.run("forgetting", [this, parts] { return analysis_.forget(parts); }, 1min);
  for (const LinkEnd& part : parts) {
    if (part.port == 0 && result_->hosts.contains(part.name)) {
      forgotten_.insert(part.name);
      controls_.release(part.name);
    }
  }
  co_await save_controls();
  co_return done;
}

protocol::Message Collector::follow_run(Caller& caller, protocol::Message request) {
  if (auto* piece = std::get_if<protocol::PlanPiece>(&request)) {
    if (caller.plan.size() + piece->cables.size() > fabric::kMostPlannedCables) {
      throw Error(fmt::format("a plan has at most {} cables", fabric::kMostPlannedCables));
    }
    std::ranges::move(piece->cables, std::back_inserter(caller.plan));
    return protocol::Done();
  }
  if (auto* wish = std::get_if<protocol::RunRequest>(&request)) {
    if (const auto other = run_.lock(); other && !other->has_ended()) {
      throw Error("another `accept` or `verify` is running");
    }
    aim(*result_, *wish);
    const LoadRun::Services services{
        cluster_,
        [this] {
          return worker_.run("listing the ports", [this] { return analysis_.load_site(); }, 1min);
        },
        [this] {
          return worker_.run("asking for a sweep", [this] { return analysis_.read_fully(); }, 1min);
        },
        [this]() -> const RoundResult& { return *result_; },
        [this](const Report& report) {
          return worker_.run(
              "making the page", [this, report] { return analysis_.page_of(report); }, 1min);
        }};
    run_ = caller.run =
        LoadRun::start(executor_, services, std::move(*wish), std::exchange(caller.plan, {}));
  } else if (!std::holds_alternative<protocol::Poll>(request) || !caller.run) {
    throw Error("this is a collector, which does not take that request");
  }
  return caller.run->poll();
}

Task<protocol::Message> Collector::make_bundle() {
  const auto turn = co_await bundles_.enter();
  const auto contents = std::make_shared<bundle::Contents>(
      co_await worker_.run("gathering", [this] { return analysis_.gather_bundle(); }, 1min));
  co_return protocol::ReportReply{co_await bundle_worker_.run(
      "the bundle",
      [contents, history = analysis_.history_reader()] {
        yield_to_loop();
        return bundle::make(*contents, history);
      },
      protocol::kBundleLimit)};
}

Task<protocol::Message> Collector::query(protocol::Message question) {
  using Kind = protocol::DocumentRequest::Kind;
  const auto* document = std::get_if<protocol::DocumentRequest>(&question);
  if (document != nullptr && document->kind == Kind::kBundle) {
    co_return co_await make_bundle();
  }
  if (document != nullptr && document->kind != Kind::kHeat && document->kind != Kind::kWholePage) {
    const auto turn = co_await lookups_.enter();
    co_return protocol::ReportReply{co_await lookup_worker_.run(
        "the query",
        [request = *document, result = result_, history = analysis_.history_reader()] {
          return ibmedic::query::answer(request, *result, history);
        },
        1min)};
  }
  const auto turn = co_await queries_.enter();
  co_return co_await worker_.run(
      "the query", [this, question] { return analysis_.answer(question); }, 1min);
}

protocol::Ack Collector::take(Caller& caller, protocol::Beat beat) {
  caller.status = beat.status ? beat.status : caller.status;
  beat.status = caller.status;
  require_valid(beat, *result_);
  if (inbox_.arrivals.size() >= kMostUnanalysed) {
    throw Error("the collector's analysis has fallen behind");
  }
  // A diskless host must not take the place of its own earlier name.
  if (const auto earlier = result_->learned_names.find({caller.address, beat.host});
      beat.asks_name && earlier != result_->learned_names.end()) {
    return {.name = earlier->second};
  }
  protocol::Ack ack{.peers_version = result_->assignments->version_of(beat.host),
                    .forget_ports = forgotten_.erase(beat.host) > 0};
  // A host that is not in the plan yet keeps the peers that it has.
  if (ack.peers_version != 0 && ack.peers_version != beat.peers_version) {
    ack.peers = result_->assignments->lists_of(beat.host);
  }
  if (const auto& expected = result_->expected_ports) {
    const auto own = expected->find(beat.host);
    ack.expected_ports = own == expected->end() ? std::vector<std::string>() : own->second;
  }
  if (const auto known = result_->hosts.find(beat.host);
      known != result_->hosts.end() && !beat.knows_used_ports) {
    ack.used_ports = known->second.used_ports;
  }
  add_standing(beat.host, ack);
  if (!ack.forget_ports) {
    inbox_.arrivals.push_back({std::move(beat), caller.address, Clock::now()});
  }
  return ack;
}

void Collector::add_standing(const std::string& host, protocol::Ack& ack) const {
  if (const auto known = result_->findings.find(host); known != result_->findings.end()) {
    ack.findings = known->second;
  }
  controls_.add_orders(host, ack);
}

Task<> Collector::analyse() {
  const auto inbox = std::make_shared<Inbox>(std::exchange(inbox_, {}));
  inbox->notes = alerter_.notes();
  if (nodes_) {
    std::ranges::move(nodes_->notes(), std::back_inserter(inbox->notes));
  }
  result_ = co_await worker_.run(
      "the analysis",
      [this, inbox] {
        yield_to_loop();
        return analysis_.round(std::move(*inbox));
      },
      kRoundLimit);
  controls_.restore(*result_);
  if (controls_.follow(*result_)) {
    co_await save_controls();
  }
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
    for (const RoundResult::Silent& host : result_->silent) {
      spawn(executor_, knock(host));
    }
  }
}

// To tell a host that is off from one whose agent was not started again. A site that saves power
// has thousands, so this is slow.
Task<> Collector::keep_knocking_at_departed() {
  for (;; co_await sleep_for(5min)) {
    for (const RoundResult::Silent& host : std::vector(result_->departed)) {
      spawn(executor_, knock(host));
      co_await sleep_for(50ms);
    }
  }
}

Task<> Collector::knock(RoundResult::Silent host) {
  const bool answered = host.address.empty() ||
                        co_await net::knock(host.address, host.port, Clock::now() + kKnockEvery);
  inbox_.knocks.push_back({std::move(host.host), answered, Clock::now()});
}

}  // namespace ibmedic::collector
