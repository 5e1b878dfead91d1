#include "daemon/cli/history.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "daemon/cli/client.hpp"
#include "daemon/cli/commands.hpp"
#include "daemon/cli/exports.hpp"
#include "daemon/cli/output.hpp"
#include "lib/base/moment.hpp"
#include "lib/base/text.hpp"
#include "lib/report/json.hpp"

namespace ibmedic::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t kMostOffenders = 10;

std::string text(const Json& json, const char* key) { return json.at(key).get<std::string>(); }
UnixTime number(const Json& json, const char* key) { return json.at(key).get<UnixTime>(); }

std::string span(UnixTime seconds) {
  return seconds < 1 ? "under 1 s" : format_duration(seconds * 1s);
}

std::string render_offenders(const Json& offenders) {
  std::string lines;
  for (std::size_t rank = 0; rank < std::min(offenders.size(), kMostOffenders); ++rank) {
    const Json& one = offenders[rank];
    if (number(one, "times") > 1) {
      // An offender has its subject where a finding has.
      lines += wrap(fmt::format("{}: {} in all ({})", describe(one.get<Finding>().subject),
                                span(number(one, "seconds")),
                                fmt::join(one.at("codes").get<std::vector<std::string>>(), ", ")),
                    fmt::format("{:>4} times  ", number(one, "times")));
    }
  }
  return lines.empty() ? "" : "\nRepeat offenders\n" + lines;
}

// A change of the fabric has no course of its own.
std::string count_events(const Json& events) {
  const auto changes = static_cast<std::size_t>(
      std::ranges::count_if(events, [](const Json& event) { return event.at("changes").empty(); }));
  return (events.size() == changes ? "No finding" : count_of(events.size() - changes, "finding")) +
         (changes == 0 ? "" : " and " + count_of(changes, "change"));
}

std::string render_history(const Json& history, const HistoryOptions& options) {
  const Json& events = history.at("events");
  std::string part = options.part.text();
  if (history.contains("subject")) {
    const auto subject = history.at("subject").get<Subject>();
    part = subject.kind == Subject::Kind::kSwitch ? subject.name : describe(subject);
  }
  std::string lines =
      wrap(fmt::format("{}{} since {}{}.", count_events(events), part.empty() ? "" : " on " + part,
                       format_time(number(history, "since")),
                       history.at("more").get<bool>() ? ", which are the newest of more" : ""));
  lines += render_offenders(history.at("offenders"));
  for (const Json& event : events) {
    lines += render_event(event, number(history, "time"), options.verbose);
  }
  return lines;
}

// Each finding at its worst, with its end.
Report report_of(const Json& history) {
  Report report;
  for (const Json& event : history.at("events")) {
    Json json = event.at("finding");
    json["severity"] = event.at("worst");
    Finding& finding = report.findings.emplace_back(json.get<Finding>());
    if (event.contains("ended")) {
      finding.ended = number(event, "ended");
    }
  }
  if (history.at("more").get<bool>()) {
    report.notes.push_back(
        fmt::format("Only the newest {} are here.", count_of(report.findings.size(), "finding")));
  }
  return report;
}

}  // namespace

std::string render_event(const Json& event, UnixTime now, bool verbose) {
  const auto finding = event.at("finding").get<Finding>();
  const UnixTime began = number(event, "began");
  const std::string length = span(event.value("ended", now) - began);
  std::string lines = fmt::format("\n{}  {} {}{}\n", format_time(began),
                                  finding.silenced ? "silenced" : printable(text(event, "worst")),
                                  printable(finding.code),
                                  event.at("changes").empty() ? ""
                                  : event.contains("ended")   ? ", lasted " + length
                                                              : ", " + length + " so far");
  lines += wrap(describe(finding.subject), "  ") + wrap(finding.summary, "  ");
  if (finding.jobs && !finding.jobs->empty()) {
    lines += wrap(describe(*finding.jobs), "  Jobs: ");
  }
  if (verbose) {
    for (const std::string& evidence : finding.evidence) {
      lines += wrap(evidence, "  - ");
    }
    for (const Json& change : event.at("changes")) {
      lines += wrap(fmt::format("{}, {}: {}", text(change, "severity"), text(change, "state"),
                                text(change, "summary")),
                    fmt::format("  {}  ", format_time(number(change, "time"))));
    }
  }
  return lines;
}

int run_history(const Context& context, const HistoryOptions& options) {
  const protocol::DocumentRequest request{.name = options.part.text(),
                                          .seconds = seconds_since(options.since)};
  const Json history = Json::parse(fetch_document(context.config, request));
  if (!history.at("known").get<bool>()) {
    throw Error("the collector knows no host, switch or cable called " + printable(request.name));
  }
  if (!options.format.empty()) {
    print(render_repairs(options.format, report_of(history)));
    return kExitOk;
  }
  print(context.json ? history.dump(2) + '\n' : render_history(history, options));
  return kExitOk;
}

}  // namespace ibmedic::cli
