#include <fmt/format.h>

#include <algorithm>

#include "daemon/cli/client.hpp"
#include "daemon/cli/commands.hpp"
#include "daemon/cli/drain.hpp"
#include "daemon/cli/local_check.hpp"
#include "daemon/cli/nagios.hpp"
#include "daemon/cli/output.hpp"
#include "daemon/cli/own_host.hpp"
#include "daemon/cli/port_wait.hpp"
#include "daemon/cli/sysfs_check.hpp"
#include "daemon/common/expectations.hpp"
#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/host_findings.hpp"
#include "lib/report/json.hpp"

namespace ibmedic::cli {
namespace {

// The next host, the last, and the one half-way round. Each host of a job is so chosen by three
// others, however many start at once.
std::vector<std::string> choose_job_peers(const std::vector<std::string>& job,
                                          const std::string& own) {
  const std::size_t position = std::ranges::find(job, own) - job.begin();
  std::vector<std::string> peers;
  for (const std::size_t step : {std::size_t{1}, job.size() / 2, job.size() - 1}) {
    if (job.empty()) {
      break;
    }
    const std::string& peer = job[(position + step) % job.size()];
    if (peer != own && std::ranges::count(peers, peer) == 0) {
      peers.push_back(peer);
    }
  }
  return peers;
}

Task<> ask_for_peers(const Config& config, protocol::CheckRequest request, Instant deadline,
                     Report& report) {
  try {
    report =
        parse_report(protocol::expect<protocol::ReportReply>(
                         co_await ask_agent(config, std::move(request), deadline - Clock::now()))
                         .json);
  } catch (const Error& error) {
    report.notes.push_back(fmt::format("Checked locally only: {}.", error.what()));
  }
}

Task<> collect(LocalCheck& child, Instant deadline, Report& report) {
  report = co_await child.collect(deadline);
}

Report combine(const std::string& host, Report local, Report remote) {
  const auto is_bare = [](const Finding& finding) { return finding.code == "no_rdma_device"; };
  if (const auto bare = std::ranges::find_if(local.findings, is_bare);
      bare != local.findings.end()) {
    return {.findings = {*bare}, .silences = remote.silences};
  }
  Report report{.has_evidence = local.has_evidence,
                .notes = std::move(remote.notes),
                .silences = remote.silences};
  const bool finished = std::ranges::count(local.findings, "check_incomplete", &Finding::code) == 0;
  std::erase_if(remote.findings, [&](const Finding& finding) {
    // A port that has just come up may still be down in the agent's eyes.
    return (finding.code == "port_down" &&
            std::ranges::count(local.probes, describe(finding.subject), &ProbeLine::from) > 0) ||
           (finding.code == "qp_create_failed" && finished);
  });
  for (Report* part : {&remote, &local}) {
    for (Finding& finding : part->findings) {
      if (!has_alike(report.findings, finding)) {
        report.findings.push_back(std::move(finding));
      }
    }
  }
  report.probes = std::move(local.probes);
  std::ranges::move(remote.probes, std::back_inserter(report.probes));
  report.scope =
      fmt::format("{}: {} checked{}", host, local.scope.empty() ? "no port" : local.scope,
                  remote.scope.empty() ? "" : " against " + remote.scope);
  return report;
}

// Slurm 22.05 gives a prolog only the second.
std::vector<std::string> job_hosts(const CheckOptions& options) {
  if (!options.nodelist.empty()) {
    return expand_hostlist(options.nodelist);
  }
  const std::string_view job = environment("SLURM_JOB_NODELIST");
  return expand_hostlist(job.empty() ? environment("SLURM_NODELIST") : job);
}

policy::NodeState state_of(const CheckOptions& options) {
  static const std::map<std::string, policy::NodeState> kStates = {
      {"", policy::NodeState::kUnknown},
      {"in-service", policy::NodeState::kInService},
      {"drained", policy::NodeState::kDrained},
      {"out-of-service", policy::NodeState::kOutOfService}};
  return kStates.at(options.state);
}

int show(const Context& context, const CheckOptions& options, Report report) {
  if (options.format == "nagios") {
    // A monitoring service's limit is no job's. Where it kept the probes from running, that shows.
    for (const Finding& finding : report.findings) {
      if (finding.code == "memlock_low" && finding.severity == Severity::kCritical) {
        report.has_evidence = false;
        report.scope = finding.summary;
      }
    }
    std::erase_if(report.findings, [](const Finding& one) { return one.code == "memlock_low"; });
    report.settle(context.config.severity);
    return print_nagios(report);
  }
  if (!context.json && !options.verbose) {
    report.probes.clear();
  }
  return print_report(context, std::move(report));
}

}  // namespace

int run_check(const Context& context, const CheckOptions& options) {
  if (!options.sysfs.empty()) {
    return show(context, options, check_sysfs(context.config, options.sysfs));
  }
  const Duration timeout = parse_duration(options.timeout);
  if (timeout <= 0s) {
    throw Error("--timeout must be more than nothing");
  }
  if (options.drain) {
    require_right_to_drain(context.config);
  }
  // Room for the agent's answer to travel, and then to print it.
  Instant end = Clock::now() + timeout - std::min<Duration>(timeout / 10, 400ms);
  const OwnHost own = find_own_host(context.config, options.drain, timeout / 4);
  Config config = context.config;
  config.agent.name = own.name;
  if (!options.wait.empty()) {
    const Instant began = Clock::now();
    wait_for_ports(config, parse_duration(options.wait), static_cast<int>(own.used_ports),
                   options.drain);
    end += Clock::now() - began;
  }
  const Instant deadline = options.drain ? end - timeout / 8 : end;
  const std::string_view in_slurm = environment("SLURMD_NODENAME");
  const protocol::CheckRequest request{
      choose_job_peers(job_hosts(options), in_slurm.empty() ? own.name : std::string(in_slurm)),
      deadline - timeout / 10};

  LocalCheck child(config, options.ranks);
  Report local;
  Report remote;
  Progress progress;
  progress.show("Probing the adapters and their peers");
  std::vector<Task<>> tasks;
  tasks.push_back(collect(child, deadline, local));
  tasks.push_back(ask_for_peers(config, request, deadline, remote));
  std::optional<protocol::Ack> standing;
  if (options.drain) {
    tasks.push_back(ask_standing(config, timeout / 2, standing));
  }
  run_loop(run_together(std::move(tasks)));
  progress.clear();

  const bool reached_peers = !remote.scope.empty();
  const bool uses_fabric = own.used_ports > 0 || (local.coverage && local.coverage->ports > 0) ||
                           audit::ports_expected(own_expectations(config)) > 0;
  Report report = combine(own.name, std::move(local), std::move(remote));
  if (options.drain) {
    return decide_drain(config,
                        {.host = own.name,
                         .check = std::move(report),
                         .reached_peers = reached_peers,
                         .uses_fabric = uses_fabric,
                         .state = state_of(options)},
                        standing, end);
  }
  if (report.status() == "ok" && report.notes.empty()) {
    report.notes.emplace_back("Not tested: hosts other than these, and traffic under load.");
  }
  return show(context, options, std::move(report));
}

}  // namespace ibmedic::cli
