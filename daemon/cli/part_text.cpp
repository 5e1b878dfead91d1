#include "daemon/cli/part_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "daemon/cli/table.hpp"
#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/detect/link/link_health.hpp"
#include "lib/report/json.hpp"
#include "lib/report/terminal.hpp"

namespace ibmedic::cli {
namespace {

using Json = nlohmann::ordered_json;
using Texts = std::vector<std::string>;

std::string text(const Json& json, const char* key) {
  const auto found = json.find(key);
  return found == json.end() ? "" : found->is_string() ? found->get<std::string>() : found->dump();
}

double number(const Json& json, const char* key) { return json.value(key, 0.0); }

const Json& member(const Json& json, const char* key) {
  static const Json kNone = Json::object();
  return json.contains(key) ? json.at(key) : kNone;
}

std::string joined(Texts texts, std::string_view between = ", ") {
  std::erase(texts, "");
  return fmt::format("{}", fmt::join(texts, between));
}

std::string named(std::string_view name, const std::string& value) {
  return value.empty() ? "" : fmt::format("{} {}", name, value);
}

std::string paragraph(const std::string& words, std::string_view lead = "") {
  return words.empty() ? "" : wrap(words, lead, kWidestOutput);
}

std::string render_notes(const Json& document) {
  std::string lines;
  for (const Json& note : document.at("notes")) {
    lines += paragraph(note.get<std::string>());
  }
  return lines.empty() ? "" : '\n' + lines;
}

// Empty where it is only known to exist.
std::string present_state_of(const Json& cable) {
  const std::string state = text(cable, "state");
  return state == "listed" || state == "traced" ? "" : state;
}

std::string state_of(const Json& cable) {
  const std::string state = text(cable, "state");
  return (state == "listed" ? "as in the file" : state) +
         (cable.contains("since") ? " since " + format_time(cable.at("since")) : "");
}

std::string rate_of(const Json& cable) {
  return cable.contains("rate") || !cable.contains("gbps")
             ? text(cable, "rate")
             : fmt::format("{:g} Gb/s", number(cable, "gbps"));
}

// It says no more than was seen.
std::string health_of(const Json& cable) {
  if (!cable.at("findings").empty()) {
    return joined(cable.at("findings").get<Texts>());
  }
  double errors = 0;
  std::size_t read = 0;
  for (const Json& end : cable.at("ends")) {
    const Json& recent = member(end, "recent");
    errors += number(recent, "damaged") + number(recent, "retrained");
    read += recent.empty() ? 0 : 1;
  }
  return errors > 0  ? count_of(static_cast<std::uint64_t>(errors), "new error")
         : read == 2 ? "no new errors"
         : cable.at("ends").size() == 1 && text(cable, "state") != "up" ? ""
                                                                        : "no finding";
}

std::string describe_speed(const Json& speed, const std::string& prefix) {
  const double gbps = number(speed, (prefix + "gbps").c_str());
  const double rtt_us = number(speed, (prefix + "rtt_us").c_str());
  return joined({gbps > 0 ? fmt::format("{:.3g} Gb/s", gbps) : "",
                 rtt_us > 0 ? format_microseconds(rtt_us) : ""});
}

// Days that were alike are one line, so that a step stands out.
Texts describe_days(const Json& speed) {
  constexpr std::size_t kMostLines = 8;
  Texts lines;
  const Json* first = nullptr;
  for (const Json& day : member(speed, "days")) {
    const auto is_apart = [&](const char* key, double factor) {
      const auto [low, high] = std::minmax({number(day, key), number(*first, key)});
      return low > 0 && high > factor * low;
    };
    if (first == nullptr || is_apart("gbps", 1.1) || is_apart("rtt_us", 1.5)) {
      first = &day;
      lines.push_back(
          fmt::format("{:.10}: {}", format_time(day.at("time")), describe_speed(day, "")));
    }
  }
  lines.erase(lines.begin(), lines.end() - std::min<std::ptrdiff_t>(std::ssize(lines), kMostLines));
  return lines;
}

std::string describe_recent(const Json& recent) {
  const auto share = [&](const char* key) {
    return recent.contains(key) ? named(key, format_percent(number(recent, key))) : "";
  };
  return recent.empty() ? ""
                        : fmt::format("{} in {}",
                                      joined({text(recent, "damaged") + " damaged",
                                              text(recent, "discarded") + " discarded",
                                              share("sending"), share("waiting")}),
                                      format_seconds(number(recent, "seconds")));
}

std::string describe_figures(const Json& figures) {
  Texts texts;
  for (const auto& [name, value] : figures.items()) {
    if (value.is_number()) {
      texts.push_back(fmt::format("{} {:.6g}", name, value.get<double>()));
    }
  }
  return joined(texts);
}

std::string describe_gauges(const Json& module) {
  Texts texts;
  for (const auto& [name, gauge] : module.items()) {
    if (gauge.is_object()) {
      texts.push_back(fmt::format("{} {:.4g}", name,
                                  fmt::join(gauge.value("values", std::vector<double>()), " ")));
    }
  }
  return joined(texts, "; ");
}

// A line for each thing that is known of either end.
std::string render_ends(const Json& ends) {
  std::vector<Texts> rows;
  for (const Json& end : ends) {
    const Json& module = member(end, "module");
    const std::vector<std::pair<const char*, std::string>> facts = {
        {"", describe(end.get<LinkEnd>())},
        {"label", text(end, "label")},
        {"place", text(end, "place")},
        {"GUID", text(end, "guid")},
        {"LID", text(end, "lid")},
        {"GID", text(end, "gid")},
        {"IP address", text(end, "ip")},
        {"firmware", text(end, "firmware")},
        {"driver", text(end, "driver")},
        {"serial", text(end, "serial")},
        {"module",
         joined({text(module, "vendor"), text(module, "part"), text(module, "medium")}, " ")},
        {"gauges", describe_gauges(module)},
        {"FEC", text(end, "fec")},
        {"bit errors", describe_figures(member(end, "bit_error_rates"))},
        {"counters", end.contains("counters") && end.at("counters").empty()
                         ? "all 0"
                         : describe_figures(member(end, "counters"))},
        {"lately", describe_recent(member(end, "recent"))},
        {"congestion", describe_figures(member(end, "congestion"))},
        {"measured", describe_speed(member(end, "speed"), "")},
        {"as a rule", describe_speed(member(end, "speed"), "usual_")},
        {"by day, from", joined(describe_days(member(end, "speed")), "; ")}};
    rows.resize(facts.size());
    for (std::size_t row = 0; row < facts.size(); ++row) {
      rows[row].resize(std::max<std::size_t>(rows[row].size(), 1), facts[row].first);
      rows[row].push_back(facts[row].second);
    }
  }
  std::erase_if(rows, [](const Texts& row) { return row[1].empty() && row.back().empty(); });
  return render_table(std::move(rows), 2);
}

std::string render_cable(const Json& cable) {
  const Json& ends = cable.at("ends");
  const auto own = ends.front().get<LinkEnd>();
  const std::string label =
      joined({text(ends.front(), "cable_label"), text(ends.back(), "cable_label")}, "\n");
  return paragraph(fmt::format(
             "{} {}", describe(own),
             ends.size() == 1
                 ? "has no cable whose far end is known"
                 : fmt::format("{} cabled to {}", text(cable, "state") == "removed" ? "was" : "is",
                               describe(ends.back().get<LinkEnd>())))) +
         paragraph(joined({named("State:", state_of(cable)), rate_of(cable),
                           named("cable", std::string(split(label, '\n').front())),
                           named("fabric", text(cable, "fabric")), health_of(cable)})) +
         '\n' + render_ends(ends);
}

std::string render_device(const Json& part, const Subject& subject) {
  const std::string agent = text(part, "agent");
  std::string lines = paragraph(joined(
      {subject.kind == Subject::Kind::kSwitch ? describe(subject) : "host " + subject.host,
       subject.guid == 0 ? "" : "GUID " + format_guid(subject.guid),
       named("LID", text(part, "lid")), named("firmware", text(part, "firmware")),
       text(part, "present") == "false" ? "gone from the fabric" : "",
       named("agent", agent == "departed" ? "stopped" : agent), named("at", text(part, "address")),
       text(part, "drained") == "true" ? "drained" : ""}));
  if (text(part, "description") != subject.name) {
    lines += paragraph(text(part, "description"), "Description: ");
  }
  lines += paragraph(fold_hostlist(part.value("hosts", Texts())), "Hosts: ");
  std::vector<Texts> rows = {
      {"PORT", "LABEL", "STATE", "RATE", "LID", "IP ADDRESS", "CABLED TO", "MEASURED", "HEALTH"}};
  for (const Json& cable : part.at("cables")) {
    const Json& own = cable.at("ends").front();
    const Json& speed = member(own, "speed");
    rows.push_back(
        {joined({text(own, "device"), text(own, "port")}, ":"), text(own, "label"),
         present_state_of(cable), rate_of(cable),
         subject.kind == Subject::Kind::kSwitch ? "" : text(own, "lid"),
         joined({text(own, "ip"), text(own, "address")}),
         cable.at("ends").size() == 2 ? describe(cable.at("ends").back().get<LinkEnd>()) : "",
         joined({describe_speed(speed, ""),
                 speed.contains("usual_gbps")
                     ? fmt::format("as a rule {:.3g}", number(speed, "usual_gbps"))
                     : ""}),
         health_of(cable)});
  }
  return lines + '\n' +
         (rows.size() == 1 ? "No port of it is known.\n" : render_table(std::move(rows), 2));
}

std::string render_hops(const Json& direction) {
  std::vector<Texts> rows = {{}};
  for (const Json& hop : direction.at("hops")) {
    const Json& ends = hop.at("ends");
    rows.push_back({describe(ends.front().get<LinkEnd>()), ends.size() == 2 ? "->" : "",
                    ends.size() == 2 ? describe(ends.back().get<LinkEnd>()) : "",
                    present_state_of(hop), rate_of(hop), health_of(hop)});
  }
  return render_table(std::move(rows), 2) + paragraph(text(direction, "note"), "  ");
}

}  // namespace

std::string render_parts(const Json& document) {
  Texts blocks;
  for (const Json& part : document.at("parts")) {
    const auto subject = part.at("subject").get<Subject>();
    std::string& lines = blocks.emplace_back(subject.kind == Subject::Kind::kLink
                                                 ? render_cable(part.at("cables").front())
                                                 : render_device(part, subject));
    for (const Json& finding : part.at("findings")) {
      lines += '\n' + render_finding(finding.get<Finding>(), false);
    }
    if (part.contains("jobs")) {
      lines += '\n' + paragraph(describe(part.at("jobs").get<std::vector<Job>>()), "Jobs on it: ");
    }
  }
  return joined(blocks, "\n") + render_notes(document);
}

std::string render_path(const Json& document) {
  Texts blocks;
  for (const Json& rail : document.at("rails")) {
    blocks.push_back(paragraph(fmt::format("{} to {}", describe(rail.at("from").get<LinkEnd>()),
                                           describe(rail.at("to").get<LinkEnd>()))) +
                     render_hops(rail.at("there")) + "and back\n" + render_hops(rail.at("back")));
  }
  return joined(blocks, "\n") + render_notes(document);
}

std::string render_top(const Json& document) {
  const std::string by = text(document, "by");
  std::vector<Texts> rows = {{"", "PART", "WHY"}};
  for (const Json& row : document.at("rows")) {
    rows.push_back({std::to_string(rows.size()), describe(row.at("subject").get<Subject>()),
                    text(row, "summary")});
  }
  const bool is_now = by == "traffic" || by == "bandwidth";
  return fmt::format("{} by {} {}.\n", rows.size() == 1 ? "Nothing ranks" : "The worst", by,
                     is_now ? "now" : "since " + format_time(document.at("since"))) +
         (rows.size() == 1 ? "" : '\n' + render_table(std::move(rows))) + render_notes(document);
}

}  // namespace ibmedic::cli
