#include "daemon/cli/job_history.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "daemon/cli/client.hpp"
#include "lib/base/hostlist.hpp"

namespace ibmedic::cli {
namespace {

constexpr Duration kPatience = 5s;

// A fault takes seconds to be found, and counters are read once a minute.
constexpr UnixTime kLateNews = 70;

// By the short name that a log would give, each host's name at the collector.
std::map<std::string, std::string> learn_addresses(const Config& config,
                                                   joblog::Identities& known) {
  const auto directory = protocol::expect<protocol::Directory>(
      ask_collectors(config, protocol::DirectoryRequest{}, kPatience));
  std::map<std::string, std::string> hosts;
  for (const auto& row : nlohmann::json::parse(directory.rows)) {
    const joblog::Identity port{row.at(0), row.at(1), row.at(2), row.at(3),
                                row.at(4), row.at(5), row.at(6)};
    known.add(port);
    hosts[joblog::short_host(port.host)] = port.host;
  }
  return hosts;
}

bool stops_transfers(const Finding& finding) {
  static const std::set<std::string_view> kCodes = {
      "host_unreachable", "link_down",   "link_errors",    "link_flapping",
      "no_rdma_device",   "packet_loss", "port_down",      "switch_down",
      "retry_exceeded",   "route_loop",  "route_dead_end", "transfer_stalls"};
  return kCodes.contains(finding.code) && finding.subject.kind != Subject::Kind::kPair;
}

// Whether the log's finding is this fault as the job met it.
bool follows_from(const Finding& logged, const Finding& cause) {
  const std::string host = convicted_host(logged);
  if (host.empty()) {
    return logged.code == "retry_exceeded" || logged.code == "cause_not_logged";
  }
  const bool same_host = host == cause.subject.own_host();
  return logged.code == "retry_exceeded" ? same_host || cause.subject.own_host().empty()
                                         : same_host && logged.code == cause.code;
}

void absorb(Finding& cause, std::vector<Finding>& logged) {
  std::erase_if(logged, [&](const Finding& finding) {
    const bool follows = follows_from(finding, cause);
    if (follows) {
      cause.evidence.push_back("In the log: " + finding.summary);
      std::ranges::copy(finding.evidence, std::back_inserter(cause.evidence));
    }
    return follows;
  });
}

// Whether the failed transfers can have used the part. A peer's adapter is seldom printed.
bool is_on_their_way(const Finding& finding, const Adapters& adapters) {
  const Subject& subject = finding.subject;
  const std::string& device = subject.ends.empty() ? subject.device : subject.ends[0].device;
  const auto used = adapters.find(joblog::short_host(subject.own_host()));
  return device.empty() || used == adapters.end() || used->second.contains(device);
}

// How well it explains them, from 0 for not at all. Most jobs keep a transfer to its rail.
int fit_of(const Finding& finding, const Adapters& adapters) {
  if (!stops_transfers(finding) || !is_on_their_way(finding, adapters)) {
    return 0;
  }
  Adapters rails;
  for (const auto& [host, devices] : adapters) {
    rails[joblog::short_host(finding.subject.own_host())].insert(devices.begin(), devices.end());
  }
  return 1 + (finding.severity == Severity::kCritical ? 2 : 0) +
         (is_on_their_way(finding, rails) ? 1 : 0);
}

// Takes out those that a failed transfer did not meet, or that another explains better.
std::vector<std::string> set_aside_unrelated(std::vector<protocol::Incident>& incidents,
                                             const Adapters& adapters) {
  int best = 0;
  for (const protocol::Incident& incident : incidents) {
    best = std::max(best, fit_of(incident.finding, adapters));
  }
  std::vector<std::string> notes;
  std::erase_if(incidents, [&](const protocol::Incident& incident) {
    const Finding& finding = incident.finding;
    const bool is_unrelated =
        fit_of(finding, adapters) < best || !is_on_their_way(finding, adapters);
    if (is_unrelated) {
      notes.push_back(fmt::format("Unrelated to the log's error, and {}: {} {} on {}. {}",
                                  incident.ended == 0 ? "not yet ended" : "ended since",
                                  to_string(finding.severity), finding.code,
                                  describe(finding.subject), finding.summary));
    }
    return is_unrelated;
  });
  return notes;
}

}  // namespace

void merge_job_history(protocol::JobHistory seen, Period period, Report& report,
                       const Adapters& adapters) {
  const std::string status = report.status();
  for (auto& [finding, ended] : seen.incidents) {
    finding.severity = std::exchange(finding.silenced, std::nullopt).value_or(finding.severity);
  }
  const bool transfers_failed =
      std::ranges::count(report.findings, "retry_exceeded", &Finding::code) > 0;
  const std::vector<std::string> unrelated =
      transfers_failed ? set_aside_unrelated(seen.incidents, adapters) : std::vector<std::string>();
  std::ranges::sort(seen.incidents, {}, [](const protocol::Incident& one) {
    return std::tuple(one.finding.severity != Severity::kCritical, one.ended != 0,
                      one.finding.since);
  });
  std::vector<Finding> causes;
  for (auto& [finding, ended] : seen.incidents) {
    if (finding.severity == Severity::kCritical && stops_transfers(finding)) {
      absorb(finding, report.findings);
    }
    finding.clearing = false;
    finding.ended = ended == 0 ? std::nullopt : std::optional(ended);
    finding.evidence.insert(
        finding.evidence.begin(),
        ended == 0 ? "The collector found this, and it has not ended."
                   : "The collector found this. It ended at " + format_time(ended) + ".");
    // What is over explains the job, and is no reason to keep other jobs away.
    if (ended != 0) {
      finding.severity = std::min(finding.severity, Severity::kWarning);
    }
    causes.push_back(std::move(finding));
  }
  const std::string span =
      fmt::format("from {} to {}", format_time(period.since), format_time(period.until));
  if (causes.empty()) {
    report.notes.push_back(
        fmt::format("The collector has no {}finding on these hosts or their paths {}.",
                    unrelated.empty() ? "" : "related ", span));
  } else if (status == "ok") {
    report.notes.insert(report.notes.begin(), "The log itself shows no fabric error.");
  }
  std::ranges::move(causes, std::back_inserter(report.findings));
  std::ranges::copy(unrelated, std::back_inserter(report.notes));

  std::map<std::string, std::vector<std::string>> by_port;
  for (const protocol::Growth& growth : seen.growth) {
    by_port[growth.host + " " + growth.port].push_back(
        fmt::format("{} +{}", growth.counter, growth.amount));
  }
  for (const auto& [port, counters] : by_port) {
    report.notes.push_back(
        fmt::format("Transport counters of {} then: {}.", port, fmt::join(counters, ", ")));
  }
}

void add_job_history(const Config& config, const joblog::Log& log, joblog::Identities known,
                     Period period, const std::vector<std::string>& nodes,
                     joblog::Explanation& explanation) {
  try {
    const auto hosts = learn_addresses(config, known);
    const auto is_known = [&](const std::string& host) {
      return hosts.contains(joblog::short_host(host));
    };
    // Another cluster's LIDs and addresses would name this one's hosts.
    if (nodes.empty() && !explanation.hosts.empty() &&
        std::ranges::none_of(explanation.hosts, is_known)) {
      explanation.report.notes.push_back(fmt::format(
          "The collector was not consulted: it knows none of {}.", name_hosts(explanation.hosts)));
      return;
    }
    explanation = joblog::explain(log, known);
    if (explanation.hosts.empty() && nodes.empty()) {
      return;
    }
    const auto full_name = [&](const std::string& host) {
      return is_known(host) ? hosts.at(joblog::short_host(host)) : host;
    };
    protocol::JobHistoryRequest request{
        .since = period.since, .until = period.until + kLateNews, .are_all = !nodes.empty()};
    // Those that the log names come first, since only the first have their counters looked up.
    std::set<std::string> asked;
    for (const std::vector<std::string>* names : {&std::as_const(explanation.hosts), &nodes}) {
      for (const std::string& name : *names) {
        if (asked.insert(full_name(name)).second) {
          request.hosts.push_back(full_name(name));
        }
      }
    }
    for (const auto& [from, to] : explanation.pairs) {
      request.pairs.emplace_back(full_name(from), full_name(to));
    }
    merge_job_history(
        protocol::expect<protocol::JobHistory>(ask_collectors(config, request, kPatience)), period,
        explanation.report, explanation.adapters);
  } catch (const Error& error) {
    if (!config.collectors.empty()) {
      explanation.report.notes.push_back(
          fmt::format("The collector was not consulted: {}.", error.what()));
    }
  }
}

}  // namespace ibmedic::cli
