#include "lib/diagnosis/mlxlink_report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.hpp"
#include "lib/diagnosis/correlate/correlate.hpp"
#include "lib/diagnosis/detect/link/bit_errors.hpp"
#include "lib/diagnosis/sweep/snapshots.hpp"
#include "lib/fabric/csv.hpp"
#include "lib/report/words.hpp"

namespace ibmedic::diagnosis {
namespace {

using fabric::BitErrorTotals;
using fabric::MlxlinkPort;

struct Port {
  LinkEnd end;
  MlxlinkPort read;
};

bool precedes(const BitErrorTotals& one, const BitErrorTotals& other) {
  return one.seconds < other.seconds && !one.raw_by_lane.empty() &&
         std::ranges::equal(one.raw_by_lane, other.raw_by_lane, std::less_equal());
}

// The two ends of a cable have one serial too, but hardly counts that follow from each other.
bool take_as_second_reading(const MlxlinkPort& next, MlxlinkPort& known) {
  const auto [one, other] = std::pair(known.reading.totals, next.reading.totals);
  if (!one || !other || !(precedes(*one, *other) || precedes(*other, *one))) {
    return false;
  }
  const bool later = precedes(*one, *other);
  known = later ? next : known;
  known.reading.earlier = later ? one : other;
  return true;
}

std::vector<Port> name_ports(const std::vector<MlxlinkFile>& files,
                             std::vector<std::string>& notes) {
  std::vector<Port> ports;
  std::map<std::pair<std::string, std::string>, std::size_t> by_serial;
  std::map<std::string, int> numbers;
  for (const MlxlinkFile& file : files) {
    for (const MlxlinkPort& read : file.ports) {
      const std::string serial = read.reading.module ? read.reading.module->serial : "";
      const auto [same, fresh] = by_serial.try_emplace({read.host, serial}, ports.size());
      if (!fresh && !serial.empty() && take_as_second_reading(read, ports[same->second].read)) {
        notes.push_back(fmt::format("Two readings of {} were taken to be of one port.", serial));
        continue;
      }
      const std::string name = read.host.empty() ? printable(file.name) : read.host;
      const int number = ++numbers[name];
      ports.push_back({{.name = number == 1 ? name : fmt::format("{} #{}", name, number),
                        .host = read.host,
                        .serial = serial},
                       read});
    }
  }
  return ports;
}

bool is_up(const MlxlinkPort& port) {
  const std::string state = fabric::plain_name(port.state);
  return state.empty() || state == "active" || state.ends_with("linkup");
}

std::optional<Finding> judge_state(const Port& port) {
  const MlxlinkPort& read = port.read;
  const Subject link{.kind = Subject::Kind::kLink, .ends = {port.end}};
  if (is_up(read) && read.advice.empty()) {
    return std::nullopt;
  }
  if (is_up(read)) {
    return Finding{.code = "link_errors",
                   .severity = Severity::kWarning,
                   .subject = link,
                   .summary = "The link is up, and mlxlink says: " + read.advice};
  }
  const bool disabled = fabric::plain_name(read.state).starts_with("disable");
  Finding finding{.code = disabled ? "link_disabled" : "link_down",
                  // A port with no cable may be one that is not used.
                  .severity = disabled                  ? Severity::kInfo
                              : port.end.serial.empty() ? Severity::kWarning
                                                        : Severity::kCritical,
                  .subject = link,
                  .summary = fmt::format("The port's state is {}.", read.state)};
  if (!read.advice.empty()) {
    finding.evidence.push_back("mlxlink says: " + read.advice);
  }
  return finding;
}

// For one port, which is what a person would ask about.
std::string describe_rates(const fabric::Signal& signal) {
  std::string rates;
  for (const fabric::BitError kind : fabric::kAllBitErrors) {
    if (const std::optional<double> rate = signal.rates[kind]) {
      rates += fmt::format("{}{} {}", rates.empty() ? "" : ", ", name_of(kind),
                           format_error_rate(*rate));
    }
  }
  return rates.empty()
             ? ""
             : fmt::format("Bit error rates {}: {}.",
                           signal.seconds > 0 ? "between the readings" : "since the last clear",
                           rates);
}

}  // namespace

Report report_mlxlink(const std::vector<MlxlinkFile>& files) {
  Report report;
  const std::vector<Port> ports = name_ports(files, report.notes);
  auto layer = std::make_shared<fabric::PhysicalLayer>();
  std::vector<Finding> findings;
  std::size_t without_rates = 0;
  std::size_t without_module = 0;
  for (const Port& port : ports) {
    if (std::optional<Finding> finding = judge_state(port)) {
      findings.push_back(std::move(*finding));
    }
    if (is_up(port.read)) {
      layer->listed.push_back(
          {{port.end}, {std::make_shared<fabric::PortReading>(port.read.reading)}, port.read.rate});
      without_rates += port.read.reading.totals ? 0 : 1;
      without_module += port.read.reading.module ? 0 : 1;
    }
  }
  fabric::Judgement judged = fabric::judge_fabric({.physical = layer});
  const fabric::Signals& signals = judged.signals;
  std::ranges::move(judged.findings, std::back_inserter(findings));
  std::vector<Symptom> symptoms;
  symptoms.reserve(findings.size());
  for (Finding& finding : findings) {
    symptoms.push_back(reported(std::move(finding), Source::kSweep));
  }
  for (const ibmedic::Fault& fault : correlate(std::move(symptoms), {})) {
    add_serials(
        signals, [](const Subject&) { return 0; }, report.findings.emplace_back(to_finding(fault)));
  }
  report.has_evidence = !ports.empty();
  report.scope = "mlxlink's readings of " + count_of(ports.size(), "port");
  if (signals.size() == 1) {
    report.notes.push_back(describe_rates(signals.begin()->second));
    std::erase(report.notes, "");
  }
  if (without_rates > 0) {
    report.notes.push_back(fmt::format("The bit errors of {} are unknown: run mlxlink with -c.",
                                       count_of(without_rates, "port")));
  }
  if (without_module > 0) {
    report.notes.push_back(fmt::format("The module of {} is unknown: run mlxlink with -m.",
                                       count_of(without_module, "port")));
  }
  return report;
}

}  // namespace ibmedic::diagnosis
