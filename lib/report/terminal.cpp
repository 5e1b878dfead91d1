#include "lib/report/terminal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"

namespace ibmedic {
namespace {

constexpr std::size_t kWidth = 80;

// Colours the first `length` characters, after wrapping, since escapes take no columns.
std::string paint(std::string text, std::size_t length, const std::string& status, bool colour) {
  static const std::map<std::string, std::string> kColours = {{"critical", "\033[1;31m"},
                                                              {"warning", "\033[1;33m"},
                                                              {"unknown", "\033[1;35m"},
                                                              {"info", "\033[36m"},
                                                              {"ok", "\033[1;32m"}};
  return colour ? text.insert(length, "\033[0m").insert(0, kColours.at(status)) : text;
}

std::string verdict(const Report& report) {
  std::vector<std::string> parts;
  if (const auto bad = report.bad_hosts(); !bad.empty()) {
    parts.push_back(fmt::format("bad host{} {}", bad.size() == 1 ? "" : "s", name_hosts(bad)));
  }
  if (const auto affected = report.affected_hosts(); !affected.empty()) {
    parts.push_back(name_hosts(affected) + " cut off");
  }
  std::vector<const Finding*> others;
  for (const Finding& finding : report.findings) {
    // Congestion is no fault, but it is the answer for one who asks why jobs are slow.
    const bool is_news = finding.severity != Severity::kInfo ||
                         (finding.code == "congestion" && report.status() == "ok");
    if (is_news && convicted_host(finding).empty()) {
      others.push_back(&finding);
    }
  }
  if (!others.empty()) {
    parts.push_back(fmt::format("{} on {}", others[0]->code, describe(others[0]->subject)));
  }
  if (others.size() > 1) {
    parts.push_back(count_of(others.size() - 1, "more finding"));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::string render_probes(const std::vector<ProbeLine>& probes) {
  std::string text;
  std::string heading;
  for (const ProbeLine& line : probes) {
    const std::string path = line.to.empty() ? line.from : line.from + " to " + line.to;
    if (path != heading) {
      heading = path;
      text += '\n' + wrap(heading);
    }
    const bool plain = line.result == "ok" || line.result == "skipped";
    text += wrap(line.detail, fmt::format("  {:<14.14} {:<7} ", printable(line.probe),
                                          plain ? line.result : "FAILED"));
  }
  return text;
}

}  // namespace

std::string render_finding(const Finding& finding, bool colour) {
  const std::string severity = to_string(finding.severity);
  const std::string title = fmt::format("{}: {}{}", finding.code, describe(finding.subject),
                                        finding.silenced    ? " (silenced)"
                                        : finding.clearing  ? " (clearing)"
                                        : finding.unchecked ? " (not being checked)"
                                                            : "");
  std::string text = paint(wrap(title, severity + " "), severity.size(), severity, colour);
  for (const Subject& alternative : finding.alternatives) {
    text += wrap(describe(alternative), "  or ");
  }
  text += wrap(finding.summary, "  ");
  for (const std::string& line : finding.evidence) {
    text += wrap(line, "    - ");
  }
  if (!finding.fabric.empty()) {
    text += wrap(finding.fabric, "  Fabric: ");
  }
  if (finding.since) {
    text += wrap(format_time(*finding.since), "  Since: ");
  }
  if (!finding.cut_off_hosts.empty()) {
    text += wrap(name_hosts(finding.cut_off_hosts), "  Cut off: ");
  }
  if (finding.jobs) {
    text += wrap(describe(*finding.jobs), "  Jobs: ");
  } else if (!finding.crossing_hosts.empty()) {
    text += wrap(name_hosts(finding.crossing_hosts), "  Crossed by: ");
  }
  return finding.action.empty() ? text : text + wrap(finding.action, "  Do: ");
}

std::string render_text(const Report& report, bool colour) {
  const std::string status = report.status();
  std::string label = !report.passed ? status : *report.passed ? "pass" : "fail";
  std::ranges::transform(label, label.begin(), [](unsigned char c) { return std::toupper(c); });
  const auto headline = [&](const std::string& text) {
    return paint(wrap(text, label + ": ", kWidth), label.size(), status, colour);
  };

  if (report.findings.size() == 1 && report.scope.empty() && report.notes.empty()) {
    // There was nothing to look at, as on a machine with no device.
    return headline(report.findings[0].summary);
  }
  const std::string faults = verdict(report);
  std::string text = headline(faults.empty() ? report.scope : faults);
  if (!faults.empty() && !report.scope.empty()) {
    text += wrap(report.scope, std::string(label.size() + 2, ' '));
  }
  if (const auto& cabling = report.cabling) {
    text += wrap(fmt::format("cables: {} as planned, {} miswired, {} missing, {} unplanned",
                             cabling->matched, cabling->miswired.size(), cabling->missing.size(),
                             cabling->unplanned.size()),
                 std::string(label.size() + 2, ' '));
  }
  for (const Finding& finding : report.findings) {
    text += '\n' + render_finding(finding, colour);
  }
  text += render_probes(report.probes);
  if (!report.notes.empty()) {
    text += '\n';
  }
  for (const std::string& note : report.notes) {
    text += wrap(note);
  }
  return text;
}

}  // namespace ibmedic
