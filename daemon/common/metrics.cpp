#include "daemon/common/metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>
#include <numeric>

#include "lib/base/json_output.hpp"
#include "lib/base/text.hpp"
#include "version.hpp"

namespace ibmedic {
namespace {

// With no control character left, JSON's escapes are Prometheus's, and it mends bad UTF-8 too.
std::string label_value(std::string_view value) {
  return json_text(nlohmann::json(printable(value)));
}

}  // namespace

void Metrics::family(std::string_view name, std::string_view help) {
  name_ = fmt::format("ibmedic_{}", name);
  fmt::format_to(std::back_inserter(text_), "# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help,
                 name.ends_with("_total") ? "counter" : "gauge");
}

void Metrics::sample(Labels labels, double value) {
  text_ += name_;
  for (char separator = '{'; const auto& [name, text] : labels) {
    fmt::format_to(std::back_inserter(text_), "{}{}={}", std::exchange(separator, ','), name,
                   label_value(text));
  }
  fmt::format_to(std::back_inserter(text_), "{} {}\n", labels.size() == 0 ? "" : "}", value);
}

void Metrics::gauge(std::string_view name, std::string_view help, double value) {
  family(name, help);
  sample({}, value);
}

void Metrics::histogram(std::string_view name, std::string_view help,
                        std::span<const double> bounds, std::span<const double> values) {
  fmt::format_to(std::back_inserter(text_),
                 "# HELP ibmedic_{0} {1}\n# TYPE ibmedic_{0} histogram\n", name, help);
  name_ = fmt::format("ibmedic_{}_bucket", name);
  for (const double bound : bounds) {
    sample({{"le", fmt::format("{}", bound)}},
           static_cast<double>(
               std::ranges::count_if(values, [bound](double value) { return value <= bound; })));
  }
  sample({{"le", "+Inf"}}, static_cast<double>(values.size()));
  fmt::format_to(std::back_inserter(text_), "ibmedic_{0}_sum {1}\nibmedic_{0}_count {2}\n", name,
                 std::reduce(values.begin(), values.end()), values.size());
}

void Metrics::add_report(const Report& report, bool paused) {
  family("build_info", "The running version.");
  sample({{"version", kVersion}}, 1);
  gauge("evidence_fresh", "Whether probes have been answered or lost lately.", report.has_evidence);
  gauge("paused", "Whether probing has been paused.", paused);
  family("findings", "Findings by severity. A silenced one is info.");
  for (const Severity severity : {Severity::kInfo, Severity::kWarning, Severity::kCritical}) {
    sample({{"severity", to_string(severity)}},
           static_cast<double>(std::ranges::count(report.findings, severity, &Finding::severity)));
  }
  // Pairs share a series, or a bad switch could make as many as there are pairs.
  std::map<std::array<std::string, 4>, int> counts;
  for (const Finding& finding : report.findings) {
    const bool pair = finding.subject.kind == Subject::Kind::kPair;
    ++counts[{finding.code, to_string(finding.severity),
              pair ? "a pair of hosts" : describe(finding.subject), finding.subject.own_host()}];
  }
  family("finding", "Findings by code and subject, while they last.");
  for (const auto& [key, count] : counts) {
    sample({{"code", key[0]}, {"severity", key[1]}, {"subject", key[2]}, {"host", key[3]}}, count);
  }
}

void Metrics::add_ports(const HostViews& hosts) {
  using Value = std::function<double(const PortInfo&, const PortTotals&)>;
  const auto add = [&](std::string_view name, std::string_view help, const Value& value) {
    family(name, help);
    for (const auto& [host, view] : hosts) {
      for (const PortStatus& port : view.status->ports) {
        if (port.in_use && view.presence == Presence::kReporting) {
          sample({{"host", host},
                  {"device", port.info.device},
                  {"port", std::to_string(port.info.number)}},
                 value(port.info, view.totals_of(port)));
        }
      }
    }
  };
  add("port_active", "Whether a port that is in use is active.",
      [](const PortInfo& port, const PortTotals&) { return port.active(); });
  add("port_rate_bytes_per_second", "The port's link rate.",
      [](const PortInfo& port, const PortTotals&) { return port.gbps * 1e9 / 8; });
  add("port_pings_sent_total", "Pings that the port sent.",
      [](const PortInfo&, const PortTotals& totals) { return totals.sent; });
  add("port_pings_lost_total",
      "Pings that the port sent and got no answer to, whoever is at fault.",
      [](const PortInfo&, const PortTotals& totals) { return totals.lost; });
  add("port_pings_corrupt_total", "Pings that came back with wrong content.",
      [](const PortInfo&, const PortTotals& totals) { return totals.corrupt; });
  add("port_round_trip_min_seconds", "The port's quickest recent round trip, or 0.",
      [](const PortInfo&, const PortTotals& totals) { return totals.min_rtt_us / 1e6; });
}

net::HttpReply Metrics::reply() {
  return {.body = std::move(text_), .content_type = "text/plain; version=0.0.4; charset=utf-8"};
}

}  // namespace ibmedic
