#include "daemon/collector/metrics_page.hpp"

#include <cmath>

#include "daemon/common/metrics.hpp"
#include "daemon/query/figures.hpp"
#include "lib/fabric/subjects.hpp"

namespace ibmedic::collector {

namespace {

void add_link_errors(const FabricView& view, Metrics& metrics) {
  metrics.family("link_errors_per_second", "Growth of a link's damage counters, where they grow.");
  std::map<std::string, double> damaged;  // switches may share a name
  for (fabric::LinkId id = 0; id < view.errors.links.size(); ++id) {
    const std::uint64_t count = view.errors.links[id][0].damaged + view.errors.links[id][1].damaged;
    if (const double seconds = view.readings_of(id).growth_seconds; count > 0 && seconds > 0) {
      damaged[describe(fabric::link_subject(*view.topology, id))] +=
          static_cast<double>(count) / seconds;
    }
  }
  for (const auto& [link, rate] : damaged) {
    metrics.sample({{"subject", link}}, rate);
  }
}

// A series for every port would be most of a site's metrics.
void add_bit_errors(const FabricView& view, Metrics& metrics) {
  constexpr std::size_t kWorst = 50;
  constexpr std::array kBounds{0.001, 0.01, 0.1, 0.5, 1.0, 10.0, 100.0};
  std::vector<query::CableRates> cables = query::find_cable_rates(view);
  std::vector<double> excess;
  excess.reserve(cables.size());
  for (const query::CableRates& cable : cables) {
    excess.push_back(cable.worse->times_limit);
  }
  metrics.histogram("link_bit_error_limit_ratio",
                    "Links by their worst bit error rate, over its limit.", kBounds, excess);
  metrics.family("link_bit_error_ratio",
                 "The bit error rates of the worse end of the worst links.");
  std::set<std::pair<std::string, std::string>> named;  // switches may share a name
  for (const query::CableRates& cable : std::span(cables).first(std::min(cables.size(), kWorst))) {
    const std::string subject = describe(cable.subject());
    const auto& module = cable.worse->reading->module;
    if (cable.worse->times_limit < 0.1 || !named.emplace(subject, *cable.fabric).second) {
      continue;
    }
    for (const fabric::BitError kind : fabric::kAllBitErrors) {
      if (const std::optional<double> rate = cable.worse->rates[kind]) {
        metrics.sample({{"subject", subject},
                        {"fabric", *cable.fabric},
                        {"serial", module ? module->serial : ""},
                        {"kind", name_of(kind)}},
                       *rate);
      }
    }
  }
}

void add_speeds(const HostViews& hosts, Metrics& metrics) {
  const auto add = [&](std::string_view name, std::string_view help, const auto& value_of) {
    metrics.family(name, help);
    for (const auto& [host, view] : hosts) {
      for (const PortStatus& port : view.status->ports) {
        const PortSpeeds* speeds = view.speeds_of(port);
        if (const double value = speeds == nullptr ? 0 : value_of(*speeds);
            value > 0 && view.presence == Presence::kReporting) {
          metrics.sample({{"host", host},
                          {"device", port.info.device},
                          {"port", std::to_string(port.info.number)}},
                         value);
        }
      }
    }
  };
  add("port_bandwidth_bytes_per_second", "The best of the port's last transfers.",
      [](const PortSpeeds& port) { return std::round(port.latest().gbps * 1e9 / 8); });
  add("port_usual_bandwidth_bytes_per_second", "The same on its good days of the last 90.",
      [](const PortSpeeds& port) { return std::round(port.usual().gbps * 1e9 / 8); });
  add("port_usual_round_trip_seconds", "Its quickest round trip on its good days of the last 90.",
      [](const PortSpeeds& port) { return port.usual().rtt_us / 1e6; });
}

}  // namespace

net::HttpReply metrics_page(const RoundResult& result, const DrainFigures& drains) {
  const Report& report = result.report;
  const auto size = [](const auto& all) { return static_cast<double>(all.size()); };
  Metrics metrics;
  metrics.add_report(report, report.paused_until.has_value());
  metrics.gauge("report_age_seconds", "The time since the last round of analysis began.",
                to_seconds(Clock::now() - result.time));
  metrics.gauge("hosts", "Hosts that are known or expected.", report.coverage->hosts);
  metrics.gauge("hosts_reporting", "Hosts whose agents report.", report.coverage->reporting);
  metrics.gauge("ports", "Ports in use.", report.coverage->ports);
  metrics.gauge("ports_probed", "Ports that have sent probes lately.",
                report.coverage->ports_probed);
  metrics.gauge("bad_hosts", "Hosts with a critical fault of their own.", size(report.bad_hosts()));
  metrics.gauge("affected_hosts", "Hosts cut off by another's fault.",
                size(report.affected_hosts()));
  metrics.gauge("bad_links", "Links with a warning or worse.", size(report.bad_links()));
  metrics.gauge("links", "Links in the topology.", size(result.fabric->topology->links));
  metrics.gauge("silences", "Silences in force.", size(report.silences));
  metrics.gauge("drained_hosts", "Drains granted and not yet over.", drains.granted);
  metrics.gauge("drain_cap_hosts", "The most drains granted at once.", drains.cap);
  metrics.family("drains_refused_total", "Drains refused because of the cap.");
  metrics.sample({}, drains.refused);
  metrics.add_ports(result.hosts);
  add_speeds(result.hosts, metrics);

  add_link_errors(*result.fabric, metrics);
  add_bit_errors(*result.fabric, metrics);
  return metrics.reply();
}

}  // namespace ibmedic::collector
