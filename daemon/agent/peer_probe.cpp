#include "daemon/agent/peer_probe.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/agent/agent.hpp"
#include "daemon/agent/lookup.hpp"
#include "daemon/agent/peer_calls.hpp"
#include "daemon/agent/probe_lines.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/detect/loss/symptoms.hpp"
#include "lib/diagnosis/host_findings.hpp"
#include "lib/diagnosis/outcome_findings.hpp"
#include "probes/burst.hpp"
#include "probes/connect.hpp"
#include "probes/connect_cm.hpp"
#include "probes/drills.hpp"
#include "probes/retry.hpp"
#include "probes/rnr.hpp"
#include "probes/soak.hpp"
#include "probes/transfer.hpp"

namespace ibmedic::agent {
namespace {

constexpr std::size_t kPings = 200;
constexpr Duration kLongestVisit = 15min;  // but for its soak

// The probes from one port to one peer.
class Visit {
 public:
  Visit(Agent& agent, Pings pings, const Peer& peer, Lifeline lifeline, net::ChannelPtr caller,
        Report& report)
      : agent_(agent),
        pings_(std::move(pings)),
        target_(agent.target(pings_->port(), peer)),
        end_(end_of(agent.config().agent.name, pings_->port()->info)),
        lifeline_(std::move(lifeline)),
        caller_(std::move(caller)),
        report_(report) {}

  Task<> run(const protocol::ProbeRequest& request, bool privileged) {
    const Duration limit = rdma::RcTimers().longest_wait();
    co_await announce("ping-pong");
    const Tally tally = co_await ping();
    co_await lifeline_.confirm();
    if (tally.lost == tally.sent && target_.peer.trial) {
      report_.probes.back().result = to_string(Result::kSkipped);
      report_.probes.back().detail += "; these ports are not known to share a fabric";
      co_return;
    }
    report_.has_evidence = true;
    judge_pings(tally);
    co_await announce("retry");
    co_await add(co_await probes::probe_retry(target_));
    if (tally.lost == tally.sent) {
      report_.notes.push_back(fmt::format(
          "The other probes were not run from {}: nothing gets through.", describe(end_)));
      co_return;
    }
    co_await announce("RNR");
    co_await add(co_await probes::probe_rnr(target_));
    co_await announce("connect");
    co_await add(co_await probes::probe_connect(target_, limit, true));
    co_await add(co_await probes::probe_connect_cm(target_, 5s));
    co_await announce("transfer");
    co_await add(co_await probes::probe_transfer(target_, agent_.transfer_buffers(),
                                                 {.requested = true, .streams = privileged}));
    if (request.drills) {
      co_await announce("drills");
      for (const Outcome& outcome : co_await probes::run_drills(target_)) {
        co_await add(outcome);
      }
    }
    if (request.soak_seconds > 0) {
      co_await add(co_await probes::probe_soak(target_, agent_.transfer_buffers(),
                                               request.soak_seconds * 1s,
                                               std::bind_front(&Visit::announce, this)));
    }
  }

 private:
  Task<> announce(std::string step) {
    co_await caller_->send(protocol::encode(protocol::Progress{
                               fmt::format("{}: {}", pings_->port()->info.key(), step)}),
                           Clock::now() + 5s);
  }

  Task<Tally> ping() {
    probes::Burst burst;
    co_await burst.send(pings_, {target_.peer}, kPings, Clock::now() + 3s);
    co_await burst.wait(pings_, Instant::max());
    const std::vector<Tally> tallies = burst.tally(pings_->port()->epoch).tallies;
    const Tally tally = tallies.empty() ? Tally() : tallies.front();
    report_.probes.push_back(line_of(end_, target_.peer, outcome_of(tally)));
    co_return tally;
  }

  void judge_pings(const Tally& tally) {
    if (tally.corrupt > 0) {
      blame(outcome_of(tally));
    }
    if (tally.lost == 0) {
      return;
    }
    const double rate = static_cast<double>(tally.lost) / tally.sent;
    Finding finding{
        .code = tally.lost == tally.sent ? "link_down" : "packet_loss",
        .severity = tally.lost == tally.sent ||
                            (diagnosis::is_critical_loss(rate, tally.lost) &&
                             !(pings_->port()->is_loaded() && diagnosis::may_be_load(rate)))
                        ? Severity::kCritical
                        : Severity::kWarning,
        .summary = fmt::format("{} of round trips are lost", format_percent(rate)),
        .evidence = {fmt::format("From {}: {} of {} large and {} of {} small pings lost.",
                                 describe(end_), tally.lost_large, tally.sent_large,
                                 tally.lost - tally.lost_large, tally.sent - tally.sent_large)},
        .loss_rate = rate};
    leave_between(finding, {end_.host, target_.peer.host});
    loss_ = report_.findings.size();
    report_.findings.push_back(std::move(finding));
  }

  Task<> add(Outcome outcome) {
    if (outcome.result != Result::kOk) {
      co_await lifeline_.confirm();
    }
    agent_.record(outcome);
    report_.probes.push_back(line_of(end_, target_.peer, outcome));
    if (outcome.failed()) {
      blame(outcome);
    }
    // Only librdmacm's probe is skipped by design, on a port with no IP address.
    if (outcome.result == Result::kSkipped && outcome.probe != Probe::kConnectCm) {
      report_.findings.push_back(not_run(end_, outcome));
    }
  }

  void blame(const Outcome& outcome) {
    const std::string evidence = fmt::format("From {}: {}.", describe(end_), outcome.detail);
    if (loss_ && outcome.result != Result::kCorrupt &&
        report_.findings[*loss_].severity == Severity::kCritical) {
      report_.findings[*loss_].evidence.push_back(evidence);
      return;
    }
    Finding finding = finding_of(outcome);
    finding.severity = std::max(finding.severity, Severity::kWarning);  // it was asked for
    leave_between(finding, {end_.host, target_.peer.host});
    const auto same = std::ranges::find(report_.findings, finding.summary, &Finding::summary);
    (same != report_.findings.end() ? *same : report_.findings.emplace_back(std::move(finding)))
        .evidence.push_back(evidence);
  }

  Agent& agent_;
  Pings pings_;
  probes::Target target_;
  LinkEnd end_;
  Lifeline lifeline_;
  net::ChannelPtr caller_;
  Report& report_;
  std::optional<std::size_t> loss_;  // its finding, which explains the failures that follow
};

}  // namespace

Task<Report> probe_peer(Agent& agent, protocol::ProbeRequest request, net::ChannelPtr caller,
                        bool privileged) {
  if (request.soak_seconds * 1s > probes::kLongestSoak) {
    throw Error("a soak lasts at most " + format_duration(probes::kLongestSoak));
  }
  const Remote remote = co_await look_up(agent, request.host, 5s);
  const auto own = agent.inventory().status();
  if (!own || remote.status.name == own->name) {
    throw Error(own ? "that is this host: name another, or run `ibmedic check`"
                    : "the agent is still starting");
  }
  Report report{.scope = fmt::format("every probe from {} to {}", own->name, remote.status.name)};
  for (const HostStatus* host : {own.get(), &remote.status}) {
    std::ranges::copy(judge_host(*host), std::back_inserter(report.findings));
  }
  for (const Pings& pings : agent.inventory().live_ports()) {
    if (const auto peer = match_port(agent, pings->port()->info, remote)) {
      Lifeline lifeline = co_await Lifeline::open(agent.cluster(), *peer,
                                                  request.soak_seconds * 1s + kLongestVisit);
      Visit visit(agent, pings, *peer, std::move(lifeline), caller, report);
      co_await visit.run(request, privileged);
    } else {
      report.notes.push_back(fmt::format("Not tested: {}, as {} has no working port on its fabric.",
                                         pings->port()->info.key(), remote.status.name));
    }
  }
  if (!report.has_evidence && !report.is_critical() && report.probes.empty()) {
    throw Error(fmt::format("no port here shares a fabric with one of {}", remote.status.name));
  }
  if (std::ranges::count(report.findings, "check_incomplete", &Finding::code) > 0) {
    report.scope = fmt::format("some probes from {} to {}", own->name, remote.status.name);
  } else if (report.status() == "ok" && report.notes.empty()) {
    report.notes.emplace_back(
        request.soak_seconds > 0
            ? "Verbs are healthy between these hosts: suspect the MPI layer."
            : "Verbs are healthy between these hosts: suspect the MPI layer or, for a fault that "
              "shows only under load, add --soak 10m.");
  }
  co_return report;
}

}  // namespace ibmedic::agent
