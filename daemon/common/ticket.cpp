

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <span>

#include "daemon/common/repairs.hpp"
#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"

namespace ibmedic {
namespace {

std::string line(std::string_view name, std::string_view text) {
  return text.empty() ? "" : wrap(text, fmt::format("   {:<10}", name));
}

std::string describe_end(const LinkEnd& end) {
  const PortLabels labels = end.labels ? *end.labels : PortLabels();
  std::vector<std::string> facts = {describe(end),
                                    labels.label.empty() ? "" : "label " + labels.label,
                                    labels.place, end.serial.empty() ? "" : "serial " + end.serial,
                                    end.guid == 0 ? "" : "GUID " + format_guid(end.guid)};
  std::erase(facts, "");
  return fmt::format("{}", fmt::join(facts, ", "));
}

std::string describe_event(const Finding& finding) {
  std::string when = finding.since ? format_time(*finding.since) : "";
  if (finding.since) {
    when = finding.ended ? fmt::format("From {} to {}, ", when, format_time(*finding.ended))
                         : fmt::format("Since {}, ", when);
  }
  return fmt::format("{}{}: {}", when, finding.code, finding.summary);
}

std::string heading_of(const Repair& repair) {
  std::string name =
      repair.part.kind == Subject::Kind::kSwitch ? "Switch " + repair.part.name : "Cable";
  const auto labelled = std::ranges::find_if(repair.part.ends, [](const LinkEnd& end) {
    return end.labels && !end.labels->cable_label.empty();
  });
  name += labelled == repair.part.ends.end() ? "" : " " + labelled->labels->cable_label;
  return fmt::format("{} ({}{}{})", name, to_string(severity_of(*repair.worst)),
                     repair.certain ? "" : ", one of several suspects",
                     repair.ended() ? ", has ended" : "");
}

std::string render_repair(const Repair& repair, std::size_t number) {
  constexpr std::size_t kMostEvents = 10;
  const Finding& worst = *repair.worst;
  std::string text = '\n' + wrap(heading_of(repair), fmt::format("{}. ", number));
  if (const std::vector<LinkEnd>& ends = repair.part.ends; !ends.empty()) {
    text += line("One end", describe_end(ends[0]));
    text += line("Other end", ends.size() == 2 ? describe_end(ends[1]) : "not known");
  } else if (repair.part.guid != 0) {
    text += line("GUID", format_guid(repair.part.guid));
  }
  text += line("Fabric", worst.fabric);
  std::vector<const Finding*> events = repair.findings;
  std::ranges::sort(events, {}, [](const Finding* one) { return std::tie(one->since, one->code); });
  const std::size_t skipped = events.size() - std::min(events.size(), kMostEvents);
  text += line("Earlier", skipped == 0 ? "" : count_of(skipped, "more finding"));
  for (const Finding* event : std::span(events).subspan(skipped)) {
    text += line("Happened", describe_event(*event));
  }
  for (const std::string& fact : worst.evidence) {
    text += line("Evidence", fact);
  }
  text += line("Cut off", name_hosts(worst.cut_off_hosts));
  text += line("Jobs", repair.jobs().empty() ? "" : describe(repair.jobs()));
  return text + line("Do", worst.action);
}

}  // namespace

std::string render_ticket(const Report& report) {
  const std::vector<Repair> repairs = repairs_in(report);
  std::set<const Finding*> listed;
  std::string text;
  for (std::size_t index = 0; index < repairs.size(); ++index) {
    text += render_repair(repairs[index], index + 1);
    listed.insert(repairs[index].findings.begin(), repairs[index].findings.end());
  }
  std::size_t count = repairs.size();
  for (const Finding& finding : report.findings) {
    if (severity_of(finding) != Severity::kInfo && !listed.contains(&finding)) {
      text += '\n' + wrap(fmt::format("Not a cable: {} ({})", describe(finding.subject),
                                      to_string(severity_of(finding))),
                          fmt::format("{}. ", ++count));
      text += line("Happened", describe_event(finding)) + line("Do", finding.action);
    }
  }
  text += report.notes.empty() ? "" : "\n";
  for (const std::string& note : report.notes) {
    text += wrap(note);
  }
  return wrap(fmt::format("RDMA fabric, {}: {}.", format_time(unix_now()),
                          count == 0 ? "no finding names a part to look at"
                                     : count_of(count, "part") + " to look at")) +
         text;
}

}  // namespace ibmedic
