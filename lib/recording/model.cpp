#include "lib/recording/model.hpp"

#include <algorithm>

#include "lib/base/error.hpp"
#include "lib/fabric/cable_claims.hpp"
#include "lib/fabric/size_limit.hpp"

namespace ibmedic::recording {
namespace {

using fabric::PortRef;
using fabric::Topology;

void require(bool holds) {
  if (!holds) {
    throw Error("its topology is damaged");
  }
}

void require_sound(const Topology& topology) {
  fabric::SizeLimit limit;
  std::size_t cabled = 0;
  for (const fabric::Node& node : topology.nodes) {
    limit.add_node(node.kind, "");
    limit.add_ports(node.ports.size());
    require(node.kind <= fabric::NodeKind::kRouter && !node.ports.empty() &&
            (!node.is_traced() || node.interfaces.size() == node.ports.size()) &&
            (!topology.cabled || node.is_traced() ||
             node.ports.size() <= fabric::kMaxPortNumber + 1U) &&
            node.ports.size() <= UINT16_MAX);
    cabled += std::ranges::count_if(
        node.ports, [](const fabric::Port& port) { return port.link != fabric::kNoLink; });
  }
  require(cabled == 2 * topology.links.size());
  for (fabric::LinkId id = 0; id < topology.links.size(); ++id) {
    const fabric::Link& link = topology.links[id];
    for (const PortRef end : link.ends) {
      require(end.node < topology.nodes.size() && end.port > 0 &&
              end.port < topology.nodes[end.node].ports.size() && topology.port(end).link == id);
    }
    require(link.ends[0] != link.ends[1] && link.active.speed <= fabric::Speed::kXdr &&
            (!topology.is_trunk(id) || topology.nodes[link.ends[1].node].is_switch()));
  }
  require(std::ranges::is_sorted(topology.fabrics, {}, &fabric::NamedFabric::first_node));
}

}  // namespace

Model to_stored(const paths::PathModel& model) {
  Model stored{model.topology()};
  for (const fabric::SubnetRoutes& subnet : model.routes()) {
    std::vector<Model::Table>& tables = stored.subnets.emplace_back(subnet.first_node).tables;
    tables.reserve(subnet.routes->tables.size());
    for (const std::vector<std::uint8_t>& table : subnet.routes->tables) {
      tables.push_back({table});
    }
  }
  return stored;
}

std::shared_ptr<const paths::PathModel> from_stored(Model model) {
  require_sound(model.topology);
  require(std::ranges::is_sorted(model.subnets, {}, &Model::Subnet::first_node));
  std::vector<fabric::SubnetRoutes> subnets;
  for (Model::Subnet& subnet : model.subnets) {
    require(subnet.first_node + subnet.tables.size() <= model.topology.nodes.size());
    auto routes = std::make_shared<fabric::Routes>();
    for (Model::Table& table : subnet.tables) {
      routes->tables.push_back(std::move(table.ports));
    }
    subnets.push_back({std::move(routes), subnet.first_node});
  }
  return std::make_shared<paths::PathModel>(std::make_shared<Topology>(std::move(model.topology)),
                                            std::move(subnets));
}

}  // namespace ibmedic::recording
