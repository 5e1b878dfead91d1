#include "daemon/collector/metrics_page.hpp"

#include "daemon/common/metrics.hpp"
#include "lib/fabric/subjects.hpp"

namespace ibmedic::collector {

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

  const fabric::ErrorGrowth& errors = result.fabric->errors;
  metrics.family("link_errors_per_second", "Growth of a link's damage counters, where they grow.");
  std::map<std::string, std::uint64_t> damaged;  // switches may share a name
  for (fabric::LinkId id = 0; id < errors.links.size() && errors.seconds > 0; ++id) {
    if (const std::uint64_t count = errors.links[id][0].damaged + errors.links[id][1].damaged;
        count > 0) {
      damaged[describe(fabric::link_subject(*result.fabric->topology, id))] += count;
    }
  }
  for (const auto& [link, count] : damaged) {
    metrics.sample({{"subject", link}}, static_cast<double>(count) / errors.seconds);
  }
  return metrics.reply();
}

}  // namespace ibmedic::collector
