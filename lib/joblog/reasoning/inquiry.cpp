#include "lib/joblog/reasoning/inquiry.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"

namespace ibmedic::joblog {
namespace {

std::uint64_t lines_of(const Events& events) {
  std::uint64_t lines = 0;
  for (const Event* event : events) {
    lines += event->count;
  }
  return lines;
}

const char* effect_name(const Event& event) {
  if (event.kind == Kind::kCompletion) {
    return event.number == kFlushed ? "flushed requests" : "failed transfers";
  }
  switch (event.kind) {
    case Kind::kPeerSilent:
    case Kind::kCollectiveTimeout:
      return "time-outs";
    case Kind::kPeerClosed:
    case Kind::kRemoteError:
    case Kind::kSocketFailed:
    case Kind::kConnectFailed:
      return "lost connections";
    case Kind::kTransportsDiffer:
      return "ranks that chose different transports";
    case Kind::kCallFailed:
    case Kind::kSetUpFailed:
    case Kind::kQueueError:
    case Kind::kAdapterError:
      return "failed calls";
    case Kind::kOutOfMemory:
      return "failed allocations";
    default:
      return "ended processes";
  }
}

}  // namespace

Inquiry::Inquiry(std::vector<Event> events, std::vector<std::string> files)
    : events_(std::move(events)), closed_(events_.size()), files_(std::move(files)) {}

Events Inquiry::all(const Filter& wanted) const {
  Events found;
  for (const Event& event : events_) {
    if (wanted(event)) {
      found.push_back(&event);
    }
  }
  return found;
}

Events Inquiry::open(const Filter& wanted) const {
  return all(
      [&](const Event& event) { return !closed_[&event - events_.data()] && wanted(event); });
}

void Inquiry::dismiss(const Events& events) {
  for (const Event* event : events) {
    closed_[event - events_.data()] = true;
  }
}

Verdict& Inquiry::conclude(const Events& events, Finding finding, Verdict::Reach reach) {
  dismiss(events);
  return verdicts_.emplace_back(Verdict{std::move(finding), events, reach, hosts_of(events)});
}

void Inquiry::attribute(const Events& after_effects, Verdict& cause) {
  dismiss(after_effects);
  cause.after_effects.insert(cause.after_effects.end(), after_effects.begin(), after_effects.end());
}

std::vector<Verdict*> Inquiry::causes() {
  std::vector<Verdict*> found;
  for (Verdict& verdict : verdicts_) {
    if (verdict.reach != Verdict::Reach::kNothing) {
      found.push_back(&verdict);
    }
  }
  std::ranges::sort(found, {}, [](const Verdict* verdict) { return verdict->events.front(); });
  return found;
}

std::string Inquiry::cite(const Event& event) const {
  return fmt::format("{}:{}: {}", files_[event.first.file], event.first.line, event.quote);
}

std::vector<Finding> Inquiry::findings() const {
  std::vector<Finding> findings;
  for (const Verdict& verdict : verdicts_) {
    Finding& finding = findings.emplace_back(verdict.finding);
    std::vector<std::string> evidence = {cite(*verdict.events.front())};
    if (const std::uint64_t more = lines_of(verdict.events) - 1; more > 0) {
      evidence.push_back(count_of(more, "more line") + " like it");
    }
    finding.evidence.insert(finding.evidence.begin(), evidence.begin(), evidence.end());

    Events effects = verdict.after_effects;
    std::ranges::sort(effects);
    while (!effects.empty()) {
      const Event& first = *effects.front();
      const std::string_view name = effect_name(first);
      const auto alike = [&](const Event& event) { return name == effect_name(event); };
      const Events group = only(effects, alike);
      finding.evidence.push_back(fmt::format("After-effect: {}{} ({}, from {}:{})", name,
                                             on_whom(group), count_of(lines_of(group), "line"),
                                             files_[first.first.file], first.first.line));
      effects = only(effects, std::not_fn(alike));
    }
  }
  return findings;
}

Filter of_kind(std::vector<Kind> kinds) {
  return [kinds = std::move(kinds)](const Event& event) {
    return std::ranges::find(kinds, event.kind) != kinds.end();
  };
}

Events only(const Events& events, const Filter& wanted) {
  Events found = events;
  std::erase_if(found, [&](const Event* event) { return !wanted(*event); });
  return found;
}

bool is_fault(const Event& event) {
  return event.kind >= Kind::kCompletion && event.kind < Kind::kNoInlineData &&
         event.kind != Kind::kPortUp && event.kind != Kind::kAdapterRecovered;
}

bool is_failed_transfer(const Event& event) {
  return event.kind == Kind::kCompletion || event.kind == Kind::kPeerSilent;
}

bool is_unanswered(const Event& event) {
  return event.kind == Kind::kPeerSilent ||
         (event.kind == Kind::kCompletion &&
          (event.number == kRetryExceeded || event.number == kRnrRetryExceeded));
}

Names hosts_of(const Events& events) {
  Names hosts;
  for (const Event* event : events) {
    hosts.insert(event->local.host);
  }
  hosts.erase("");
  return hosts;
}

std::string on_whom(const Events& events) {
  if (const Names hosts = hosts_of(events); !hosts.empty()) {
    return " on " + name_hosts({hosts.begin(), hosts.end()});
  }
  Names ranks;
  for (const Event* event : events) {
    ranks.insert(event->local.rank);
  }
  ranks.erase("");
  if (ranks.empty()) {
    return "";
  }
  return " on " + (ranks.size() == 1 ? *ranks.begin() : count_of(ranks.size(), "rank"));
}

std::string detail_of(const Events& events) {
  const Events detailed = only(events, [](const Event& event) { return !event.detail.empty(); });
  return detailed.empty() ? "" : detailed.front()->detail;
}

Subject subject_of(const std::vector<const Endpoint*>& ends) {
  Subject subject{.kind = Subject::Kind::kHost, .host = ends.front()->name()};
  Names devices;
  std::set<int> ports;
  for (const Endpoint* end : ends) {
    devices.insert(end->device);
    ports.insert(end->port);
  }
  devices.erase("");
  ports.erase(0);
  if (devices.size() == 1) {
    subject.device = *devices.begin();
    subject.port = ports.size() == 1 ? *ports.begin() : 0;
  }
  return subject.host.empty() && subject.device.empty() ? job_subject() : subject;
}

Subject job_subject() { return {.kind = Subject::Kind::kJob}; }

Finding at_printers(const Events& events, Finding finding) {
  constexpr std::size_t kMaxAlternatives = 8;
  const Names hosts = hosts_of(events);
  finding.subject = job_subject();
  if (hosts.size() == 1) {
    std::vector<const Endpoint*> ends;
    for (const Event* event : events) {
      if (!event->local.host.empty()) {
        ends.push_back(&event->local);
      }
    }
    finding.subject = subject_of(ends);
    if (finding.severity == Severity::kCritical) {
      finding.alternatives = {job_subject()};
    }
  } else if (finding.severity == Severity::kCritical && hosts.size() <= kMaxAlternatives) {
    for (const std::string& host : hosts) {
      finding.alternatives.push_back({.kind = Subject::Kind::kHost, .host = host});
    }
  }
  return finding;
}

std::string probe_command(const std::string& from, const std::string& to) {
  if (to.empty()) {
    return from.empty() ? "`ibmedic probe HOST` between the job's hosts"
                        : fmt::format("`ibmedic probe {}` on another of the job's hosts", from);
  }
  return fmt::format("`ibmedic probe {}` on {}", to,
                     from.empty() || from == to ? "another host" : from);
}

std::string probe_command(const std::string& from, const Endpoint& to) {
  if (!to.host.empty() || to.name().empty()) {
    return probe_command(from, to.host);
  }
  return fmt::format("{}, where HOST has {}", probe_command(from, "HOST"), to.name());
}

}  // namespace ibmedic::joblog
