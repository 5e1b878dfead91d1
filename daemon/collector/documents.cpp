#include "daemon/collector/documents.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "daemon/web/documents.hpp"
#include "lib/base/error.hpp"
#include "lib/diagnosis/evidence/pings.hpp"
#include "lib/report/json.hpp"

namespace ibmedic::collector {
namespace {

using Json = nlohmann::ordered_json;
using Kind = protocol::DocumentRequest::Kind;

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

bool is_known(const RoundResult& result, const std::string& name) {
  const auto has_serial = [&](const FabricView::Readings& readings) {
    return std::ranges::any_of(*readings.signals, [&](const auto& signal) {
      return signal.second.reading->module && signal.second.reading->module->serial == name;
    });
  };
  return name.empty() || result.hosts.contains(name) ||
         std::ranges::any_of(result.fabric->readings, has_serial) ||
         std::ranges::any_of(result.fabric->topology->nodes, [&](const fabric::Node& node) {
           return node.name == name || node.host == name || format_guid(node.guid) == name;
         });
}

std::string events_document(const protocol::DocumentRequest& request, const Sources& sources) {
  const UnixTime now = unix_now();
  const History::Filter filter{now - request.seconds, request.name, request.port};
  const std::uint32_t limit = std::min(request.limit, kMostEvents);
  sources.history.write(now);
  std::vector<History::Entry> entries = sources.history.entries(filter, limit + 1);
  const bool more = entries.size() > limit;
  entries.resize(entries.size() - (more ? 1 : 0));
  Json events = Json::array();
  for (History::Entry& entry : entries) {
    events.push_back(describe_event(std::move(entry)));
  }
  Json offenders = Json::array();
  for (const History::Offender& one : sources.history.offenders(filter, now)) {
    offenders.push_back({{"subject", Json::parse(one.subject)},
                         {"times", one.times},
                         {"seconds", one.seconds},
                         {"last", one.last},
                         {"codes", one.codes}});
  }
  Json growth = Json::array();
  for (const protocol::Growth& one : sources.history.growth({request.name}, filter.since, now)) {
    growth.push_back({{"port", one.port}, {"counter", one.counter}, {"amount", one.amount}});
  }
  return web::compact({{"time", now},
                       {"since", filter.since},
                       {"known", !events.empty() || is_known(sources.result, request.name)},
                       {"events", events},
                       {"more", more},
                       {"offenders", std::move(offenders)},
                       {"growth", std::move(growth)}});
}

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

std::string whole_page(const Sources& sources) {
  const RoundResult& result = sources.result;
  web::Documents all = {{"status", status_document(result)},
                        {"report", result.report_json},
                        {"topology", topology_document(result)},
                        {"heat", heat_document(sources.membership)},
                        {"counters", counters_document(result)}};
  try {
    all["events"] = events_document({.seconds = kSecondsInFile}, sources);
  } catch (const Error&) {
    // The report's notes say why there is no history.
  }
  std::size_t room = kMostHostsInFile;
  for (const bool with_findings : {true, false}) {
    for (const auto& [name, host] : result.hosts) {
      if (room > 0 && result.findings.contains(name) == with_findings) {
        all["hosts/" + name] = host_document(result, sources.controls, name);
        --room;
      }
    }
  }
  return web::bundle(all);
}

}  // namespace

Json describe_event(History::Entry entry) {
  Finding& finding = entry.latest ? *entry.latest : entry.peak;
  finding.crossing_hosts.clear();
  Json event = {{"began", finding.since.value_or(0)},
                {"worst", to_string(entry.peak.severity)},
                {"finding", finding},
                {"changes", Json::parse(entry.changes)}};
  if (entry.ended != 0) {
    event["ended"] = entry.ended;
  }
  return event;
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

std::string host_document(const RoundResult& result, const protocol::ControlState& controls,
                          const std::string& name) {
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
  }
  return web::compact({{"name", name},
                       {"status", report.status()},
                       {"agent", kPresences.at(static_cast<std::size_t>(host.presence))},
                       {"version", host.status->version},
                       {"drained", controls.drained.contains(name)},
                       {"ports", std::move(ports)},
                       {"findings", report.findings}});
}

std::string document(const protocol::DocumentRequest& request, const Sources& sources) {
  switch (request.kind) {
    case Kind::kEvents:
      return events_document(request, sources);
    case Kind::kHeat:
      return heat_document(sources.membership);
    case Kind::kWholePage:
      return whole_page(sources);
  }
  throw Error("this version does not know the request");
}

}  // namespace ibmedic::collector
