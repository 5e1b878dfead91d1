// Agents that do not report.

#include <fmt/format.h>

#include <algorithm>

#include "lib/diagnosis/audit/audit.hpp"
#include "lib/diagnosis/detection.hpp"
#include "lib/report/catalogue.hpp"

namespace ibmedic::diagnosis {
namespace {

// For each stalled host, what each of its watchers saw.
std::map<std::string, std::map<std::string, std::string>> find_stalls(const Inputs& inputs) {
  std::map<std::string, std::map<std::string, std::string>> stalls;
  for (const auto& [key, attempts] : inputs.evidence.failures()) {
    const Outcome& outcome = attempts.last;
    if (outcome.result == Result::kReceiverNotReady && inputs.now - outcome.ended < 5s) {
      const MemberRef* from = inputs.membership.find(outcome.from);
      const MemberRef* to = inputs.membership.find(outcome.to);
      if (from != nullptr && to != nullptr) {
        stalls[inputs.membership.end(*to).host][inputs.membership.end(*from).host] = outcome.detail;
      }
    }
  }
  return stalls;
}

Symptom silence_of(const std::string& host, SilenceFigures figures) {
  return {.kind = Kind::kSilent,
          .source = Source::kPresence,
          .severity = Severity::kWarning,
          .subject = audit::whole_host(host),
          .figures = std::move(figures)};
}

Symptom judge_silence(const Inputs& inputs, const std::string& host, const HostRecord& record,
                      bool was_unreachable) {
  // Answered pings are listed up to 12 s late, and lost ones at once.
  constexpr Duration kReportLag = 13s;
  Instant answered = record.heard;
  Instant unanswered;
  for (const auto& [key, id] : record.ports) {
    answered = std::max(answered, inputs.evidence.port(id).answered);
    unanswered = std::max(unanswered, inputs.evidence.port(id).unanswered);
  }
  const SilenceFigures figures{
      .span = inputs.now - record.heard,
      .answers_pings = answered > record.heard + kLossDeadline && answered > unanswered,
      .host_is_up = record.knock_answered > std::max(record.knock_unanswered, record.heard)};
  Symptom symptom = silence_of(host, figures);
  symptom.began = record.heard;
  symptom.tentative = *figures.span < 10s;
  const bool knocked_in_vain =
      record.knock_unanswered > std::max(record.knock_answered, record.heard);
  if ((unanswered - answered > kReportLag && knocked_in_vain) ||
      (was_unreachable && !figures.answers_pings && !figures.host_is_up)) {
    symptom.kind = Kind::kUnreachable;
    symptom.severity = Severity::kCritical;
  }
  return symptom;
}

Symptom duplicate(const std::string& host, const HostRecord& record) {
  const auto place = [](const std::string& address) {
    return address.empty() ? "localhost" : address;
  };
  return reported({.code = "duplicate_host",
                   .severity = Severity::kWarning,
                   .subject = audit::whole_host(host),
                   .summary = fmt::format("The agents at {} and {} both call themselves {}.",
                                          place(record.address), place(record.rival_address), host),
                   .action = "Give each host a name of its own; the second is not being judged."},
                  Source::kPresence);
}

// Where no sweep tells of its ports, a host that is up will do.
bool has_port_up(const Inputs& inputs, const std::string& host, const HostRecord& record) {
  const fabric::Topology& topology = inputs.membership.model().topology();
  return std::ranges::any_of(record.status->ports, [&](const PortStatus& port) {
    if (!port.in_use || !port.info.infiniband || inputs.fabric.swept.empty()) {
      return port.in_use &&
             record.knock_answered > std::max(record.knock_unanswered, record.heard + 5min);
    }
    const auto place = inputs.membership.place_of(host_subject(end_of(host, port.info)));
    return place && !topology.port(*place).inactive &&
           inputs.fabric.swept.contains(topology.fabric_of(place->node));
  });
}

Symptom stopped(const std::string& host) {
  return reported({.code = "agent_stopped",
                   .severity = Severity::kWarning,
                   .subject = audit::whole_host(host),
                   .summary = "The agent was stopped over an hour ago, and its host is up.",
                   .action = std::string(find_code("agent_stopped")->remedy)},
                  Source::kPresence);
}

}  // namespace

void detect_presence(const Inputs& inputs, Detection& detection) {
  const std::set<std::string>& expected = inputs.settings.expected_hosts;
  const Evidence::Hosts& hosts = inputs.evidence.hosts();
  const auto stalls = find_stalls(inputs);
  std::set<std::string> unreachable;
  for (const Symptom& old : detection.before()) {
    if (old.kind == Kind::kUnreachable) {
      unreachable.insert(old.subject.host);
    }
  }
  for (const auto& [host, record] : hosts) {
    if (record.rival_heard - record.rival_since > 10s && inputs.now - record.rival_heard < 5s) {
      detection.add(duplicate(host, record));
    }
    const Duration span = inputs.now - record.heard;
    if (span <= kLossDeadline || (record.instance == 0 && !inputs.has_settled()) ||
        (!expected.empty() && !expected.contains(host))) {
      continue;
    }
    if (record.departed) {
      if (span > 1h && has_port_up(inputs, host, record)) {
        detection.add(stopped(host));
      }
    } else if (const auto stall = stalls.find(host); stall != stalls.end()) {
      Symptom symptom = silence_of(host, {.span = span, .watchers = stall->second});
      symptom.kind = Kind::kStalled;
      symptom.began = record.heard;
      detection.add(std::move(symptom));
    } else if (span > 5s) {
      detection.add(judge_silence(inputs, host, record, unreachable.contains(host)));
    }
  }
  for (const std::string& host : expected) {
    if (inputs.has_settled() && !hosts.contains(host)) {
      Symptom symptom = silence_of(host, {});
      // Apart from those that have stopped, which were all heard since the start.
      symptom.began = inputs.started - 1min;
      detection.add(std::move(symptom));
    }
  }
  detection.keep_unless(Source::kPresence, [&](const Symptom& old) {
    const auto host = hosts.find(old.subject.host);
    return inputs.has_settled() || (host != hosts.end() && host->second.instance != 0);
  });
}

}  // namespace ibmedic::diagnosis
