#include "daemon/kubernetes/node_reporter.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"

namespace ibmedic::kubernetes {
namespace {

using Place = policy::Decision::Place;
using Verdict = policy::Decision::Verdict;

// Someone may have changed the node, or made it anew.
constexpr Duration kHealthyEvery = 5min;
constexpr Duration kFaultyEvery = 5s;
// An agent or a collector that restarts is away for less.
constexpr Duration kUnknownAfter = 1min;
constexpr std::size_t kMostEachSecond = 20;

bool has_reached_peers(const HostView& host) {
  return std::ranges::any_of(host.totals,
                             [](const auto& port) { return port.second.lost < port.second.sent; });
}

}  // namespace

NodeReporter::NodeReporter(const Config::Kubernetes& config, Services services)
    : cordons_(config.cordon), services_(std::move(services)), api_(config) {}

policy::Facts NodeReporter::facts_of(const std::string& host) const {
  const collector::RoundResult& result = *services_.result;
  protocol::Ack standing;
  if (const auto own = result.findings.find(host); own != result.findings.end()) {
    standing.findings = own->second;
  }
  services_.controls.add_orders(host, standing);
  const auto view = result.hosts.find(host);
  const bool is_known = view != result.hosts.end();
  return {.host = host,
          .check = {.findings = standing.findings, .silences = standing.silences},
          .reached_peers = is_known && view->second.presence == Presence::kReporting &&
                           has_reached_peers(view->second) && !result.report.paused_until,
          .uses_fabric =
              is_known && (!view->second.used_ports.empty() || view->second.status->needs_fabric ||
                           std::ranges::any_of(view->second.status->ports, &PortStatus::in_use)),
          .observe_only = standing.observe_only || !cordons_,
          .awaits_proof = standing.awaits_proof,
          .held = standing.findings};
}

Condition NodeReporter::wanted_for(const std::string& host) const {
  const collector::RoundResult& result = *services_.result;
  const policy::Facts facts = facts_of(host);
  const auto view = result.hosts.find(host);
  return condition_for(facts,
                       view == result.hosts.end() || view->second.presence != Presence::kReporting
                           ? "Its agent is not reporting."
                       : facts.reached_peers || !facts.uses_fabric ? ""
                       : result.report.paused_until                ? "Probing is paused."
                                                    : "No probe has reached a peer.");
}

// Faults come first, then other changes.
std::vector<std::string> NodeReporter::choose_hosts() {
  const Instant now = Clock::now();
  const collector::RoundResult& result = *services_.result;
  for (const auto& [host, view] : result.hosts) {
    records_.try_emplace(host);
  }
  // One that is forgotten is told so first.
  std::erase_if(records_, [&](const auto& one) {
    return !result.hosts.contains(one.first) &&
           (one.second.is_absent || one.second.told.status == "Unknown");
  });
  std::vector<std::tuple<int, Instant, std::string>> due;
  for (auto& [host, record] : records_) {
    const Condition wanted = wanted_for(host);
    record.unknown_since = wanted.status == "Unknown"
                               ? std::optional(record.unknown_since.value_or(now))
                               : std::nullopt;
    const bool has_changed = !wanted.is_like(record.told);
    if (now - record.unknown_since.value_or(now - kUnknownAfter) >= kUnknownAfter &&
        (has_changed || now >= record.due)) {
      due.emplace_back(!has_changed ? 2 : wanted.status == "True" ? 0 : 1, record.due, host);
    }
  }
  std::ranges::sort(due);
  std::vector<std::string> hosts;
  for (const auto& [rank, since, host] :
       std::span(due).first(std::min(due.size(), kMostEachSecond))) {
    hosts.push_back(host);
  }
  return hosts;
}

Task<> NodeReporter::run() {
  for (;; co_await sleep_for(1s)) {
    // Until then, the silences and the drains of the last run are not known.
    for (const std::string& host :
         services_.result->state_locked ? std::vector<std::string>() : choose_hosts()) {
      Record& record = records_[host];
      record.due = Clock::now() + kFaultyEvery;
      try {
        co_await visit(host, record);
        record.failure.clear();
      } catch (const Conflict&) {
        record.due = Clock::now();
      } catch (const std::exception& error) {
        if (std::ranges::none_of(records_,
                                 [](const auto& one) { return !one.second.failure.empty(); })) {
          spdlog::warn("Kubernetes: {}", error.what());
        }
        record.failure = error.what();
        break;
      }
    }
  }
}

Task<> NodeReporter::visit(std::string host, Record& record) {
  const Condition wanted = record.told = wanted_for(host);
  const std::optional<Json> document = co_await api_.get_node(lower_case(host));
  record.is_absent = !document;
  if (!document) {
    record.due = Clock::now() + 1min;
    co_return;
  }
  const Node node(*document);
  // The cordon first, since it is refused once anything of the node has changed.
  std::exception_ptr refusal;
  try {
    co_await follow_cordon(host, node);
  } catch (const Error&) {
    refusal = std::current_exception();
  }
  if (const Condition& old = node.condition(); !wanted.is_like(old)) {
    co_await api_.patch_node_status(lower_case(host), node.set_condition(wanted, unix_now()));
    if (!old.status.empty() || wanted.status == "True") {
      co_await api_.create_event(
          node.event(wanted.status == "True", wanted.reason, wanted.message, unix_now()));
    }
  }
  if (refusal) {
    std::rethrow_exception(refusal);
  }
  if (wanted.status != "True" && node.state() != policy::NodeState::kDrained) {
    record.due = Clock::now() + kHealthyEvery;
  }
}

std::string NodeReporter::ask_for_place(const std::string& host, const std::string& reason,
                                        bool granted) {
  const std::size_t before = services_.controls.state().drained.count(host);
  const protocol::Done done = services_.controls.take(
      {.host = host, .reason = reason, .granted = granted}, *services_.result);
  if (services_.controls.state().drained.count(host) != before) {
    services_.save_controls();
  }
  return done.lines.empty() ? "" : done.lines.front();
}

Task<> NodeReporter::follow_cordon(std::string host, Node node) {
  policy::Facts facts = facts_of(host);
  facts.state = node.state();
  // With cordons off, the places under the cap may be Slurm's.
  if (!cordons_ && facts.state != policy::NodeState::kDrained) {
    co_return;
  }
  if (node.has_stale_mark()) {
    ask_for_place(host, "", false);
  }
  policy::Decision decision = policy::decide(facts);
  if (decision.place == Place::kAsk) {
    facts.grant = {true, ask_for_place(host, decision.reason, false)};
    decision = policy::decide(facts);
  }
  if (decision.place == Place::kHold) {
    ask_for_place(host, decision.reason, true);
  }
  const bool begins =
      decision.verdict == Verdict::kDrain && facts.state == policy::NodeState::kInService;
  const bool ends = decision.verdict == Verdict::kFit && facts.state == policy::NodeState::kDrained;
  if (begins || ends || node.has_stale_mark()) {
    co_await api_.patch_node(lower_case(host), node.set_cordon(begins ? decision.reason : ""));
  }
  if (decision.place == Place::kFree) {
    ask_for_place(host, "", false);
  }
  if (begins || ends) {
    co_await api_.create_event(node.event(begins, begins ? "Cordoned" : "Uncordoned",
                                          begins ? decision.reason : "Its fault is over.",
                                          unix_now()));
  }
}

std::vector<std::string> NodeReporter::notes() const {
  std::vector<std::string> failing;
  std::vector<std::string> absent;
  for (const auto& [host, record] : records_) {
    if (!record.failure.empty() || record.is_absent) {
      (record.failure.empty() ? absent : failing).push_back(host);
    }
  }
  std::vector<std::string> notes;
  if (!failing.empty()) {
    notes.push_back(fmt::format("Kubernetes is not being kept up to date, as on {}: {}.",
                                name_hosts(failing), records_.at(failing.front()).failure));
  }
  if (!absent.empty()) {
    notes.push_back(fmt::format("Kubernetes has no node called {}.", name_hosts(absent)));
  }
  return notes;
}

}  // namespace ibmedic::kubernetes
