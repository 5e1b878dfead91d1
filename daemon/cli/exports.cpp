#include "daemon/cli/exports.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>
#include <system_error>

#include "daemon/cli/output.hpp"
#include "daemon/web/page.hpp"
#include "lib/base/error.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/paths/part.hpp"

namespace ibmedic::cli {
namespace {

struct Cable {
  Subject link;
  const Finding* finding = nullptr;  // the worst
  std::set<std::string> codes;
  bool certain = false;
  std::map<std::string, double> rates;
};

// A silence is often for the very repair, so it takes no cable off the list.
Severity severity_of(const Finding& finding) { return finding.silenced.value_or(finding.severity); }

// Of a host's port that is down or slow, only that end may be known.
std::optional<Subject> cable_in(const Finding& finding, const Subject& subject) {
  static const std::set<std::string_view> kOfPort = {
      "bit_errors",  "optics_failing", "link_degraded", "link_down",
      "link_errors", "link_flapping",  "port_down"};
  static const std::set<std::string_view> kOfPath = {
      "cable_between_leaves", "cable_missing", "cable_miswired",  "rail_missing",
      "rail_swapped",         "low_bandwidth", "transfer_stalls", "data_corrupt",
      "packet_loss",          "retry_exceeded"};
  const bool of_port = kOfPort.contains(finding.code);
  if (subject.kind == Subject::Kind::kLink && (of_port || kOfPath.contains(finding.code))) {
    return subject;
  }
  if (subject.kind == Subject::Kind::kHost && of_port && subject.port != 0) {
    return Subject{
        .kind = Subject::Kind::kLink,
        .ends = {{subject.host, 0, subject.port, subject.host, subject.device, subject.serial}}};
  }
  return std::nullopt;
}

std::vector<Cable> cables_in(const Report& report) {
  std::vector<Cable> cables;
  const auto add = [&](const Finding& finding, const Subject& subject) {
    const std::optional<Subject> link = cable_in(finding, subject);
    if (!link || severity_of(finding) == Severity::kInfo) {
      return;
    }
    auto cable = std::ranges::find_if(
        cables, [&](const Cable& known) { return paths::same_subject(known.link, *link); });
    if (cable == cables.end()) {
      cable = cables.insert(cable, {.link = *link, .finding = &finding});
    }
    if (link->ends.size() > cable->link.ends.size()) {
      cable->link = *link;
    }
    if (severity_of(finding) > severity_of(*cable->finding)) {
      cable->finding = &finding;
    }
    if (finding.bit_error_rates && &subject == &finding.subject) {
      cable->rates = finding.bit_error_rates->by_kind;
    }
    cable->codes.insert(finding.code);
    cable->certain = cable->certain || finding.alternatives.empty();
  };
  for (const Finding& finding : report.findings) {
    add(finding, finding.subject);
    for (const Subject& alternative : finding.alternatives) {
      add(finding, alternative);
    }
  }
  return cables;
}

// A spreadsheet runs a cell that starts like a formula, in quotes or not, unless it has an
// apostrophe in front.
std::string cell(std::string_view text) {
  const std::string clean = printable(trim(text));
  std::string quoted = clean.find_first_of("=+-@") == 0 ? "\"'" : "\"";
  for (const char c : clean) {
    quoted.append(c == '"' ? 2 : 1, c);
  }
  return quoted + '"';
}

std::string row_of(const Cable& cable) {
  const Finding& finding = *cable.finding;
  std::vector<std::string> cells = {to_string(severity_of(finding)),
                                    cable.certain ? "certain" : "possible"};
  std::vector<LinkEnd> ends = cable.link.ends;
  ends.resize(2);
  for (const LinkEnd& end : ends) {
    cells.insert(cells.end(), {end.name, end.device, end.port == 0 ? "" : std::to_string(end.port),
                               end.guid == 0 ? "" : format_guid(end.guid)});
  }
  cells.insert(cells.end(), {fmt::format("{}", fmt::join(cable.codes, " ")),
                             finding.since ? format_time(*finding.since) : "", finding.summary,
                             finding.action, finding.fabric, ends[0].serial, ends[1].serial});
  for (const char* kind : {"raw", "effective", "symbol"}) {
    cells.push_back(cable.rates.contains(kind) ? fmt::format("{:.2g}", cable.rates.at(kind)) : "");
  }
  const auto labels_of = [](const LinkEnd& end) { return end.labels ? *end.labels : PortLabels(); };
  const auto [one, other] = std::pair(labels_of(ends[0]), labels_of(ends[1]));
  cells.insert(cells.end(), {one.cable_label.empty() ? other.cable_label : one.cable_label,
                             one.label, one.place, other.label, other.place});
  std::ranges::transform(cells, cells.begin(), cell);
  return fmt::format("{}\r\n", fmt::join(cells, ","));
}

// A row for each cable that a finding blames, or names as an alternative.
std::string render_cables_csv(const Report& report) {
  std::string csv =
      "severity,blame,a_name,a_device,a_port,a_guid,b_name,b_device,b_port,b_guid,codes,since,"
      "summary,action,fabric,a_serial,b_serial,raw_ber,effective_ber,symbol_ber,"
      "cable_label,a_label,a_place,b_label,b_place\r\n";
  for (const Cable& cable : cables_in(report)) {
    csv += row_of(cable);
  }
  return csv;
}

}  // namespace

void require_writable(const std::string& file) {
  const std::filesystem::path folder = std::filesystem::absolute(file).parent_path();
  if (access(file.c_str(), W_OK) != 0 && (errno != ENOENT || access(folder.c_str(), W_OK) != 0)) {
    throw InputError(file, 0, "cannot be written: " + std::generic_category().message(errno));
  }
}

void write_page(const std::string& file, const std::string& documents) {
  std::ofstream stream(file, std::ios::binary);
  stream << web::render_page(documents);
  stream.close();
  if (!stream) {
    throw InputError(file, 0, "cannot be written: " + std::generic_category().message(errno));
  }
}

int print_report_as(const std::string& format, const Context& context, Report report) {
  if (format != "csv") {
    return print_report(context, std::move(report));
  }
  report.settle(context.config.severity);
  print(render_cables_csv(report));
  return report.has_failed() ? kExitCritical : kExitOk;
}

}  // namespace ibmedic::cli
