#include "lib/fabric/cabling/port_finder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "lib/base/error.hpp"
#include "lib/base/text.hpp"
#include "lib/fabric/cable_claims.hpp"
#include "lib/fabric/names.hpp"
#include "lib/fabric/subjects.hpp"

namespace ibmedic::fabric {
namespace {

// "Blade 16_Port 2/20" has the letters "bladeport", and three numbers.
struct Label {
  std::string letters;
  std::vector<unsigned> numbers;
};

Label parse_label(std::string_view text) {
  constexpr unsigned kLargest = 9999;
  Label label;
  for (bool in_number = false; const unsigned char c : lower_case(text)) {
    if (std::isdigit(c) != 0) {
      unsigned& number = in_number ? label.numbers.back() : label.numbers.emplace_back();
      number = std::min((10 * number) + (c - '0'), kLargest);
    } else if (std::isalpha(c) != 0) {
      label.letters += static_cast<char>(c);
    }
    in_number = std::isdigit(c) != 0;
  }
  return label;
}

// With twin-port cages. The last port of each is inside it, as of an HDR switch.
bool is_ndr(const Node& node) {
  const std::size_t ports = node.ports.size() - 1;
  return node.device_id == 0xD2F2 || ports == 64 || ports == 65 || ports == 128 || ports == 129;
}

// 0 where the numbers fit no port of this model.
unsigned number_of(const Node& node, std::vector<unsigned> parts) {
  if (parts.size() <= 1) {
    return parts.empty() ? 0 : parts[0];
  }
  const bool ndr = is_ndr(node);
  const bool split = node.ports.size() - 1 > (ndr ? 65U : 41U);
  // The switch's own software puts its slot, which is 1, in front.
  if (parts[0] == 1 && (!ndr || parts.size() > 2)) {
    parts.erase(parts.begin());
  }
  const std::size_t halvings = (ndr ? 1 : 0) + (split ? 1 : 0);
  if (parts[0] == 0 || parts.size() > halvings + 1) {
    return 0;
  }
  parts.resize(halvings + 1, 1);
  unsigned index = parts[0] - 1;
  for (const unsigned half : std::span(parts).subspan(1)) {
    if (half != 1 && half != 2) {
      return 0;
    }
    index = (2 * index) + half - 1;
  }
  return index + 1;
}

unsigned number_of(const Node& node, const Label& label) {
  static const std::set<std::string_view> kPlain = {"",       "p",   "port", "ib",
                                                    "ibport", "swp", "eth",  "ethernet"};
  return kPlain.contains(label.letters) ? number_of(node, label.numbers) : 0;
}

struct AdapterPort {
  std::string device;    // in lower case; empty where a number stands for it
  unsigned adapter = 0;  // from 1; 0 where the name does not tell
  unsigned port = 0;     // 0 where none is given
};

// "HOST ibp11s0f0", "mlx5_0/P1", "HCA-1", "U2/P1", "P1", or the number of an adapter.
AdapterPort parse_adapter(const PlannedEnd& end) {
  std::string text = lower_case(end.number != 0 ? end.device : end.label);
  if (const std::size_t blank = end.name.find(' '); end.number == 0 && blank != std::string::npos) {
    text = lower_case(end.name.substr(blank + 1)) + '/' + text;
  } else if (const std::size_t end_of_host = text.find(' ');
             end_of_host != std::string::npos &&
             host_key(text.substr(0, end_of_host)) == host_key(end.name)) {
    text = trim(text.substr(end_of_host));
  }
  const std::size_t mark = text.find_first_of("/:");
  const Label port = parse_label(mark == std::string::npos ? "" : text.substr(mark));
  AdapterPort result{.device = std::string(trim(text.substr(0, mark))),
                     .port = port.numbers.empty() ? end.number : port.numbers.back()};
  const Label device = parse_label(result.device);
  static const std::set<std::string_view> kCounted = {"", "hca", "p", "port", "u"};
  if (device.letters == "mlx" && device.numbers.size() == 2) {
    result.adapter = device.numbers[1] + 1;
  } else if (kCounted.contains(device.letters) && device.numbers.size() == 1) {
    result.adapter = device.numbers[0];
    result.device = device.letters == "hca" ? result.device : "";
  }
  return result;
}

}  // namespace

unsigned port_of_label(const Node& chip, std::string_view label) {
  return number_of(chip, parse_label(label));
}

PortFinder::PortFinder(const Topology& topology) : topology_(topology) {
  for (NodeId id = 0; id < topology.nodes.size(); ++id) {
    const Node& node = topology.nodes[id];
    std::set<Guid> guids = {node.guid};
    for (const Port& port : node.ports) {
      guids.insert(port.guid);
    }
    for (const Guid guid : guids) {
      by_guid_[guid].push_back(id);
    }
    if (node.is_switch()) {
      for (const std::string& name :
           std::set{lower_case(node.name), lower_case(chassis_of(node)),
                    lower_case(trim(node.description)), format_guid(node.guid)}) {
        switches_[name].push_back(id);
      }
    } else if (!node.host.empty()) {
      hosts_[host_key(node.host)].push_back(id);
    }
  }
}

std::string PortFinder::node_of(PortRef port) const {
  const Node& node = topology_.nodes[port.node];
  return node.host.empty() ? lower_case(chassis_of(node)) : host_key(node.host);
}

std::optional<PortRef> PortFinder::on_switch(const PlannedEnd& end,
                                             const std::vector<NodeId>& chips) const {
  Label label = end.number != 0 ? Label{"", {end.number}} : parse_label(end.label);
  NodeId chip = chips.size() == 1 ? chips[0] : kNoNode;
  if ((label.letters == "bladeport" || label.letters == "lup") && label.numbers.size() == 3) {
    const std::string slot = fmt::format("/L{:02}/U{}", label.numbers[0], label.numbers[1]);
    const auto found = std::ranges::find_if(
        chips, [&](NodeId id) { return topology_.nodes[id].name.ends_with(slot); });
    if (found == chips.end()) {
      return std::nullopt;
    }
    chip = *found;
    label = {"", {label.numbers[2]}};
  } else if (label.letters == "up" && label.numbers.size() == 2) {
    label = {"", {label.numbers[1]}};
  }
  if (chip == kNoNode) {
    throw Error(fmt::format("{} is {} switches or chips, and \"{}\" does not say which", end.name,
                            chips.size(), end.label));
  }
  const unsigned number = number_of(topology_.nodes[chip], label);
  if (number == 0 || number > kMaxPortNumber) {
    throw Error(fmt::format("\"{}\" is no label of a port of {}; give the port's number", end.label,
                            end.name));
  }
  return PortRef{chip, static_cast<PortNumber>(number)};
}

std::optional<PortRef> PortFinder::on_host(const PlannedEnd& end,
                                           const std::vector<NodeId>& adapters) const {
  AdapterPort wanted = parse_adapter(end);
  const auto own_of = [&](NodeId id) {
    return parse_adapter({.label = topology_.nodes[id].device});
  };
  const auto is_alike = [&](NodeId id) {
    return parse_label(own_of(id).device).letters == parse_label(wanted.device).letters;
  };
  // mlx5_0 is HCA-1 or adapter 1, where the host does not use the plan's kind of name.
  const bool by_number = wanted.adapter != 0 && std::ranges::none_of(adapters, is_alike);
  const bool only_one =
      adapters.size() == 1 && (wanted.device.empty() || own_of(adapters[0]).device.empty());
  if (only_one && wanted.device.empty() && wanted.port == 0) {
    wanted.port = wanted.adapter;
  }
  for (const NodeId id : adapters) {
    const AdapterPort own = own_of(id);
    const bool named =
        only_one || (by_number ? own.adapter == wanted.adapter : own.device == wanted.device);
    const std::vector<Port>& ports = topology_.nodes[id].ports;
    for (PortNumber number = 1; named && number < ports.size(); ++number) {
      if (ports[number].link != kNoLink && (wanted.port == 0 || wanted.port == number)) {
        return PortRef{id, number};
      }
    }
  }
  return std::nullopt;
}

PortFinder::Found PortFinder::find(const PlannedEnd& end) const {
  const std::string first_word = end.name.substr(0, end.name.find(' '));
  Found found{.end = {.name = end.name, .guid = end.guid, .port = end.number},
              .node = lower_case(end.name)};
  if (const auto nodes = by_guid_.find(end.guid); end.guid != 0 && nodes != by_guid_.end()) {
    found.port = PortRef{nodes->second.front(), end.number};
  } else if (const auto chips =
                 switches_.find(switches_.contains(found.node) ? found.node : host_key(end.name));
             chips != switches_.end()) {
    found.has_node = true;
    found.port = on_switch(end, chips->second);
  } else if (const auto adapters = hosts_.find(host_key(first_word)); adapters != hosts_.end()) {
    found.has_node = true;
    found.port = on_host(end, adapters->second);
    found.node = adapters->first;
    found.end.name = found.end.host = topology_.nodes[adapters->second.front()].host;
    found.end.device = parse_adapter(end).device.empty() ? ""
                       : end.number != 0                 ? end.device
                                                         : parse_adapter(end).device;
  } else if (!end.device.empty() || end.label.starts_with(end.name + ' ')) {
    found.end.host = end.name;
    found.end.device = end.device.empty() ? end.label.substr(end.name.size() + 1) : end.device;
  }
  if (found.port) {
    const Node& node = topology_.nodes[found.port->node];
    found.has_node = true;
    found.node = node_of(*found.port);
    // A file may list only the ports that have cables.
    if (found.port->port < node.ports.size()) {
      found.end = link_end(topology_, *found.port);
    } else {
      found.end = {node.name, node.guid, found.port->port};
      found.port.reset();
    }
  }
  return found;
}

}  // namespace ibmedic::fabric
