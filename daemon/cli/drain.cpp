#include "daemon/cli/drain.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "daemon/cli/client.hpp"
#include "daemon/cli/output.hpp"
#include "lib/diagnosis/host_findings.hpp"

namespace ibmedic::cli {
namespace {

constexpr std::size_t kLongestLine = 200;

std::string reason_of(const Finding& finding) { return finding.code + ": " + finding.summary; }

int say(const std::string& line, int status = kExitOk) {
  print(plain_line(line, kLongestLine) + '\n');
  return status;
}

int keep(const Finding& finding, std::string_view why) {
  return say(fmt::format("keep {} (not drained: {}): {}", finding.code, why, finding.summary));
}

protocol::Done ask(const Config& config, std::string reason, Instant deadline) {
  return tell_collectors(
      config, protocol::DrainRequest{config.agent.name, std::move(reason), proof_of_key(config)},
      std::max<Duration>(deadline - Clock::now(), 50ms));
}

int judge_critical(const Config& config, const Report& report, Instant deadline) {
  // The node's own fault comes first, since it is the better reason, and the only one that can do
  // without a collector.
  const auto own = std::ranges::find(report.findings, config.agent.name, convicted_host);
  const auto any = std::ranges::find_if(
      report.findings, [&](const Finding& one) { return keeps_from_jobs(one, config.agent.name); });
  if (any == report.findings.end()) {
    return keep(report.findings.front(), "the fault may be elsewhere");
  }
  const Finding& finding = own == report.findings.end() ? *any : *own;
  if (config.drain.observe_only) {
    return keep(finding, "observe_only");
  }
  try {
    if (const protocol::Done done = ask(config, reason_of(finding), deadline);
        !done.lines.empty()) {
      return keep(finding, done.lines.front());
    }
  } catch (const Error&) {
    if (own == report.findings.end()) {
      return keep(finding, "no collector, and not its own fault");
    }
  }
  return say("drain " + reason_of(finding), kExitCritical);
}

}  // namespace

int decide_drain(const Config& config, Report report, bool reached_peers, Instant deadline) {
  // Anyone else would be refused, and must not take that for a collector that is away.
  if (geteuid() != 0 && proof_of_key(config).empty()) {
    throw Error("--drain needs root, or the cluster key");
  }
  report.settle(config.severity);
  if (report.is_critical()) {
    return judge_critical(config, report, deadline);
  }
  for (const Finding& finding : report.findings) {
    if (finding.silenced == Severity::kCritical) {
      return keep(finding, "silenced");
    }
    if (finding.code == "check_incomplete") {
      return say("keep " + reason_of(finding));
    }
  }
  if (!reached_peers) {
    return say(
        fmt::format("keep check_incomplete: No fault was found, but no probe reached a peer. {}",
                    fmt::join(report.notes, " ")));
  }
  try {
    if (const protocol::Done done = ask(config, "", deadline); !done.lines.empty()) {
      return say("keep check_incomplete: " + done.lines.front());
    }
  } catch (const Error&) {
    // The collector hears of it at the next check.
  }
  return say("fit");
}

}  // namespace ibmedic::cli
