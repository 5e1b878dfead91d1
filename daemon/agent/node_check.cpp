#include "daemon/agent/node_check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/agent/agent.hpp"
#include "daemon/agent/check_peers.hpp"
#include "daemon/agent/lookup.hpp"
#include "daemon/agent/port_check.hpp"
#include "daemon/agent/probe_lines.hpp"
#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/host_findings.hpp"

namespace ibmedic::agent {
namespace {

constexpr std::size_t kMostJobPeers = 3;

// The caller's own probes, or the very fact that this agent answers, speak for these.
bool is_retested(const Finding& finding) {
  static const std::set<std::string_view> kCodes = {
      "adapter_without_device", "agent_silent",  "device_permissions",
      "host_unreachable",       "memlock_low",   "no_rdma_device",
      "pcie_degraded",          "pcie_limited",  "port_down",
      "port_unusable",          "ports_missing", "qp_create_failed",
      "receiver_not_ready"};
  return (finding.severity == Severity::kInfo && !finding.silenced) ||
         (kCodes.contains(finding.code) && !finding.subject.own_host().empty());
}

// What a command that looks only once cannot see. That a verbs call has hung for long is one.
bool needs_memory(const Finding& finding) {
  static const std::set<std::string_view> kCodes = {"address_lost",  "link_errors",
                                                    "link_flapping", "pause_storm",
                                                    "port_down",     "qp_create_failed"};
  return kCodes.contains(finding.code) && finding.severity != Severity::kInfo;
}

std::size_t largest_transfer(const Agent& agent) {
  std::size_t largest = 1 << 20;
  for (const Finding& finding : agent.known_findings()) {
    largest = std::max<std::size_t>(largest, finding.size_bytes.value_or(0));
  }
  return std::min(largest, probes::kLargestTransfer);
}

// It outlives the request where probes are still running at the deadline.
struct Run {
  std::shared_ptr<void> turn;
  std::vector<Remote> job_peers;
  std::vector<std::string> notes;
  std::vector<std::unique_ptr<PortChecker>> ports;
  Signal ended;
  bool complete = false;
};

Task<> find_job_peer(Agent& agent, Run& run, std::string host, Duration patience) {
  try {
    run.job_peers.push_back(co_await look_up(agent, std::move(host), patience));
  } catch (const Error& error) {
    run.notes.push_back(fmt::format("Not tested: {}.", error.what()));
  }
}

Task<> probe_all(Agent& agent, std::shared_ptr<Run> run, protocol::CheckRequest request) {
  request.peers.resize(std::min(request.peers.size(), kMostJobPeers));
  std::vector<Task<>> tasks;
  tasks.reserve(request.peers.size());
  for (const std::string& host : request.peers) {
    tasks.push_back(find_job_peer(agent, *run, host, (request.deadline - Clock::now()) / 6));
  }
  co_await run_together(std::exchange(tasks, {}));
  for (const Pings& pings : agent.inventory().live_ports()) {
    std::vector<Peer> job_peers;
    for (const Remote& remote : run->job_peers) {
      const auto peer = match_port(agent, pings->port()->info, remote);
      if (peer && peer->host != agent.config().agent.name) {
        job_peers.push_back(*peer);
      }
    }
    run->ports.push_back(std::make_unique<PortChecker>(agent, pings,
                                                       choose_peers(agent, pings, job_peers),
                                                       largest_transfer(agent), request.deadline));
    tasks.push_back(run->ports.back()->run());
  }
  co_await run_together(std::move(tasks));
  run->complete = true;
  run->ended.notify();
}

bool is_auxiliary(const HostStatus& host, const LinkEnd& end) {
  return std::ranges::any_of(host.ports, [&](const PortStatus& port) {
    return port.auxiliary && port.info.device == end.device && port.info.number == end.port;
  });
}

// The hosts that answered its fabric ports; none unless each that has peers got through to one.
std::vector<std::string> hosts_reached(const HostStatus& host,
                                       const std::vector<PortCheck>& checks) {
  std::vector<std::string> reached;
  for (const PortCheck& check : checks) {
    if (is_auxiliary(host, check.end)) {
      continue;
    }
    const std::size_t before = reached.size();
    for (const PeerCheck& peer : check.peers) {
      if (peer.tally.lost < peer.tally.sent) {
        reached.push_back(peer.peer.host);
      }
    }
    if (!check.peers.empty() && reached.size() == before) {
      return {};
    }
  }
  return reached;
}

void add_port(const HostStatus& host, const PortCheck& check, Report& report) {
  for (Finding& finding : judge_check(check)) {
    weigh_by_port(host, finding);
    if (finding.code != "check_incomplete" || !is_auxiliary(host, check.end)) {
      report.findings.push_back(std::move(finding));
    }
  }
  if (check.peers.empty()) {
    report.notes.push_back(fmt::format("Not tested beyond the adapter: {}, which has no peer yet.",
                                       describe(check.end)));
  }
  for (const PeerCheck& peer : check.peers) {
    report.probes.push_back(line_of(check.end, peer.peer, outcome_of(peer.tally)));
    for (const Outcome& outcome : peer.outcomes) {
      report.probes.push_back(line_of(check.end, peer.peer, outcome));
    }
  }
}

}  // namespace

Task<Report> check_node(Agent& agent, protocol::CheckRequest request, std::shared_ptr<void> turn) {
  agent.inventory().look_again();
  const auto run = std::make_shared<Run>(std::move(turn));
  spawn(agent.executor(), probe_all(agent, run, request));
  if (!run->complete) {
    co_await run->ended.wait_until(request.deadline);
  }
  Report report{.notes = run->notes, .silences = agent.silences()};
  const HostStatus host = agent.inventory().status() ? *agent.inventory().status() : HostStatus();
  std::ranges::copy_if(judge_host(host), std::back_inserter(report.findings), needs_memory);
  std::vector<PortCheck> checks;
  for (const auto& port : run->ports) {
    add_port(host, checks.emplace_back(port->results()), report);
  }
  for (const Finding& known : agent.known_findings()) {
    const bool found_anew = std::ranges::any_of(report.findings, [&](const Finding& own) {
      return own.code == known.code && own.severity >= known.severity && own.alternatives.empty() &&
             own.subject.own_host() == known.subject.own_host() && !own.subject.own_host().empty();
    });
    if (!found_anew && !is_retested(known) && !refutes(checks, known)) {
      report.findings.push_back(known);
      report.findings.back().evidence.emplace_back("The collector found this.");
    }
  }
  if (!run->complete) {
    report.notes.emplace_back("Some probes of peers had not ended when the time ran out.");
  }
  if (!agent.has_collector()) {
    report.notes.emplace_back("No collector answers, so nothing that it knows was taken in.");
  }
  report.scope = name_hosts(hosts_reached(host, checks));
  co_return report;
}

}  // namespace ibmedic::agent
