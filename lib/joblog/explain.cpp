#include "lib/joblog/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "lib/base/text.hpp"
#include "lib/joblog/reasoning/inquiry.hpp"

namespace ibmedic::joblog {
namespace {

// PyTorch repeats NCCL's last warning without the prefix, and that is no second sender.
void place_repeats(std::vector<Event>& events) {
  const auto message = [](const Event& event) {
    return std::tie(event.number, event.peer.address, event.local.device, event.local.gid);
  };
  std::map<decltype(message(events.front())), const Event*> originals;
  for (const Event& event : events) {
    if (event.kind == Kind::kCompletion && !event.peer.address.empty() &&
        !event.local.host.empty()) {
      originals.emplace(message(event), &event);
    }
  }
  for (Event& event : events) {
    const auto original = originals.find(message(event));
    if (event.kind == Kind::kCompletion && event.local.host.empty() &&
        original != originals.end()) {
      event.local.host = original->second->local.host;
      event.local.rank = original->second->local.rank;
    }
  }
}

std::vector<Event> resolved_events(const Log& log, const Identities& known) {
  std::vector<Event> events = log.events();
  for (Event& event : events) {
    for (Endpoint* end : {&event.local, &event.peer}) {
      known.resolve(*end);
      log.identities().resolve(*end);
    }
  }
  place_repeats(events);

  // Files are put in order only if each has a fault with a time.
  std::vector<std::optional<double>> starts(log.files().size());
  for (const Event& event : events) {
    if (auto& start = starts[event.first.file]; event.time && is_fault(event)) {
      start = std::min(start.value_or(*event.time), *event.time);
    }
  }
  const bool timed = std::ranges::all_of(
      events, [&](const Event& event) { return !is_fault(event) || starts[event.first.file]; });
  std::ranges::sort(events, {}, [&](const Event& event) {
    return std::tuple(timed ? starts[event.first.file].value_or(0) : 0, event.first, event.kind);
  });
  return events;
}

void list_involved(const Events& faults, Explanation& explanation) {
  std::set<std::string> hosts;
  std::set<std::pair<std::string, std::string>> pairs;
  for (const Event* event : faults) {
    hosts.insert({event->local.host, event->peer.host});
    if (is_failed_transfer(*event) && !event->local.device.empty()) {
      explanation.adapters[event->local.host].insert(event->local.device);
    }
    if (is_failed_transfer(*event) && !event->peer.device.empty()) {
      explanation.adapters[event->peer.host].insert(event->peer.device);
    }
    if (is_failed_transfer(*event) && !event->local.host.empty() && !event->peer.host.empty()) {
      pairs.emplace(event->local.host, event->peer.host);
    }
  }
  hosts.erase("");
  explanation.hosts = {hosts.begin(), hosts.end()};
  explanation.pairs = {pairs.begin(), pairs.end()};
}

// With no other fault, they are why the log cannot be called clean.
void quote_unread(const Inquiry& inquiry, Report& report) {
  constexpr std::size_t kMostQuotes = 5;
  Events unread = inquiry.all(of_kind({Kind::kUnread}));
  if (unread.empty() || (report.status() != "ok" && report.status() != "unknown")) {
    return;
  }
  std::ranges::sort(unread, {},
                    [](const Event* event) { return std::pair(-event->number, event); });
  Finding finding{
      .code = "unread_error",
      .subject = job_subject(),
      .action = "Read those lines. To clear the fabric, run " + probe_command("", "") + "."};
  std::uint64_t lines = 0;
  for (const Event* event : unread) {
    lines += event->count;
    if (finding.evidence.size() < kMostQuotes) {
      finding.evidence.push_back(inquiry.cite(*event));
    }
  }
  finding.summary =
      lines == 1
          ? "1 line looks like an error, and is not one that ibmedic knows."
          : fmt::format("{} lines look like errors, and are not ones that ibmedic knows.", lines);
  report.findings.push_back(std::move(finding));
  report.has_evidence = false;
}

}  // namespace

Explanation explain(const Log& log, const Identities& known) {
  Inquiry inquiry(resolved_events(log, known), log.files());
  Explanation explanation{.time_range = log.time_range()};
  list_involved(inquiry.all(is_fault), explanation);

  // Causes first, so that the errors which follow from them are not judged on their own.
  judge_hardware(inquiry);
  judge_manager_log(inquiry);
  judge_gpu_direct(inquiry);
  judge_settings(inquiry);
  judge_fallback(inquiry);
  judge_processes(inquiry);
  judge_local_errors(inquiry);
  judge_transfers(inquiry);
  judge_remains(inquiry);

  Report& report = explanation.report;
  report.findings = inquiry.findings();
  report.has_evidence = log.recognised();
  const std::string read =
      fmt::format("{} of {}", count_of(log.lines(), "line"),
                  log.files().size() == 1 ? log.files()[0] : count_of(log.files().size(), "file"));
  report.scope = read;
  quote_unread(inquiry, report);
  if (log.recognised() && !report.has_evidence) {
    report.scope = "an error that cannot be read in " + read;
  } else if (!log.recognised()) {
    report.scope = "no message of a known RDMA library in " + read;
    report.notes.emplace_back(
        "The log cannot tell. Give it the job's standard error too, or run the job again with "
        "NCCL_DEBUG=INFO, UCX_LOG_LEVEL=diag or FI_LOG_LEVEL=warn.");
  } else if (report.status() == "ok") {
    report.scope = "no fabric error in " + read;
    report.notes.emplace_back(
        "A slow link or a silent hang leaves no line in a log; `ibmedic probe HOST` tests for "
        "those.");
  }
  if (log.overflowed()) {
    report.notes.push_back(fmt::format(
        "The log has more than {} different errors. Later ones were counted, but their hosts were "
        "not kept.",
        Log::kMaxEvents));
  }
  return explanation;
}

}  // namespace ibmedic::joblog
