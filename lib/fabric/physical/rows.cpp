#include "lib/fabric/physical/rows.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "lib/fabric/names.hpp"

namespace ibmedic::fabric {
namespace {

PortName identity_of(const PortName& port) {
  return {port.guid, port.guid == 0 ? port.name : "", port.port};
}

void merge_into(PortRow& row, const PortRow& later) {
  PortReading reading = *later.reading;
  if (!reading.totals) {
    reading.totals = row.reading->totals;
    reading.earlier = row.reading->earlier;
  } else if (row.reading->totals && *row.reading->totals != *reading.totals) {
    reading.earlier = row.reading->totals;
  }
  reading.module = reading.module ? reading.module : row.reading->module;
  reading.fec = reading.fec ? reading.fec : row.reading->fec;
  row.own.name = row.own.name.empty() ? later.own.name : row.own.name;
  row.peer = later.peer == PortName() ? row.peer : later.peer;
  row.rate = later.rate == Rate() ? row.rate : later.rate;
  row.reading = std::make_shared<const PortReading>(std::move(reading));
}

// The cabled ports, by every way in which a table may name them.
std::map<PortName, PortRef> index_cabled_ports(const Topology& topology) {
  std::map<PortName, PortRef> index;
  for (const Link& link : topology.cabled ? topology.links : std::vector<Link>()) {
    for (const PortRef end : link.ends) {
      const Node& node = topology.nodes[end.node];
      for (const PortName& name :
           {PortName{node.guid, "", end.port}, PortName{topology.guid_of(end), "", end.port},
            PortName{0, node.name, end.port}, PortName{0, node.description, end.port}}) {
        // A name that two nodes share is neither's.
        if (const auto [entry, fresh] = index.emplace(name, end); !fresh && entry->second != end) {
          entry->second = {};
        }
      }
    }
  }
  return index;
}

// Only "HOST DEVICE" tells an adapter from a switch.
LinkEnd end_of(const PortName& port) {
  Node node{.kind = NodeKind::kAdapter, .guid = port.guid};
  describe_node(node, port.name);
  if (!node.device.empty() && port.port <= 2) {
    return {node.host, port.guid, port.port, node.host, node.device};
  }
  node.kind = NodeKind::kSwitch;
  describe_node(node, port.name);
  return {port == PortName() ? "" : node.name, port.guid, port.port};
}

// Finds the row of each cable's other end: by its port, or as the only cable between two nodes.
class FarEnds {
 public:
  explicit FarEnds(const std::vector<const PortRow*>& rows) {
    for (const PortRow* row : rows) {
      by_port_[identity_of(row->own)] = row;
      by_names_.emplace(std::pair(row->own.name, row->peer.name), row);
    }
  }

  const PortRow* find(const PortRow& row) const {
    if (const auto found = by_port_.find(identity_of(row.peer));
        row.peer.port != 0 && found != by_port_.end()) {
      return found->second;
    }
    const std::pair back(row.peer.name, row.own.name);
    return !back.first.empty() && is_single(back) && is_single({back.second, back.first})
               ? by_names_.find(back)->second
               : nullptr;
  }

 private:
  using Names = std::pair<std::string, std::string>;

  bool is_single(const Names& names) const {
    const auto [first, end] = by_names_.equal_range(names);
    return first != end && std::next(first) == end;
  }

  std::map<PortName, const PortRow*> by_port_;
  std::multimap<Names, const PortRow*> by_names_;
};

void list_cables(const std::vector<const PortRow*>& rows, std::vector<ListedCable>& cables) {
  const FarEnds far_ends(rows);
  std::set<const PortRow*> listed;
  for (const PortRow* row : rows) {
    if (!listed.insert(row).second) {
      continue;
    }
    const PortRow* far = far_ends.find(*row);
    far = far != nullptr && listed.insert(far).second ? far : nullptr;
    ListedCable& cable = cables.emplace_back(
        ListedCable{.ends = {end_of(row->own), end_of(far == nullptr ? row->peer : far->own)},
                    .readings = {row->reading, far == nullptr ? nullptr : far->reading},
                    .rate = row->rate});
    if (cable.ends[0].host.empty() && !cable.ends[1].host.empty()) {
      std::ranges::reverse(cable.ends);
      std::ranges::reverse(cable.readings);
    }
  }
}

}  // namespace

std::vector<PortRow> merge_rows(std::vector<PortRow> rows) {
  std::vector<std::size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](std::size_t index) { return std::pair(rows[index].time, index); });
  std::map<PortName, PortRow> ports;
  for (const std::size_t index : order) {
    if (const auto [known, fresh] = ports.try_emplace(identity_of(rows[index].own), rows[index]);
        !fresh) {
      merge_into(known->second, rows[index]);
    }
  }
  rows.clear();
  for (auto& [name, row] : ports) {
    rows.push_back(std::move(row));
  }
  return rows;
}

void add_rows(std::span<const PortRow> rows, Fabric& fabric) {
  if (rows.empty()) {
    return;
  }
  const std::map<PortName, PortRef> index = index_cabled_ports(fabric.topology);
  auto layer = std::make_shared<PhysicalLayer>(*fabric.physical);
  std::vector<const PortRow*> unplaced;
  for (const PortRow& row : rows) {
    const auto place = index.find(identity_of(row.own));
    if (place == index.end() || place->second.node == kNoNode) {
      unplaced.push_back(&row);
    } else if (ReadingPtr& known = layer->ports[key_of(fabric.topology, place->second)]; !known) {
      known = row.reading;
    } else if (!known->totals || !known->module) {
      PortRow both = row;
      merge_into(both, {.reading = known});
      known = both.reading;
    }
  }
  list_cables(unplaced, layer->listed);
  fabric.physical = std::move(layer);
}

}  // namespace ibmedic::fabric
