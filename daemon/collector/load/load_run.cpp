#include "daemon/collector/load/load_run.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/load/rates.hpp"
#include "lib/diagnosis/load/rounds.hpp"
#include "lib/fabric/names.hpp"
#include "lib/report/json.hpp"

namespace ibmedic::collector {
namespace {

constexpr Duration kLongestLoad = 24h;
constexpr Duration kLongestSilence = 5s;  // of its caller
constexpr Duration kLongestThought = 10min;
constexpr Duration kLongestReading = 5min;
constexpr Duration kShortestRound = 3s;
constexpr Duration kLongestRetest = 10s;
constexpr int kMostRetests = 2;
constexpr std::size_t kMostCables = 256;  // in a retest
// For the agents' heartbeats to reach the report.
constexpr Duration kSettling = 3s;

bool has_numbered_ports(const fabric::Topology& topology) {
  return topology.cabled && !topology.nodes.empty() && !topology.nodes.front().is_traced();
}

}  // namespace

LoadRun::LoadRun(Services services, protocol::RunRequest request, fabric::CablingPlan plan)
    : services_(std::move(services)),
      request_(std::move(request)),
      plan_(std::make_shared<fabric::CablingPlan>(std::move(plan))),
      agents_(services_.cluster, *run_, [this] { return is_stopped(); }) {}

std::shared_ptr<LoadRun> LoadRun::start(const Executor& executor, Services services,
                                        protocol::RunRequest request, fabric::CablingPlan plan) {
  if (request.seconds * 1s > kLongestLoad || (request.seconds == 0 && !request.name.empty())) {
    throw Error("--load is at most 24h, and more than nothing for `verify`");
  }
  const auto self =
      std::make_shared<LoadRun>(std::move(services), std::move(request), std::move(plan));
  spawn(executor, run(self));
  return {self.get(), [self](LoadRun*) { self->abandoned_ = true; }};
}

bool LoadRun::is_stopped() const { return abandoned_ || Clock::now() - polled_ > kLongestSilence; }

protocol::RunState LoadRun::poll() {
  abandoned_ = is_stopped();
  polled_ = Clock::now();
  if (!failure_.empty()) {
    throw Error(failure_);
  }
  protocol::RunState state = state_;
  if (round_ends_) {
    state.step += fmt::format(
        ", {} s left", (std::max<Duration>(*round_ends_ - Clock::now(), 0s) + after_round_) / 1s);
  }
  return state;
}

void LoadRun::show(std::string step) {
  if (is_stopped()) {
    throw Error("it was stopped, since its caller had gone quiet");
  }
  state_.step = std::move(step);
  round_ends_.reset();
}

Task<> LoadRun::run(std::shared_ptr<LoadRun> self) {
  const std::string what =
      self->request_.name.empty() ? "accept" : "verify " + printable(self->request_.name);
  spdlog::info("{} begins", what);
  try {
    co_await self->conduct();
    spdlog::info("{} has ended", what);
  } catch (const std::exception& error) {
    self->failure_ = error.what();
    spdlog::info("{} has ended early: {}", what, error.what());
  }
  self->ended_ = true;
}

Task<> LoadRun::conduct() {
  show("Reading the fabric");
  co_await read_fabric(true);
  run_->site = co_await services_.site();
  co_await compare_cabling();
  choose_ports();
  if (request_.seconds > 0) {
    show("Asking the agents");
    co_await agents_.check_ports(request_.takes_busy);
    co_await play_rounds();
    co_await retest();
    show("Reading the fabric again");
    co_await read_fabric(false);
    co_await sleep_for(kSettling);
  }
  show("Judging");
  const Report report = co_await judge();
  if (target_ && !report.has_failed()) {
    co_await record_pass(report);
  }
  state_.page = request_.wants_page ? co_await services_.page(report) : "";
  state_.report = render_json(report);
}

Task<> LoadRun::compare_cabling() {
  const std::shared_ptr<const fabric::Topology> topology = services_.result().fabric->topology;
  if (plan_->empty()) {
    co_return;
  }
  if (!has_numbered_ports(*topology)) {
    throw Error(
        "--cabling needs a topology with ports, and the collector has neither a sweep nor such a "
        "file");
  }
  comparison_ = co_await worker_.run(
      "comparing the cabling",
      [topology, plan = plan_] {
        return std::make_shared<fabric::Comparison>(
            fabric::compare_cabling(topology->without_traced(), *plan));
      },
      kLongestThought);
  if (!comparison_->flaws.empty()) {
    throw Error(comparison_->flaws.front());
  }
}

void LoadRun::choose_ports() {
  load::Site& site = run_->site;
  target_ =
      request_.name.empty() ? std::nullopt : load::find_target(site, request_.name, request_.port);
  if (!request_.name.empty() && !target_) {
    for (const auto& [host, view] : services_.result().hosts) {
      if (request_.port == 0 && fabric::host_key(host) == fabric::host_key(request_.name)) {
        throw Error(fmt::format("{} cannot be loaded, as {}", host,
                                view.presence == Presence::kReporting
                                    ? "it has no working port for jobs"
                                    : "its agent does not report"));
      }
    }
    throw Error(fmt::format(
        "the collector knows no host with an agent, and no switch or link that is up, called {}",
        printable(describe(LinkEnd{.name = request_.name, .port = request_.port}))));
  }
  const std::set<std::string> wanted(request_.hosts.begin(), request_.hosts.end());
  const std::vector<std::string> bad = services_.result().report.bad_hosts();
  std::set<std::string> absent = wanted;
  std::set<std::string> auxiliary;
  for (paths::EndpointId id = 0; id < site.ports.size(); ++id) {
    load::Port& port = site.ports[id];
    const std::string& host = port.peer.host;
    const bool is_wanted = wanted.empty() || wanted.contains(host);
    // A broken partner would prove nothing.
    port.usable =
        (target_ && target_->has({paths::Part::Kind::kOwnCable, id})) ||
        (is_wanted && !port.auxiliary && (!target_ || !std::ranges::binary_search(bad, host)));
    absent.erase(host);
    if (is_wanted && port.auxiliary && !target_) {
      auxiliary.insert(host);
    }
  }
  if (!absent.empty()) {
    run_->notes.push_back(fmt::format("Not loaded, as no agent has a working port there: {}.",
                                      name_hosts({absent.begin(), absent.end()})));
  }
  if (!auxiliary.empty()) {
    run_->notes.push_back(
        fmt::format("Not loaded, as they serve management or storage: ports of {}.",
                    name_hosts({auxiliary.begin(), auxiliary.end()})));
  }
}

Task<> LoadRun::read_fabric(bool before) {
  const std::uint64_t ticket = co_await services_.read_fully();
  for (const Instant limit = Clock::now() + kLongestReading;
       services_.result().fabric->full_readings < ticket && Clock::now() < limit;) {
    show(state_.step);
    co_await sleep_for(200ms);
  }
  for (const FabricView::Readings& readings : services_.result().fabric->readings) {
    const auto known =
        std::ranges::find(run_->readings, readings.fabric, &load::Run::Readings::fabric);
    if (before) {
      run_->readings.push_back({readings.fabric, readings.full});
    } else if (known != run_->readings.end()) {
      known->after = readings.full;
    }
  }
}

Task<> LoadRun::play_rounds() {
  show("Planning the rounds");
  const Duration total = request_.seconds * 1s;
  const auto within = [](std::int64_t count) {
    return std::clamp<std::size_t>(count, load::kFewestRounds, load::kMostRounds);
  };
  const std::vector<load::Round> rounds = co_await worker_.run(
      "planning the rounds",
      [run = run_, target = target_, fewest = within(total / 1min),
       most = within(total / kShortestRound)] {
        return target ? load::aim_rounds(run->site, target->cables, fewest, true)
                      : load::plan_rounds(run->site, fewest, most);
      },
      kLongestThought);
  const auto count = static_cast<std::int64_t>(rounds.size());
  const Duration length = std::max<Duration>(
      std::chrono::round<std::chrono::seconds>(total / std::max<std::int64_t>(count, 1)), 1s);
  for (std::int64_t index = 0; index < count; ++index) {
    show(fmt::format("Loading {}: round {} of {}", count_of(rounds[index].size(), "port"),
                     index + 1, count));
    round_ends_ = Clock::now() + length;
    after_round_ = length * (count - index - 1);
    co_await agents_.play(rounds[index], length, false);
  }
  // So that a run with no two ports to pair is not taken for one that asked for no load.
  run_->coverage.seconds = std::max(run_->coverage.seconds, 1U);
}

Task<> LoadRun::retest() {
  const Duration length = std::min<Duration>(
      run_->coverage.seconds / std::max(run_->coverage.rounds, 1U) * 1s, kLongestRetest);
  for (int count = 0; count < kMostRetests; ++count) {
    show("Trying suspects with other partners");
    const std::vector<load::Round> rounds = co_await worker_.run(
        "planning a round",
        [run = run_] {
          std::vector<paths::Part> cables = load::judge_rates(run->site, run->flows).doubtful;
          cables.resize(std::min(cables.size(), kMostCables));
          return load::aim_rounds(run->site, cables, 1, false);
        },
        kLongestThought);
    if (rounds.empty()) {
      co_return;
    }
    co_await agents_.play(rounds[0], length, true);
  }
}

Task<Report> LoadRun::judge() {
  const std::shared_ptr<const FabricView> view = services_.result().fabric;
  const Report known = services_.result().report;
  std::ranges::copy_if(known.findings, std::back_inserter(run_->known),
                       [&](const Finding& finding) {
                         const std::string host = finding.subject.own_host();
                         return target_ || host.empty() || request_.hosts.empty() ||
                                std::ranges::count(request_.hosts, host) > 0;
                       });
  Report report = co_await worker_.run(
      "judging the load",
      [run = run_, target = target_, comparison = comparison_] {
        return target ? load::judge_repair(*run, *target)
                      : load::judge_acceptance(*run, comparison.get());
      },
      kLongestThought);
  const auto no_guid = [](const Subject&) { return 0; };
  for (Finding& finding : report.findings) {
    if (comparison_) {
      add_labels(*comparison_->labels, no_guid, finding);
    }
    view->identify_cables(no_guid, finding);
  }
  if (!target_) {
    report.coverage = known.coverage;
    view->add_notes_to(report);
    report.cabling = report.cabling ? report.cabling : view->cabling();
    if (!report.cabling && has_numbered_ports(*view->topology)) {
      report.notes.emplace_back(
          "With no --cabling, each host and switch was held only to its fellows.");
    }
  }
  report.settle({});
  co_return report;
}

// The agents first, or their old findings would come back to the collectors.
Task<> LoadRun::record_pass(const Report& report) {
  const load::Target target = target_.value_or(load::Target());
  const LoadCoverage load = report.load.value_or(LoadCoverage());
  protocol::Verified verified{
      {.code = "verified",
       .subject = target.subject,
       .summary = fmt::format(
           "It has carried {} of load both ways with no fault; a transfer ran at {:.3g} Gb/s.",
           format_duration(load.seconds * 1s), load.median_gbps)}};
  for (const paths::Part& cable : target.cables) {
    verified.cables.push_back(paths::subject_of(*run_->site.model, run_->site.endpoints, cable));
  }
  co_await agents_.tell(verified);
  co_await sleep_for(kSettling);
  state_.verified = std::move(verified);
}

}  // namespace ibmedic::collector
