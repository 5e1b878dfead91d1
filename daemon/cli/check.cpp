#include <fmt/format.h>

#include <algorithm>

#include "daemon/cli/client.hpp"
#include "daemon/cli/commands.hpp"
#include "daemon/cli/drain.hpp"
#include "daemon/cli/local_check.hpp"
#include "daemon/cli/nagios.hpp"
#include "daemon/cli/output.hpp"
#include "daemon/cli/port_wait.hpp"
#include "daemon/cli/sysfs_check.hpp"
#include "lib/base/hostlist.hpp"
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
  // A port that has just come up may still be down in the agent's eyes.
  std::erase_if(remote.findings, [&](const Finding& finding) {
    return finding.code == "port_down" &&
           std::ranges::count(local.probes, describe(finding.subject), &ProbeLine::from) > 0;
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

int show(const Context& context, const CheckOptions& options, Report report) {
  if (options.format == "nagios") {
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
  const Config& config = context.config;
  if (!options.sysfs.empty()) {
    return show(context, options, check_sysfs(config, options.sysfs));
  }
  const Duration timeout = parse_duration(options.timeout);
  if (timeout <= 0s) {
    throw Error("--timeout must be more than nothing");
  }
  if (!options.wait.empty()) {
    wait_for_ports(config, parse_duration(options.wait));
  }
  // Room for the agent's answer to travel, and then to print it.
  const Duration margin = std::min<Duration>(timeout / 10, 400ms);
  const Instant end = Clock::now() + timeout - margin;
  const Instant deadline = options.drain ? end - timeout / 8 : end;
  const protocol::CheckRequest request{choose_job_peers(job_hosts(options), config.agent.name),
                                       deadline - timeout / 10};

  LocalCheck child(config, options.ranks);
  Report local;
  Report remote;
  Progress progress;
  progress.show("Probing the adapters and their peers");
  std::vector<Task<>> tasks;
  tasks.push_back(collect(child, deadline, local));
  tasks.push_back(ask_for_peers(config, request, deadline, remote));
  run_loop(run_together(std::move(tasks)));
  progress.clear();

  const bool reached_peers = !remote.scope.empty();
  Report report = combine(config.agent.name, std::move(local), std::move(remote));
  if (options.drain) {
    return decide_drain(config, std::move(report), reached_peers, end);
  }
  if (report.status() == "ok" && report.notes.empty()) {
    report.notes.emplace_back("Not tested: hosts other than these, and traffic under load.");
  }
  return show(context, options, std::move(report));
}

}  // namespace ibmedic::cli
