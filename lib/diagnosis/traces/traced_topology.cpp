#include "lib/diagnosis/traces/traced_topology.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "lib/base/error.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/traces/switches.hpp"
#include "lib/fabric/cable_claims.hpp"
#include "lib/fabric/names.hpp"
#include "lib/host/interfaces.hpp"

namespace ibmedic::traces {
namespace {

using fabric::NodeId;
using fabric::PortRef;

struct HostPort {
  std::string host;
  std::string device;
  fabric::PortNumber number = 0;
  HopId gateway = 0;
};

std::vector<HostPort> list_host_ports(const diagnosis::Evidence& evidence, const Steps& steps) {
  std::vector<HostPort> ports;
  for (const auto& [name, record] : evidence.hosts()) {
    for (const PortStatus& status : record.status->ports) {
      const auto id = record.ports.find(status.info.key());
      const auto leaf =
          id == record.ports.end() ? steps.leaves().end() : steps.leaves().find(id->second);
      if (leaf != steps.leaves().end() && status.info.number > 0 &&
          status.info.number <= fabric::kMaxPortNumber) {
        ports.push_back({name, status.info.device,
                         static_cast<fabric::PortNumber>(status.info.number),
                         leaf->second.gateway});
      }
    }
  }
  return ports;
}

class Builder {
 public:
  Builder(const diagnosis::Evidence& evidence, const Steps& steps, const Names& names)
      : addresses_(evidence.hop_addresses()),
        names_(names),
        switches_(find_switches(steps, addresses_, names)),
        host_ports_(list_host_ports(evidence, steps)) {
    for (HopId hop = 1; hop < addresses_.size(); ++hop) {
      order_.emplace(host::parse_ip(addresses_[hop]).value_or(Gid()), hop);
    }
    for (const auto& [step, until] : steps.steps()) {
      if (switches_.of[step.first] != switches_.of[step.second]) {
        entries_[{switches_.of[step.first], switches_.of[step.second]}].insert(
            addresses_[step.second]);
      }
    }
  }

  fabric::Topology build(bool is_final) {
    std::set<HopId> joined;
    for (const auto& [way, addresses] : entries_) {
      if (entries_.contains({way.second, way.first})) {
        joined.insert(way.first);
      }
    }
    const bool lacks_spines = joined.empty() && is_final && !entries_.empty();
    for (const HostPort& port : lacks_spines ? host_ports_ : std::span<const HostPort>()) {
      joined.insert(switches_.of[port.gateway]);
    }
    add_switches(joined);
    std::ranges::for_each(host_ports_, std::bind_front(&Builder::add_host_port, this));
    if (lacks_spines) {
      add_unknown_spines();
    } else {
      add_trunks();
    }
    add_other_addresses();
    return std::move(topology_);
  }

 private:
  [[nodiscard]] SwitchPort name_of(const std::string& address) const {
    const auto known = names_.of_address.find(address);
    return known == names_.of_address.end() ? SwitchPort() : known->second;
  }

  [[nodiscard]] SwitchPort far_end_of(const HostPort& port) const {
    for (const std::string& device : {port.device, std::string()}) {
      if (const auto known = names_.of_host_port.find({fabric::host_key(port.host), device});
          known != names_.of_host_port.end()) {
        return known->second;
      }
    }
    return {};
  }

  // By its hosts' cables, else by DNS, else by its lowest address. A leaf's gateway is known first,
  // so it counts as the lowest. A name that several would have is none.
  void add_switches(const std::set<HopId>& joined) {
    std::map<HopId, std::pair<std::string, std::string>> texts;  // the name and the address
    std::set<HopId> gateways;
    for (const HostPort& port : host_ports_) {
      std::string& name = texts[switches_.of[port.gateway]].first;
      name = name.empty() ? far_end_of(port).name : name;
      gateways.insert(port.gateway);
    }
    std::vector<HopId> in_order;
    for (const bool of_gateway : {true, false}) {
      for (const auto& [gid, hop] : order_) {
        if (gateways.contains(hop) == of_gateway && joined.contains(switches_.of[hop])) {
          auto& [name, address] = texts[switches_.of[hop]];
          name = name.empty() ? name_of(addresses_[hop]).name : name;
          in_order.resize(in_order.size() + (address.empty() ? 1 : 0), switches_.of[hop]);
          address = address.empty() ? addresses_[hop] : address;
        }
      }
    }
    std::map<std::string, int> uses;
    std::ranges::for_each(in_order, [&](HopId id) { ++uses[texts[id].first]; });
    for (const HopId id : in_order) {
      const auto& [name, address] = texts[id];
      nodes_[id] = add_switch(name.empty() || uses[name] > 1 ? address : name);
    }
  }

  NodeId add_switch(const std::string& name) {
    topology_.nodes.push_back({.name = printable(name), .ports = {{}}, .interfaces = {{}}});
    return topology_.nodes.size() - 1;
  }

  PortRef add_port(NodeId node, const std::string& address, const std::string& label) {
    fabric::Node& owner = topology_.nodes[node];
    // The numbers would run out only if all addresses passed for one switch's.
    if (owner.ports.size() == UINT16_MAX) {
      throw Error("the traces show a switch with too many ports");
    }
    owner.ports.emplace_back();
    owner.interfaces.push_back({address, printable(label)});
    return {node, static_cast<fabric::PortNumber>(owner.ports.size() - 1)};
  }

  void add_host_port(const HostPort& port) {
    const auto leaf = nodes_.find(switches_.of[port.gateway]);
    if (leaf == nodes_.end()) {
      return;
    }
    fabric::Node& adapter =
        topology_.nodes.emplace_back(fabric::Node{.kind = fabric::NodeKind::kAdapter,
                                                  .name = port.host + ' ' + port.device,
                                                  .host = port.host,
                                                  .device = port.device});
    adapter.ports.resize(port.number + 1);
    adapter.interfaces.resize(adapter.ports.size());
    const PortRef own{static_cast<NodeId>(topology_.nodes.size() - 1), port.number};
    topology_.connect(own,
                      add_port(leaf->second, addresses_[port.gateway], far_end_of(port).label));
  }

  void add_unknown_spines() {
    const std::size_t leaves = nodes_.size();
    const NodeId spines = add_switch(kUnknownSpines);
    for (NodeId leaf = 0; leaf < leaves; ++leaf) {
      const PortRef up = add_port(leaf, "", "");
      topology_.connect(up, add_port(spines, "", ""));
    }
  }

  void add_trunks() {
    std::map<std::pair<NodeId, NodeId>, std::array<std::set<std::string>, 2>> trunks;
    for (const auto& [way, addresses] : entries_) {
      if (nodes_.contains(way.first) && nodes_.contains(way.second)) {
        const NodeId from = nodes_[way.first];
        const NodeId to = nodes_[way.second];
        trunks[std::minmax(from, to)].at(to < from ? 0 : 1) = addresses;
      }
    }
    for (auto& [nodes, addresses] : trunks) {
      const auto cables = pair_ends(std::move(addresses));
      const auto [first, end] =
          names_.of_trunk.equal_range({lower_case(topology_.nodes[nodes.first].name),
                                       lower_case(topology_.nodes[nodes.second].name)});
      const bool is_planned = cables.size() == 1 && std::distance(first, end) == 1;
      for (const auto& [one, other] : cables) {
        const PortRef near =
            add_port(nodes.first, one, is_planned ? first->second[0] : name_of(one).label);
        topology_.connect(near, add_port(nodes.second, other,
                                         is_planned ? first->second[1] : name_of(other).label));
      }
    }
  }

  // The cables between two switches, by the addresses that each has answered from.
  [[nodiscard]] std::vector<std::array<std::string, 2>> pair_ends(
      std::array<std::set<std::string>, 2> ends) const {
    const auto only = [](const std::set<std::string>& all) {
      return all.size() == 1 ? *all.begin() : "";
    };
    if (!switches_.by_ingress || std::max(ends[0].size(), ends[1].size()) == 1) {
      return {{only(ends[0]), only(ends[1])}};
    }
    std::vector<std::array<std::string, 2>> cables;
    for (const std::string& address : ends[0]) {
      const std::string& mate =
          addresses_[switches_.mates[order_.at(host::parse_ip(address).value_or(Gid()))]];
      cables.push_back({address, ends[1].erase(mate) > 0 ? mate : ""});
    }
    for (const std::string& address : ends[1]) {
      cables.push_back({"", address});
    }
    return cables;
  }

  // So that each hop of a trace finds its switch.
  void add_other_addresses() {
    for (const auto& [gid, hop] : order_) {
      if (const auto node = nodes_.find(switches_.of[hop]);
          node != nodes_.end() &&
          std::ranges::count(topology_.nodes[node->second].interfaces, addresses_[hop],
                             &fabric::Interface::address) == 0) {
        add_port(node->second, addresses_[hop], "");
      }
    }
  }

  const diagnosis::HopAddresses& addresses_;
  const Names& names_;
  Switches switches_;
  std::vector<HostPort> host_ports_;
  std::map<Gid, HopId> order_;
  // For a way from one switch to another, the addresses that the second has answered from.
  std::map<std::pair<HopId, HopId>, std::set<std::string>> entries_;
  std::map<HopId, NodeId> nodes_;
  fabric::Topology topology_;
};

}  // namespace

fabric::Topology make_topology(const diagnosis::Evidence& evidence, const Steps& steps,
                               const Names& names, bool is_final) {
  return Builder(evidence, steps, names).build(is_final);
}

}  // namespace ibmedic::traces
