#include "lib/fabric/sweep_json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "lib/base/error.hpp"
#include "lib/base/json_input.hpp"
#include "lib/base/json_output.hpp"
#include "lib/fabric/port_numbers.hpp"
#include "lib/fabric/scanner.hpp"

namespace ibmedic::fabric {
namespace {

using nlohmann::json;

constexpr int kFormat = 1;
constexpr std::size_t kMostValues = 4'000'000;
// In the order of ManagerState.
constexpr std::array<std::string_view, 5> kStates{"not_active", "discovering", "standby", "master",
                                                  "silent"};

Guid read_guid(const json& value) {
  const auto text = value.get<std::string>();
  const auto guid = Scanner(text).hex();
  if (!guid) {
    throw Error(fmt::format("\"{}\" is no GUID", text));
  }
  return *guid;
}

json key_json(PortKey key) { return {{"guid", format_guid(key.guid)}, {"port", key.port}}; }

PortKey read_key(const json& entry) {
  return {.guid = read_guid(entry.at("guid")), .port = whole_number<PortNumber>(entry.at("port"))};
}

json port_json(const Fabric& fabric, PortRef ref) {
  const Topology& topology = fabric.topology;
  const Port& port = topology.port(ref);
  json entry = key_json(key_of(topology, ref));
  if (port.silent) {
    entry["silent"] = true;
  }
  if (port.inactive) {
    entry["inactive"] = true;
  }
  if (port.link != kNoLink) {
    entry["possible"] = to_string(topology.links[port.link].possible);
    entry["supported"] = to_string(topology.links[port.link].supported);
  }
  if (const auto found = fabric.counters.find(key_of(topology, ref));
      found != fabric.counters.end()) {
    entry["wide"] = found->second.wide;
    put_known(entry, "sent_bytes", found->second.sent_bytes);
    put_known(entry, "waits", found->second.waits);
    json& counters = entry["counters"] = json::object();
    for (const Counter counter : kAllCounters) {
      if (found->second[counter] != 0) {
        counters[std::string(counter_name(counter))] = found->second[counter];
      }
    }
  }
  return entry;
}

void apply_port(const json& entry, PortRef ref, Fabric& fabric) {
  Port& port = fabric.topology.port(ref);
  port.silent = entry.value("silent", false);
  port.inactive = entry.value("inactive", false);
  if (port.link != kNoLink) {
    Link& link = fabric.topology.links[port.link];
    link.possible = parse_rate(entry.value("possible", "")).value_or(Rate{});
    link.supported = parse_rate(entry.value("supported", "")).value_or(Rate{});
  }
  if (entry.contains("counters")) {
    PortCounters& counters = fabric.counters[key_of(fabric.topology, ref)];
    counters.wide = entry.value("wide", false);
    counters.sent_bytes = whole_number<std::uint64_t>(entry, "sent_bytes");
    counters.waits = whole_number<std::uint64_t>(entry, "waits");
    for (const Counter counter : kAllCounters) {
      counters[counter] = whole_number<std::uint64_t>(entry.at("counters"), counter_name(counter));
    }
  }
}

std::vector<PortRef> numbered_ports(const Topology& topology) {
  std::vector<PortRef> refs;
  for (NodeId id = 0; id < topology.nodes.size(); ++id) {
    for (const PortNumber number : port_numbers(topology.nodes[id], 1)) {
      refs.push_back({.node = id, .port = number});
    }
  }
  return refs;
}

SubnetManager read_manager(const json& entry) {
  const auto name = entry.at("state").get<std::string>();
  const auto* state = std::ranges::find(kStates, name);
  if (state == kStates.end()) {
    throw Error(fmt::format("\"{}\" is no state of a subnet manager", name));
  }
  return {.guid = read_guid(entry.at("guid")),
          .state = static_cast<ManagerState>(state - kStates.begin()),
          .priority = whole_number<std::uint8_t>(entry.at("priority"))};
}

void apply_sweep(const json& sweep, Fabric& fabric) {
  if (const int format = whole_number<int>(sweep.at("format")); format != kFormat) {
    throw Error(
        fmt::format("has format {}, and this version of ibmedic reads format {}", format, kFormat));
  }
  fabric.swept = true;
  fabric.time = moment(sweep.at("time"));
  fabric.origin = read_key(sweep.at("origin"));
  for (const json& entry : sweep.at("subnet_managers")) {
    fabric.managers.push_back(read_manager(entry));
  }
  for (const json& entry : sweep.at("duplicate_guids")) {
    fabric.duplicate_guids.push_back(
        {.guid = read_guid(entry.at("guid")), .behind = read_key(entry.at("behind"))});
  }
  std::map<PortKey, PortRef> ports;
  for (const PortRef ref : numbered_ports(fabric.topology)) {
    ports.emplace(key_of(fabric.topology, ref), ref);
  }
  for (const json& entry : sweep.at("ports")) {
    const PortKey key = read_key(entry);
    const auto found = ports.find(key);
    if (found == ports.end()) {
      throw Error(fmt::format(
          "lists port {} of {}, which topology.txt lacks; the files are of different sweeps",
          key.port, format_guid(key.guid)));
    }
    apply_port(entry, found->second, fabric);
  }
}

}  // namespace

std::string render_sweep_json(const Fabric& fabric) {
  json managers = json::array();
  for (const SubnetManager& manager : fabric.managers) {
    managers.push_back({{"guid", format_guid(manager.guid)},
                        {"state", kStates.at(static_cast<std::size_t>(manager.state))},
                        {"priority", manager.priority}});
  }
  json duplicates = json::array();
  for (const DuplicateGuid& duplicate : fabric.duplicate_guids) {
    duplicates.push_back(
        {{"guid", format_guid(duplicate.guid)}, {"behind", key_json(duplicate.behind)}});
  }
  // A port a line, so that grep and diff work on it.
  std::string ports;
  for (const PortRef ref : numbered_ports(fabric.topology)) {
    if (const Port& port = fabric.topology.port(ref); port.link != kNoLink || port.silent) {
      ports += (ports.empty() ? "\n" : ",\n") + port_json(fabric, ref).dump();
    }
  }
  return fmt::format(
      "{{\"format\":{},\n\"time\":{:.3f},\n\"origin\":{},\n\"subnet_managers\":{},\n"
      "\"duplicate_guids\":{},\n\"ports\":[{}\n]}}\n",
      kFormat, fabric.time, key_json(fabric.origin).dump(), managers.dump(), duplicates.dump(),
      ports);
}

void apply_sweep_json(std::string_view text, Fabric& fabric) {
  require_modest_json(text, kMostValues);
  try {
    apply_sweep(json::parse(text), fabric);
  } catch (const json::exception& error) {
    Scanner message(error.what());
    message.skip_past("]");  // the library's own error number
    throw Error(fmt::format("is damaged: {}", message.rest()));
  }
}

}  // namespace ibmedic::fabric
