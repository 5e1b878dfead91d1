#include "daemon/web/documents.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "lib/base/hostlist.hpp"
#include "lib/base/json_output.hpp"
#include "version.hpp"

namespace ibmedic::web {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t kMostHostRows = 48;
constexpr std::size_t kMostLeafRows = 512;

void put_address(Json& json, fabric::Guid guid, fabric::Lid lid) {
  if (guid != 0) {
    json["guid"] = format_guid(guid);
  }
  put_known(json, "lid", lid);
}

Json describe_node(const fabric::Node& node) {
  constexpr std::array kKinds = {"switch", "adapter", "aggregation", "router"};
  Json json = {{"kind", kKinds.at(static_cast<std::size_t>(node.kind))}, {"name", node.name}};
  put_address(json, node.guid, node.is_switch() && !node.ports.empty() ? node.ports[0].lid : 0);
  put_known(json, "host", node.host);
  put_known(json, "device", node.device);
  if (node.description != node.name) {
    put_known(json, "description", node.description);
  }
  return json;
}

Json describe_link(const fabric::Topology& topology, const fabric::Link& link) {
  Json json = {{"ends", Json::array()}};
  for (const fabric::PortRef place : link.ends) {
    Json end = {{"node", place.node}};
    put_known(end, "port", topology.number_of(place));
    if (const fabric::Node& node = topology.nodes[place.node]; node.is_traced()) {
      put_known(end, "address", node.interfaces[place.port].address);
      put_known(end, "label", node.interfaces[place.port].label);
    }
    if (!topology.nodes[place.node].is_switch()) {
      put_address(end, topology.port(place).guid, topology.port(place).lid);
    }
    json["ends"].push_back(std::move(end));
  }
  if (link.active.known()) {
    json["rate"] = fabric::to_string(link.active);
  }
  return json;
}

Json describe_agent(const std::string& host, const HostStatus& status) {
  Json ports = Json::array();
  for (const PortStatus& port : status.ports) {
    const PortInfo& info = port.info;
    Json json = {{"device", info.device}, {"port", info.number}, {"in_use", port.in_use}};
    put_address(json, info.guid, info.address.lid);
    put_known(json, "ip", info.ip);
    ports.push_back(std::move(json));
  }
  return {{"host", host}, {"ports", std::move(ports)}};
}

// The heat map's rows, which are its columns too, and the row of each endpoint that has one.
struct Rows {
  const char* by = "host";
  Json labels = Json::array();
  std::unordered_map<paths::EndpointId, std::size_t> of;
};

// node9 comes before node10.
using NaturalKey = std::pair<std::size_t, std::string>;
NaturalKey natural(const std::string& name) { return {name.size(), name}; }

Rows rows_of_hosts(paths::Endpoints endpoints, std::span<const paths::EndpointId> used) {
  std::map<NaturalKey, std::vector<paths::EndpointId>> hosts;
  for (const paths::EndpointId id : used) {
    hosts[natural(paths::host_label(endpoints[id].end))].push_back(id);
  }
  const std::size_t run = (hosts.size() + kMostHostRows - 1) / kMostHostRows;
  Rows rows{.by = run > 1 ? "hosts" : "host"};
  std::vector<std::string> names;
  for (std::size_t left = hosts.size(); const auto& [key, ids] : hosts) {
    for (const paths::EndpointId id : ids) {
      rows.of[id] = rows.labels.size();
    }
    names.push_back(key.second);
    if (--left == 0 || names.size() == run) {
      rows.labels.push_back({{"name", run > 1 ? name_hosts(names) : key.second}});
      names.clear();
    }
  }
  return rows;
}

// Ports that the topology lacks share the first row.
Rows rows_of_leaves(const fabric::Topology& topology, paths::Endpoints endpoints,
                    std::span<const paths::EndpointId> used) {
  std::map<std::pair<NaturalKey, fabric::NodeId>, std::vector<paths::EndpointId>> leaves;
  for (const paths::EndpointId id : used) {
    const auto& place = endpoints[id].place;
    const fabric::NodeId leaf = place ? topology.peer(*place).node : fabric::kNoNode;
    leaves[{natural(leaf == fabric::kNoNode ? "" : topology.nodes[leaf].name), leaf}].push_back(id);
  }
  Rows rows{.by = "leaf"};
  for (const auto& [key, ids] : leaves) {
    for (const paths::EndpointId id : ids) {
      rows.of[id] = rows.labels.size();
    }
    const bool known = key.second != fabric::kNoNode;
    Json label = {{"name", known ? key.first.second : "no known switch"}};
    put_address(label, known ? topology.nodes[key.second].guid : 0, 0);
    rows.labels.push_back(std::move(label));
  }
  return rows;
}

Rows choose_rows(const fabric::Topology& topology, paths::Endpoints endpoints,
                 std::span<const localise::PairCount> tallies) {
  std::vector<bool> probed(endpoints.size());
  for (const localise::PairCount& tally : tallies) {
    probed[tally.src] = probed[tally.dst] = true;
  }
  std::vector<paths::EndpointId> used;
  for (paths::EndpointId id = 0; id < endpoints.size(); ++id) {
    if (probed[id]) {
      used.push_back(id);
    }
  }
  Rows hosts = rows_of_hosts(endpoints, used);
  if (std::string_view(hosts.by) == "host") {
    return hosts;
  }
  Rows leaves = rows_of_leaves(topology, endpoints, used);
  return leaves.labels.size() > 1 && leaves.labels.size() <= kMostLeafRows ? leaves : hosts;
}

}  // namespace

std::string compact(const Json& json) { return json_text(json) + '\n'; }

void LongArray::add(const Json& element) {
  text_ += text_.size() == 1 ? "" : ",";
  text_ += json_text(element);
}

std::string status_document(Duration report_age, const std::string& topology_version) {
  return compact({{"version", kVersion},
                  {"time", unix_now()},
                  {"report_age_seconds", to_seconds(report_age)},
                  {"topology_version", topology_version}});
}

std::string topology_document(const fabric::Topology& topology, const HostViews& hosts,
                              const std::string& version) {
  LongArray nodes;
  for (fabric::NodeId id = 0; id < topology.nodes.size(); ++id) {
    Json node = describe_node(topology.nodes[id]);
    put_known(node, "fabric", topology.fabric_of(id));
    nodes.add(node);
  }
  LongArray links;
  for (const fabric::Link& link : topology.links) {
    links.add(describe_link(topology, link));
  }
  LongArray agents;
  for (const auto& [name, host] : hosts) {
    agents.add(describe_agent(name, *host.status));
  }
  return bundle({{"version", json_text(Json(version))},
                 {"nodes", nodes.finish()},
                 {"links", links.finish()},
                 {"agents", agents.finish()}}) +
         '\n';
}

std::string heat_document(const fabric::Topology& topology, paths::Endpoints endpoints,
                          std::span<const localise::PairCount> tallies, Duration window) {
  struct Cell {
    std::uint64_t sent = 0;
    std::uint64_t lost = 0;
    double rtt_sum = 0;
    int timed = 0;
  };
  const Rows rows = choose_rows(topology, endpoints, tallies);
  std::map<std::pair<std::size_t, std::size_t>, Cell> sums;
  for (const localise::PairCount& tally : tallies) {
    Cell& cell = sums[{rows.of.at(tally.src), rows.of.at(tally.dst)}];
    cell.sent += tally.sent;
    cell.lost += tally.lost;
    if (tally.min_rtt_us > 0) {
      cell.rtt_sum += *tally.min_rtt_us;
      ++cell.timed;
    }
  }
  Json cells = Json::array();
  for (const auto& [place, cell] : sums) {
    const double rtt = std::round(cell.rtt_sum / std::max(cell.timed, 1) * 100) / 100;
    if (cell.sent > 0) {
      cells.push_back({place.first, place.second, cell.sent, cell.lost, rtt});
    }
  }
  return compact({{"by", rows.by},
                  {"seconds", window / 1s},
                  {"rows", rows.labels},
                  {"cells", std::move(cells)}});
}

std::string counters_document(const fabric::Topology& topology, const fabric::Counters& counters,
                              const fabric::ErrorGrowth& errors) {
  LongArray ports;
  for (fabric::LinkId id = 0; id < topology.links.size(); ++id) {
    for (const int side : {0, 1}) {
      const fabric::PortKey key = fabric::key_of(topology, topology.links[id].ends.at(side));
      const auto reading = counters.find(key);
      if (reading == counters.end()) {
        continue;
      }
      Json totals = Json::object();
      for (const fabric::Counter counter : fabric::kAllCounters) {
        put_known(totals, std::string(counter_name(counter)).c_str(), reading->second[counter]);
      }
      Json port = {{"guid", format_guid(key.guid)}, {"port", key.port}, {"totals", totals}};
      if (id < errors.links.size()) {
        const fabric::DirectionErrors& arriving = errors.links[id].at(1 - side);
        put_known(port, "damaged", arriving.damaged);
        put_known(port, "retrained", arriving.retrained);
        put_known(port, "discarded", errors.links[id].at(side).discarded);
      }
      ports.add(port);
    }
  }
  return bundle({{"seconds", json_text(Json(errors.seconds))}, {"ports", ports.finish()}}) + '\n';
}

std::string bundle(const Documents& documents) {
  std::string json = "{";
  for (const auto& [path, document] : documents) {
    json += (json.size() == 1 ? "" : ",") + json_text(Json(path)) + ':';
    json += document;
  }
  return std::move(json += '}');
}

}  // namespace ibmedic::web
