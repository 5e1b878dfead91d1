// Agents that do not report.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/cluster/judges.hpp"

namespace ibmedic::cluster {
namespace {

using Names = std::vector<std::string>;

Finding on(const std::string& host, const char* code, Severity severity, std::string summary,
           std::string action) {
  return {.code = code,
          .severity = severity,
          .subject = {.kind = Subject::Kind::kHost, .host = host},
          .summary = std::move(summary),
          .action = std::move(action)};
}

// For each stalled host, what each of its watchers saw.
std::map<std::string, std::map<std::string, std::string>> find_stalls(const Scene& scene) {
  std::map<std::string, std::map<std::string, std::string>> stalls;
  for (const auto& [key, attempts] : scene.evidence.failures()) {
    const Outcome& outcome = attempts.last;
    if (outcome.result == Result::kReceiverNotReady && scene.now - outcome.ended < 5s) {
      const MemberRef* from = scene.membership.find(outcome.from);
      const MemberRef* to = scene.membership.find(outcome.to);
      if (from != nullptr && to != nullptr) {
        stalls[scene.membership.end(*to).host][scene.membership.end(*from).host] = outcome.detail;
      }
    }
  }
  return stalls;
}

Finding stalled(const std::string& host, const std::map<std::string, std::string>& watchers) {
  Finding finding =
      on(host, "receiver_not_ready", Severity::kWarning,
         fmt::format("{} ran out of RNR retries sending to {}; its adapter still acknowledges.",
                     count_of(watchers.size(), "host"), host),
         fmt::format("Look for hung or starved processes on {}. The path to it works.", host));
  for (const auto& [watcher, detail] : watchers) {
    finding.evidence.push_back(fmt::format("{} to {}: {}.", watcher, host, detail));
  }
  return finding;
}

enum class OnFabric : std::uint8_t { kUnknown, kAnswers, kSilent };

OnFabric on_fabric(const Scene& scene, const HostRecord& record) {
  // Answered pings are reported up to 12 s late, and lost ones at once.
  constexpr Duration kReportLag = 13s;
  Contact all{.answered = record.heard};
  for (const PortStatus& port : record.status->ports) {
    const Contact contact = scene.evidence.contact(port.epoch);
    all.answered = std::max(all.answered, contact.answered);
    all.unanswered = std::max(all.unanswered, contact.unanswered);
  }
  if (all.unanswered - all.answered > kReportLag) {
    return OnFabric::kSilent;
  }
  const bool answers = all.answered > record.heard + kLossDeadline && all.answered > all.unanswered;
  return answers ? OnFabric::kAnswers : OnFabric::kUnknown;
}

Finding silent(const Scene& scene, const std::string& host, const HostRecord& record) {
  const std::string span =
      format_duration(std::chrono::floor<std::chrono::seconds>(scene.now - record.heard));
  const OnFabric fabric = on_fabric(scene, record);
  const bool knocked_in_vain =
      record.knock_unanswered > std::max(record.knock_answered, record.heard);
  if (fabric == OnFabric::kSilent && knocked_in_vain) {
    return on(host, "host_unreachable", Severity::kCritical,
              fmt::format("{} has been silent for {}, on the fabric and on the management network.",
                          host, span),
              "Check its power and its console. If it is gone for good, run `ibmedic forget` with "
              "its name.");
  }
  const bool unplugged = fabric == OnFabric::kAnswers;
  const bool alive = record.knock_answered > std::max(record.knock_unanswered, record.heard);
  return on(host, "agent_silent", Severity::kWarning,
            fmt::format("The agent on {} has not reported for {}{}.", host, span,
                        unplugged ? ", but still answers probes on the fabric"
                        : alive   ? ", but the host is up"
                                  : ""),
            unplugged ? "Check its management network, and the agent's log. The fabric works."
                      : "Run `systemctl status ibmedic-agent` on it.");
}

std::string place(const std::string& address) { return address.empty() ? "localhost" : address; }

Finding many_silent(const Names& hosts, std::string_view how, std::string action) {
  return {
      .code = "agent_silent",
      .severity = Severity::kWarning,
      .summary = fmt::format("{} {}: {}.", count_of(hosts.size(), "agent"), how, name_hosts(hosts)),
      .action = std::move(action)};
}

void judge_absent(const Scene& scene, const std::set<std::string>& expected,
                  std::vector<Finding>& findings) {
  constexpr std::size_t kMostListed = 4;
  const char* const action = "Start ibmedic-agent there, with this cluster's key and collectors.";
  Names absent;
  std::ranges::copy_if(expected, std::back_inserter(absent), [&](const std::string& host) {
    return !scene.evidence.hosts().contains(host);
  });
  if (absent.size() > kMostListed) {
    Finding finding = many_silent(absent, "are expected, and have never reported", action);
    // The fabric has one finding of a kind, and agents that have stopped are the greater news.
    const auto stopped = std::ranges::find(findings, finding.subject, &Finding::subject);
    if (stopped == findings.end()) {
      findings.push_back(std::move(finding));
    } else {
      stopped->evidence.push_back(std::move(finding.summary));
    }
    return;
  }
  for (const std::string& host : absent) {
    findings.push_back(on(host, "agent_silent", Severity::kWarning,
                          fmt::format("{} is expected, and has never reported.", host), action));
  }
}

}  // namespace

void judge_presence(const Scene& scene, Verdicts& verdicts) {
  const std::set<std::string>& expected = scene.expected_hosts;
  const auto stalls = find_stalls(scene);
  // Agents take up to 5 s to find a collector that has come back, and longer in their thousands.
  const bool settled = scene.now - scene.started > 30s;
  std::vector<Finding> findings;
  std::vector<Finding> quiet;
  std::size_t reporting = 0;
  for (const auto& [host, record] : scene.evidence.hosts()) {
    reporting += record.reporting(scene.now);
    if (record.rival_heard - record.rival_since > 10s && scene.now - record.rival_heard < 5s) {
      findings.push_back(on(host, "duplicate_host", Severity::kWarning,
                            fmt::format("The agents at {} and {} both call themselves {}.",
                                        place(record.address), place(record.rival_address), host),
                            "Give each host a name of its own; the second is not being judged."));
    }
    if (record.departed || (record.instance == 0 && !settled) ||
        (!expected.empty() && !expected.contains(host))) {
      continue;
    }
    if (const auto stall = stalls.find(host);
        stall != stalls.end() && scene.now - record.heard > kLossDeadline) {
      findings.push_back(stalled(host, stall->second));
    } else if (scene.now - record.heard >= 10s) {
      Finding finding = silent(scene, host, record);
      (finding.code == "agent_silent" ? quiet : findings).push_back(std::move(finding));
    }
  }
  if (quiet.size() > std::max<std::size_t>(reporting, 2)) {
    Names hosts;
    for (const Finding& finding : std::exchange(quiet, {})) {
      hosts.push_back(finding.subject.host);
    }
    findings.push_back(many_silent(hosts, "have stopped reporting",
                                   "Check the collector's own network, and the cluster key."));
  }
  findings.insert(findings.end(), quiet.begin(), quiet.end());
  if (settled) {
    judge_absent(scene, expected, findings);
  }
  for (Finding& finding : findings) {
    verdicts.sightings.push_back({.finding = std::move(finding), .last_seen = scene.now});
  }
}

}  // namespace ibmedic::cluster
