#include "daemon/query/show.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "daemon/query/figures.hpp"
#include "lib/base/hostlist.hpp"
#include "lib/base/json_output.hpp"
#include "lib/report/json.hpp"

namespace ibmedic::query {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t kMostParts = 64;

void describe_switch(const Directory& directory, const Device& device,
                     const std::vector<Port>& ports, Json& json) {
  json["present"] = !device.nodes.empty();
  if (!device.nodes.empty()) {
    const fabric::Node& node = directory.topology().nodes[device.nodes.front()];
    put_known(json, "description", node.description);
    put_known(json, "lid", node.ports[0].lid);
  }
  for (const FabricView::Readings& readings : directory.result().fabric->readings) {
    if (readings.physical->firmware.contains(device.guid)) {
      json["firmware"] = readings.physical->firmware.at(device.guid);
    }
  }
  std::set<std::string> hosts;
  for (const Port& port : ports) {
    hosts.insert(port.far ? port.far->host : "");
  }
  hosts.erase("");
  json["hosts"] = hosts;
}

void describe_host(const RoundResult& result, const Device& device, Json& json) {
  constexpr std::array kPresences = {"reporting", "silent", "departed"};
  if (device.agent != nullptr) {
    json["agent"] = kPresences.at(static_cast<std::size_t>(device.agent->presence));
    put_known(json, "version", device.agent->status->version);
    put_known(json, "address", device.agent->address);
    json["drained"] = result.drained.contains(device.name);
  }
}

Json describe_part(const Directory& directory, const Part& part) {
  const RoundResult& result = directory.result();
  const std::vector<Port> ports =
      part.port ? std::vector{*part.port} : directory.ports_of(*part.device);
  Json json = {{"subject", part.subject()}};
  if (!part.port && part.device->is_switch) {
    describe_switch(directory, *part.device, ports, json);
  } else if (!part.port) {
    describe_host(result, *part.device, json);
  }
  Json& cables = json["cables"] = Json::array();
  for (const Port& port : ports) {
    cables.push_back(describe_cable(directory, port, part.port.has_value()));
  }
  Json& findings = json["findings"] = Json::array();
  const bool is_removed = part.port && part.port->state == Port::State::kRemoved;
  for (const Finding& finding : result.report.findings) {
    if (!is_removed && concerns(finding, part)) {
      findings.push_back(finding);
    }
  }
  if (const auto jobs = result.jobs && !is_removed
                            ? result.jobs->crossing({.subject = part.subject()})
                            : std::nullopt) {
    json["jobs"] = *jobs;
  }
  return json;
}

}  // namespace

Json show(const Directory& directory, const Resolution& resolution) {
  if (resolution.parts.size() > kMostParts) {
    throw NoSuchPart(fmt::format("at most {} parts are shown at once", kMostParts));
  }
  Json json = {{"parts", Json::array()}, {"notes", Json::array()}};
  for (const Part& part : resolution.parts) {
    json["parts"].push_back(describe_part(directory, part));
  }
  if (!resolution.unknown.empty()) {
    json["notes"].push_back(fmt::format("Not known: {}.", name_hosts(resolution.unknown)));
  }
  if (const std::string& why = directory.result().why_no_jobs; !why.empty()) {
    json["notes"].push_back(fmt::format("Jobs are not known: {}.", why));
  }
  return json;
}

Json search(const Directory& directory, const std::string& text) {
  constexpr std::size_t kMostFound = 100;
  Json found = Json::array();
  for (const Part& part : find_parts(directory, text).parts) {
    if (found.size() < kMostFound) {
      found.push_back(part.subject());
    }
  }
  return {{"subjects", std::move(found)}};
}

}  // namespace ibmedic::query
