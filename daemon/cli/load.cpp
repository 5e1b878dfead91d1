// `accept` and `verify`. A collector conducts them; this process only keeps asking how it goes, so
// that the load ends when it does.
#include <fmt/format.h>

#include "daemon/cli/allocation.hpp"
#include "daemon/cli/client.hpp"
#include "daemon/cli/commands.hpp"
#include "daemon/cli/exports.hpp"
#include "daemon/cli/output.hpp"
#include "lib/base/hostlist.hpp"
#include "lib/report/json.hpp"

namespace ibmedic::cli {
namespace {

constexpr Duration kPatience = 30s;

struct Job {
  protocol::RunRequest request;
  fabric::CablingPlan plan;
  protocol::RunState end;
};

Task<net::Connection> dial_first(net::Cluster cluster, std::vector<HostPort> collectors) {
  std::string failure =
      R"(none is configured: set collectors = ["HOST"], or run this in a Slurm allocation)";
  for (const HostPort& collector : collectors) {
    try {
      co_return co_await cluster.dial(collector.host, collector.port, Clock::now() + 3s);
    } catch (const net::NetError& error) {
      failure = error.what();
    }
  }
  throw Error("no collector answers: " + failure);
}

Task<> follow(net::Cluster cluster, std::vector<HostPort> collectors, Job& job) {
  constexpr std::size_t kCablesInPiece = 1000;
  const net::ChannelPtr channel = (co_await dial_first(cluster, collectors)).channel;
  for (std::span rest(job.plan); !rest.empty();) {
    const std::span piece = rest.first(std::min(rest.size(), kCablesInPiece));
    rest = rest.subspan(piece.size());
    const protocol::PlanPiece message{{piece.begin(), piece.end()}};
    co_await protocol::exchange(channel, message, kPatience);
  }
  Progress progress;
  for (protocol::Message request = job.request; job.end.report.empty();
       request = protocol::Poll()) {
    job.end = protocol::expect<protocol::RunState>(
        co_await protocol::exchange(channel, request, kPatience));
    progress.show(job.end.step);
    co_await sleep_for(job.end.report.empty() ? 500ms : 0ms);
  }
  if (const std::optional<protocol::Verified> verified = job.end.verified) {
    co_await protocol::ask_collectors(collectors, cluster, *verified);
  }
}

Task<Report> follow_own(Job& job, Allocation allocation) {
  // For the agents to find out which of their ports reach each other.
  constexpr Duration kFirstProbes = 10s;
  {
    Progress progress;
    progress.show("Probing");
    co_await sleep_for(kFirstProbes);
  }
  const std::vector<HostPort> collectors = {allocation.address};
  co_await follow(allocation.cluster, collectors, job);
  co_return parse_report(job.end.report);
}

net::Cluster cluster_of(const Config& config) {
  try {
    return net::Cluster(net::Secrets::load_keys(config.key_file));
  } catch (const InputError& error) {
    throw Error(
        fmt::format("loading the fabric needs root, or the cluster key ({})", error.what()));
  }
}

}  // namespace

int run_load(const Context& context, const LoadOptions& options) {
  const Config& config = context.config;
  Job job{{options.part.text(), 0,
           options.nodelist.empty() ? allocated_hosts() : expand_hostlist(options.nodelist),
           whole_seconds(options.load), options.busy, !options.exports.html.empty()},
          fabric::read_cabling_plan(options.cabling, config.collector.node_name_map)};
  if (!options.exports.html.empty()) {
    require_writable(options.exports.html);  // rather than after the load
  }
  Report report;
  if (config.collectors.empty() && options.part.words.empty() && allocated_hosts().size() > 1) {
    report = run_in_allocation(config, std::bind_front(follow_own, std::ref(job)));
  } else {
    run_loop(follow(cluster_of(config), config.collectors, job));
    report = parse_report(job.end.report);
  }
  if (!options.exports.html.empty()) {
    write_page(options.exports.html, job.end.page);
  }
  return print_report_as(options.exports.format, context, std::move(report));
}

}  // namespace ibmedic::cli
