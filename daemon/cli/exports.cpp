#include "daemon/cli/exports.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>
#include <system_error>

#include "daemon/cli/output.hpp"
#include "daemon/common/repairs.hpp"
#include "daemon/web/page.hpp"
#include "lib/base/error.hpp"
#include "lib/base/text.hpp"

namespace ibmedic::cli {
namespace {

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

std::string row_of(const Repair& cable) {
  const Finding& finding = *cable.worst;
  std::set<std::string> codes;
  for (const Finding* one : cable.findings) {
    codes.insert(one->code);
  }
  std::vector<std::string> cells = {to_string(severity_of(finding)),
                                    cable.certain ? "certain" : "possible"};
  std::vector<LinkEnd> ends = cable.part.ends;
  if (ends.empty()) {
    ends.push_back({cable.part.name, cable.part.guid});
  }
  ends.resize(2);
  for (const LinkEnd& end : ends) {
    cells.insert(cells.end(), {end.name, end.device, end.port == 0 ? "" : std::to_string(end.port),
                               end.guid == 0 ? "" : format_guid(end.guid)});
  }
  cells.insert(cells.end(), {fmt::format("{}", fmt::join(codes, " ")),
                             finding.since ? format_time(*finding.since) : "", finding.summary,
                             finding.action, finding.fabric, ends[0].serial, ends[1].serial});
  for (const char* kind : {"raw", "effective", "symbol"}) {
    cells.push_back(cable.rates.contains(kind) ? fmt::format("{:.2g}", cable.rates.at(kind)) : "");
  }
  const auto labels_of = [](const LinkEnd& end) { return end.labels ? *end.labels : PortLabels(); };
  const auto [one, other] = std::pair(labels_of(ends[0]), labels_of(ends[1]));
  cells.insert(cells.end(), {one.cable_label.empty() ? other.cable_label : one.cable_label,
                             one.label, one.place, other.label, other.place});
  const std::optional<UnixTime> ended = cable.ended();
  cells.insert(cells.end(),
               {ended ? format_time(*ended) : "", std::to_string(cable.findings.size()),
                cable.jobs().empty() ? "" : describe(cable.jobs())});
  std::ranges::transform(cells, cells.begin(), cell);
  return fmt::format("{}\r\n", fmt::join(cells, ","));
}

// A switch's row has one end, with no port.
std::string render_cables_csv(const Report& report) {
  std::string csv =
      "severity,blame,a_name,a_device,a_port,a_guid,b_name,b_device,b_port,b_guid,codes,since,"
      "summary,action,fabric,a_serial,b_serial,raw_ber,effective_ber,symbol_ber,"
      "cable_label,a_label,a_place,b_label,b_place,ended,findings,jobs\r\n";
  for (const Repair& cable : repairs_in(report)) {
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

std::string render_repairs(const std::string& format, const Report& report) {
  return format == "csv" ? render_cables_csv(report) : render_ticket(report);
}

int print_report_as(const std::string& format, const Context& context, Report report) {
  if (format.empty()) {
    return print_report(context, std::move(report));
  }
  report.settle(context.config.severity);
  print(render_repairs(format, report));
  return report.has_failed() ? kExitCritical : kExitOk;
}

}  // namespace ibmedic::cli
