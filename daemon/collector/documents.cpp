#include "daemon/collector/documents.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "daemon/query/answer.hpp"
#include "daemon/query/figures.hpp"
#include "daemon/web/documents.hpp"
#include "lib/base/error.hpp"
#include "lib/diagnosis/evidence/pings.hpp"
#include "lib/report/json.hpp"

namespace ibmedic::collector {
namespace {

using Json = nlohmann::ordered_json;

constexpr Duration kHeatWindow = 30s;
constexpr std::uint32_t kSecondsInFile = 7 * 24 * 3600;
constexpr std::size_t kMostHostsInFile = 256;

Json describe_port(const PortStatus& port, const PortTotals& totals) {
  constexpr std::array kStates = {"down", "init", "armed", "active"};
  const PortInfo& info = port.info;
  Json json = {
      {"device", info.device},
      {"port", info.number},
      {"state",
       port.missing ? "missing" : kStates.at(std::clamp(static_cast<int>(info.state), 1, 4) - 1)},
      {"in_use", port.in_use},
      {"link_layer", info.infiniband ? "infiniband" : "ethernet"},
      {"gbps", info.gbps},
      {"mtu", info.address.mtu},
      {"traits", info.traits.get()},
      {"pings",
       {{"sent", totals.sent},
        {"lost", totals.lost},
        {"corrupt", totals.corrupt},
        {"min_rtt_us", totals.min_rtt_us}}}};
  if (info.infiniband) {
    json["guid"] = format_guid(info.guid);
    json["lid"] = info.address.lid;
  }
  if (!info.ip.empty()) {
    json["ip"] = info.ip;
  }
  return json;
}

}  // namespace

std::string heat_document(const diagnosis::Membership& membership) {
  std::vector<paths::Endpoint> endpoints;
  std::vector<localise::PairCount> tallies;
  for (const diagnosis::Group& group : membership.groups()) {
    const auto first = static_cast<paths::EndpointId>(endpoints.size());
    endpoints.insert(endpoints.end(), group.endpoints.begin(), group.endpoints.end());
    tallies.reserve(tallies.size() + group.pairs.size());
    const diagnosis::Pings pings(membership, group);
    const Instant from = Clock::now() - kHeatWindow;
    std::vector<diagnosis::PingFailure> failures;
    for (const paths::Pair pair : pings.pairs(Clock::now())) {
      failures.clear();
      pings.add_failures(pair, from, failures);
      localise::PairCount& count = tallies.emplace_back(first + pair.src, first + pair.dst);
      for (const diagnosis::PingFailure& failure : failures) {
        count.lost += failure.lost;
      }
      count.sent = count.lost + std::llround(pings.answers(pair, from).estimate);
      count.min_rtt_us = pings.latest_us(pair);
    }
  }
  return web::heat_document(membership.model().topology(), endpoints, tallies, kHeatWindow);
}

std::string whole_page(const RoundResult& result, const diagnosis::Membership& membership,
                       const HistoryReader& history) {
  web::Documents all = {{"status", status_document(result)},
                        {"report", result.report_json},
                        {"topology", topology_document(result)},
                        {"heat", heat_document(membership)},
                        {"counters", counters_document(result)}};
  try {
    all["events"] = query::answer({.seconds = kSecondsInFile}, result, history);
  } catch (const Error&) {
    // The report's notes say why there is no history.
  }
  std::size_t room = kMostHostsInFile;
  for (const bool with_findings : {true, false}) {
    for (const auto& [name, host] : result.hosts) {
      if (room > 0 && result.findings.contains(name) == with_findings) {
        all["hosts/" + name] = host_document(result, result.drained.contains(name), name);
        --room;
      }
    }
  }
  return web::bundle(all);
}

std::string status_document(const RoundResult& result) {
  return web::status_document(Clock::now() - result.time, result.topology_version);
}

std::string topology_document(const RoundResult& result) {
  return web::topology_document(*result.fabric->topology, result.hosts, result.topology_version);
}

std::string counters_document(const RoundResult& result) {
  const FabricView& view = *result.fabric;
  return web::counters_document(*view.topology, *view.all_counters(), view.errors);
}

std::string host_document(const RoundResult& result, bool drained, const std::string& name) {
  constexpr std::array kPresences = {"reporting", "silent", "departed"};
  const HostView& host = result.hosts.at(name);
  const auto findings = result.findings.find(name);
  const Report report{
      .has_evidence = host.presence == Presence::kReporting && result.report.has_evidence &&
                      !host.totals.empty(),
      .findings = findings == result.findings.end() ? std::vector<Finding>() : findings->second};
  Json ports = Json::array();
  for (const PortStatus& port : host.status->ports) {
    ports.push_back(describe_port(port, host.totals_of(port)));
    query::add_speed(host, port, ports.back());
  }
  return web::compact({{"name", name},
                       {"status", report.status()},
                       {"agent", kPresences.at(static_cast<std::size_t>(host.presence))},
                       {"version", host.status->version},
                       {"drained", drained},
                       {"ports", std::move(ports)},
                       {"findings", report.findings}});
}

}  // namespace ibmedic::collector
