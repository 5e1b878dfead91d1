#include "daemon/query/directory.hpp"

#include <algorithm>
#include <set>

#include "lib/base/text.hpp"
#include "lib/diagnosis/paths/part.hpp"
#include "lib/fabric/names.hpp"
#include "lib/fabric/port_numbers.hpp"
#include "lib/fabric/subjects.hpp"

namespace ibmedic::query {
namespace {

using State = Port::State;

State state_of(const PortStatus& port) {
  if (port.info.active()) {
    return State::kUp;
  }
  return port.info.awaits_manager() ? State::kInactive
         : port.in_use              ? State::kDown
                                    : State::kUnused;
}

Port* find_end(std::vector<Port>& ports, const LinkEnd& end) {
  const auto found =
      std::ranges::find_if(ports, [&](const Port& one) { return paths::same_end(one.end, end); });
  return found == ports.end() ? nullptr : &*found;
}

void add_agent_ports(const Device& device, bool cabled, std::vector<Port>& ports) {
  // A topology.conf has one port for all of a host's rails.
  const Port shared = cabled || ports.empty() ? Port() : ports.front();
  if (!cabled && !device.agent->status->ports.empty()) {
    ports.clear();
  }
  for (const PortStatus& status : device.agent->status->ports) {
    const LinkEnd end = end_of(device.name, status.info);
    Port* port = find_end(ports, end);
    if (port == nullptr) {
      port = &ports.emplace_back(Port{.end = end, .far = shared.far, .place = shared.place});
    }
    port->status = &status;
    if (device.agent->presence == Presence::kReporting) {
      port->state = state_of(status);
    }
    if (const fabric::Lid lid = status.info.address.lid;
        port->lid == 0 && lid <= fabric::kMaxUnicastLid) {
      port->lid = lid;
    }
  }
}

void add_remembered(const Port& old, std::vector<Port>& ports) {
  Port* port = find_end(ports, old.end);
  if (port == nullptr) {
    ports.push_back(old);
  } else if (!port->far && old.far) {
    port->far = old.far;
    port->end.serial = old.end.serial;
    port->lid = port->lid == 0 ? old.lid : port->lid;
    port->state = port->state == State::kUnknown ? old.state : port->state;
    port->since = port->state == State::kDown ? old.since : 0;
  }
}

}  // namespace

Subject Port::subject() const {
  Subject link{.kind = Subject::Kind::kLink, .ends = {end}};
  if (far) {
    const bool comes_first = end.host.empty() && (!far->host.empty() || *far < end);
    link.ends.insert(comes_first ? link.ends.begin() : link.ends.end(), *far);
  }
  return link;
}

Subject Device::subject() const {
  return is_switch ? Subject{.kind = Subject::Kind::kSwitch, .name = name, .guid = guid}
                   : Subject{.kind = Subject::Kind::kHost, .host = name};
}

Directory::Directory(const RoundResult& result, std::span<const Subject> past) : result_(result) {
  by_guid_.reserve(2 * topology().nodes.size());
  for (const auto& [name, view] : result.hosts) {
    Device& device = add(name, false, 0);
    device.agent = &view;
    for (const PortStatus& port : view.status->ports) {
      by_guid_.emplace(port.info.guid, &device);
    }
  }
  for (fabric::NodeId id = 0; id < topology().nodes.size(); ++id) {
    const fabric::Node& node = topology().nodes[id];
    Device& device =
        node.host.empty() ? add(node.name, node.is_switch(), node.guid) : host(node.host);
    device.nodes.push_back(id);
    by_guid_[node.guid] = &device;
    for (const fabric::Port& port :
         std::span(node.ports).first(node.is_switch() ? 0 : node.ports.size())) {
      by_guid_[port.guid] = &device;
    }
    if (const std::string text = node.is_switch() ? lower_case(trim(node.description)) : "";
        !text.empty() && text != lower_case(node.name)) {
      by_name_.emplace(text, &device);
    }
  }
  by_guid_.erase(0);
  for (const FabricView::Readings& readings : result.fabric->readings) {
    for (const fabric::AbsentLink& link : *readings.absent) {
      remember(link.subject, link.removed ? State::kRemoved : State::kDown,
               static_cast<UnixTime>(link.since), link.lids);
    }
    for (const fabric::ListedCable& cable : readings.physical->listed) {
      remember(fabric::subject_of(cable.ends), State::kListed);
    }
  }
  for (const Finding& finding : result.report.findings) {
    remember(finding.subject, State::kUnknown);
  }
  for (const Subject& subject : past) {
    remember(subject, State::kUnknown);
  }
}

Device& Directory::add(const std::string& name, bool is_switch, fabric::Guid guid) {
  Device& device = devices_.emplace_back(Device{name, is_switch, guid});
  const std::string whole = lower_case(name);
  by_name_.emplace(whole, &device);
  if (const std::string key = fabric::host_key(name); key != whole) {
    by_name_.emplace(key, &device);
  }
  return device;
}

// A topology may spell an agent's host in another case.
Device& Directory::host(const std::string& name) {
  Device* alike = nullptr;
  for (auto [entry, last] = by_name_.equal_range(fabric::host_key(name)); entry != last; ++entry) {
    if (!entry->second->is_switch && (alike == nullptr || entry->second->name == name)) {
      alike = entry->second;
    }
  }
  return alike == nullptr ? add(name, false, 0) : *alike;
}

Device& Directory::owner(const LinkEnd& end) {
  const fabric::Guid key = fabric::key_of(end).guid;
  Device* device = end.host.empty() ? const_cast<Device*>(owner_of(end)) : &host(end.host);
  device = device == nullptr ? &add(end.name, true, end.guid) : device;
  by_guid_.emplace(key, device);
  return *device;
}

void Directory::remember(const Subject& subject, State state, UnixTime since,
                         std::array<fabric::Lid, 2> lids) {
  if (subject.kind == Subject::Kind::kSwitch) {
    owner({.name = subject.name, .guid = subject.guid});
  } else if (subject.kind == Subject::Kind::kHost) {
    Device& device = host(subject.host);
    if (subject.port != 0) {
      device.remembered.push_back(
          {{subject.host, 0, subject.port, subject.host, subject.device, subject.serial}});
    }
  }
  for (std::size_t side = 0; side < subject.ends.size(); ++side) {
    const LinkEnd& end = subject.ends[side];
    Device& device = owner(end);
    if (end.port != 0 || !end.device.empty()) {
      device.remembered.push_back(
          {end, subject.ends.size() == 2 ? std::optional(subject.ends[1 - side]) : std::nullopt,
           state, lids.at(side), since});
    }
  }
}

std::vector<const Device*> Directory::named(std::string_view name) const {
  std::vector<const Device*> found;
  const bool is_one_word = name.find(' ') == std::string_view::npos;
  for (const std::string& key : {lower_case(name), is_one_word ? fabric::host_key(name) : ""}) {
    if (found.empty() && !key.empty()) {
      for (auto [entry, last] = by_name_.equal_range(key); entry != last; ++entry) {
        found.push_back(entry->second);
      }
    }
  }
  if (std::ranges::count(found, name, &Device::name) > 0) {
    std::erase_if(found, [&](const Device* device) { return device->name != name; });
  }
  return found;
}

const Device* Directory::with_guid(fabric::Guid guid) const {
  const auto found = by_guid_.find(guid);
  return found == by_guid_.end() ? nullptr : found->second;
}

const Device* Directory::owner_of(const LinkEnd& end) const {
  if (end.guid != 0 && (end.host.empty() || with_guid(end.guid) != nullptr)) {
    return with_guid(end.guid);
  }
  const std::vector<const Device*> found = named(end.host.empty() ? end.name : end.host);
  return found.empty() ? nullptr : found.front();
}

std::vector<Port> Directory::cabled_ports(const Device& device) const {
  const std::set<std::string> swept = result_.fabric->swept_fabrics();
  std::vector<Port> ports;
  for (const fabric::NodeId node : device.nodes) {
    for (const fabric::PortNumber number : fabric::port_numbers(topology().nodes[node], 1)) {
      const fabric::PortRef place{node, number};
      if (topology().port(place).link != fabric::kNoLink) {
        ports.push_back({.end = fabric::link_end(topology(), place),
                         .far = fabric::link_end(topology(), topology().peer(place)),
                         .state = topology().nodes[node].is_traced()           ? State::kTraced
                                  : topology().port(place).inactive            ? State::kInactive
                                  : swept.contains(topology().fabric_of(node)) ? State::kUp
                                                                               : State::kListed,
                         .lid = topology().lid_of(place),
                         .place = place});
      }
    }
  }
  return ports;
}

void Directory::identify(Port& port) const {
  std::vector<LinkEnd> ends = {port.end};
  ends.resize(port.far ? 2 : 1, port.far.value_or(LinkEnd()));
  for (const FabricView::Readings& readings : result_.fabric->readings) {
    for (LinkEnd& end : ends) {
      const auto signal = readings.signals->find(fabric::key_of(end));
      if (signal != readings.signals->end() && signal->second.reading->module) {
        end.serial = signal->second.reading->module->serial;
      }
    }
    if (readings.comparison) {
      add_labels(*readings.comparison->labels, ends);
    }
  }
  port.end = ends.front();
  port.far = port.far ? std::optional(ends.back()) : std::nullopt;
}

std::vector<Port> Directory::ports_of(const Device& device) const {
  std::vector<Port> ports = cabled_ports(device);
  if (device.agent != nullptr) {
    add_agent_ports(device, topology().cabled, ports);
  }
  for (const Port& old : device.remembered) {
    if (old.state != State::kRemoved) {
      add_remembered(old, ports);
    }
  }
  for (Port& port : ports) {
    identify(port);
  }
  // So that mlx5_10 comes after mlx5_9.
  std::ranges::sort(ports, {}, [](const Port& port) {
    return std::tuple(port.end.device.size(), port.end.device, port.end.port,
                      port.far ? port.far->name : "");
  });
  return ports;
}

std::optional<Port> Directory::find_port(const LinkEnd& end) const {
  const Device* device = owner_of(end);
  std::vector<Port> ports = device == nullptr ? std::vector<Port>() : ports_of(*device);
  const Port* port = find_end(ports, end);
  return port == nullptr ? std::nullopt : std::optional(*port);
}

}  // namespace ibmedic::query
