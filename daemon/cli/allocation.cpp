#include "daemon/cli/allocation.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <iostream>
#include <system_error>

#include "daemon/agent/agent.hpp"
#include "daemon/cli/output.hpp"
#include "daemon/collector/collector.hpp"
#include "daemon/common/process.hpp"
#include "daemon/common/supervision.hpp"
#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"

namespace ibmedic::cli {
namespace {

constexpr Duration kStartLimit = 1min;
constexpr Duration kLongestWork = 26h;

// The job step that runs the agents.
class Step {
 public:
  Step(std::vector<std::string> command, const std::string& key) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
      throw Error("cannot run srun: " + std::generic_category().message(errno));
    }
    process_ = start_program(std::move(command), ends[0], STDERR_FILENO);
    close(ends[0]);
    input_ = ends[1];
    dprintf(input_, "%s\n", key.c_str());
  }
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;

  ~Step() {
    close(input_);
    for (int left = 100; left > 0 && running(); --left) {
      usleep(50'000);
    }
    if (running()) {
      kill(process_, SIGTERM);
    }
  }

  bool running() {
    ended_ = ended_ || waitpid(process_, nullptr, WNOHANG) != 0;
    return !ended_;
  }

 private:
  pid_t process_ = 0;
  int input_ = -1;
  bool ended_ = false;
};

// Nothing is stored, and no port is fixed, so it runs beside the site's own daemons.
Config short_lived(Config config) {
  prepare_daemon();
  spdlog::set_level(spdlog::level::off);
  config.state_dir.clear();
  config.collector.jobs = false;
  config.agent.needs_fabric = true;
  config.agent.cluster_port = config.collector.cluster_port = 0;
  config.collector.clear_after = kLongestWork;
  return config;
}

Task<> run_node(Config config, std::string key) {
  const Executor executor = co_await asio::this_coro::executor;
  static agent::Agent& node =
      *new agent::Agent(std::move(config), net::Secrets(std::move(key)), executor);
  node.start();
  try {
    co_await Worker(1).run("waiting", [] { std::cin.get(); }, kLongestWork + 2 * kStartLimit);
  } catch (const TimeoutError&) {
    // Whoever started it has gone without a word.
  }
  co_await node.stop();
}

std::vector<std::string> step_command(const Config& config, std::size_t nodes, std::uint16_t port) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  std::vector<std::string> command = {"srun",
                                      "--overlap",
                                      "--ntasks-per-node=1",
                                      fmt::format("--nodes={}", nodes),
                                      fmt::format("--ntasks={}", nodes),
                                      "--input=all",
                                      "--kill-on-bad-exit=0",
                                      "--wait=0",
                                      "--mpi=none",
                                      "--job-name=ibmedic-survey",
                                      own_program(),
                                      "survey",
                                      fmt::format("--report-to={}", host.data()),
                                      fmt::format("--report-port={}", port)};
  if (!config.file.empty()) {
    command.push_back("--config=" + config.file);
  }
  return command;
}

void note_absent(const std::vector<std::string>& hosts, const collector::RoundResult& result,
                 Report& report) {
  std::vector<std::string> absent;
  std::ranges::copy_if(hosts, std::back_inserter(absent),
                       [&](const std::string& host) { return !result.hosts.contains(host); });
  if (absent.size() == hosts.size()) {
    throw Error(
        "no agent reported: the nodes must see this program at the same path, and reach "
        "this host over TCP");
  }
  if (!absent.empty()) {
    report.notes.push_back(
        fmt::format("Not tested, as no agent reported from there: {}.", name_hosts(absent)));
  }
}

Task<> conduct(Config config, std::function<Task<Report>(Allocation)> work, Report& report) {
  const std::string key = net::new_secret();
  const std::vector<std::string> hosts = config.collector.hosts;
  static collector::Collector& head =
      *new collector::Collector(config, net::Secrets(key), co_await asio::this_coro::executor);
  const std::uint16_t port = head.start();
  Step step(step_command(config, hosts.size(), port), key);

  const auto reporting = [] { return head.result().report.coverage->reporting; };
  {
    Progress progress;
    for (const Instant limit = Clock::now() + kStartLimit;
         reporting() < hosts.size() && step.running() && Clock::now() < limit;
         co_await sleep_for(200ms)) {
      progress.show(fmt::format("Starting agents: {} of {}", reporting(), hosts.size()));
    }
  }
  const auto has_agents = [&] { return reporting() > 0 && step.running(); };
  if (has_agents()) {
    report =
        co_await work({head, net::Cluster(net::Secrets(key)), {"127.0.0.1", port}, has_agents});
  }
  note_absent(hosts, head.result(), report);
  if (!step.running()) {
    throw Error("srun ended too soon");
  }
}

}  // namespace

std::vector<std::string> allocated_hosts() {
  return expand_hostlist(environment("SLURM_JOB_NODELIST"));
}

Report run_in_allocation(const Config& config, std::function<Task<Report>(Allocation)> work) {
  // srun refuses --ntasks-per-node beside these, which it would inherit from the allocation.
  unsetenv("SLURM_NTASKS_PER_GPU");
  unsetenv("SLURM_NTASKS_PER_TRES");
  Config own = short_lived(config);
  own.collector.hosts = allocated_hosts();
  Report report;
  run_loop(conduct(std::move(own), std::move(work), report));
  return report;
}

void serve_allocation(const Config& given, const HostPort& collector) {
  Config config = short_lived(given);
  const std::string_view address = environment("SLURM_LAUNCH_NODE_IPADDR");
  const bool usable = !address.empty() && address != "0.0.0.0" && !address.starts_with("127.");
  config.collectors = {{usable ? std::string(address) : collector.host, collector.port}};
  if (const std::string_view name = environment("SLURMD_NODENAME"); !name.empty()) {
    config.agent.name = name;
  }
  std::string key;
  if (!std::getline(std::cin, key)) {
    throw Error("srun passed on no key");
  }
  run_loop(run_node(std::move(config), std::move(key)));
}

}  // namespace ibmedic::cli
