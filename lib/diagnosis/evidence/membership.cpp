#include "lib/diagnosis/evidence/membership.hpp"

#include <algorithm>
#include <numeric>

#include "lib/host/sysfs.hpp"

namespace ibmedic::diagnosis {
namespace {

using paths::EndpointId;

void find_neighbours(const paths::PathModel& model, Group& group) {
  auto& members = group.members;
  const auto is_listed = [&](const paths::Endpoint& one) {
    return one.place && !model.topology().nodes[one.place->node].is_traced();
  };
  if (std::ranges::all_of(group.endpoints, is_listed)) {
    return;
  }
  std::vector<EndpointId> ring(members.size());
  std::iota(ring.begin(), ring.end(), 0);
  std::ranges::sort(ring, by_rail_and_name,
                    [&](EndpointId id) -> auto& { return members[id].peer; });
  const auto size = std::ssize(ring);
  for (std::ptrdiff_t at = 0; at < size; ++at) {
    Member& member = members[ring[at]];
    if (is_listed(group.endpoints[ring[at]])) {
      continue;
    }
    const paths::SwitchId leaf = model.leaf_of(group.endpoints[ring[at]].place);
    for (const std::ptrdiff_t step : {1, -1, 2, -2}) {
      const EndpointId other = ring[(at + 2 * size + step) % size];
      if (members[other].host != member.host &&
          (leaf == paths::kNoSwitch || leaf == model.leaf_of(group.endpoints[other].place)) &&
          can_talk(member.peer.address, members[other].peer.address) &&
          std::ranges::count(member.neighbours, other) == 0) {
        member.neighbours.push_back(other);
      }
    }
  }
}

// A cabled topology is one of InfiniBand, and any from a file is that of jobs. A host's name must
// not draw its other ports into it.
bool may_have(const fabric::Topology& topology, const fabric::Node& adapter,
              const PortStatus& port) {
  if (adapter.is_traced()) {
    return !port.info.infiniband && adapter.device == port.info.device;
  }
  return !port.auxiliary && (port.info.infiniband || !topology.cabled);
}

void adopt(Group& group, Planner::Choice choice) {
  group.blind_trunks = choice.blind_trunks;
  group.pairs = std::move(choice.pairs);
  for (EndpointId id = 0; id < group.members.size(); ++id) {
    group.members[id].planned = choice.planned[id];
    for (const EndpointId neighbour : group.members[id].neighbours) {
      group.pairs.push_back({id, neighbour});
    }
  }
  std::erase_if(group.pairs, [&](paths::Pair pair) {
    return !can_talk(group.members[pair.src].peer.address, group.members[pair.dst].peer.address);
  });
  if (!std::ranges::is_sorted(group.pairs)) {
    std::ranges::sort(group.pairs);
  }
  group.pairs.erase(std::ranges::unique(group.pairs).begin(), group.pairs.end());
}

}  // namespace

const PortInfo& info_of(const Member& member) {
  return std::ranges::find(member.host->status->ports, member.peer.epoch, &PortStatus::epoch)->info;
}

bool by_rail_and_name(const Peer& a, const Peer& b) {
  const auto order = [](const Peer& peer) {
    return std::tuple<const std::string&, int, std::size_t, const std::string&>(
        peer.device, peer.port, peer.host.size(), peer.host);
  };
  return order(a) < order(b);
}

Membership::Membership(const Evidence& evidence, std::shared_ptr<const paths::PathModel> model,
                       const Reach& reach, bool routed, std::vector<FabricPorts> fabrics,
                       Planner* planner, Instant now)
    : model_(std::move(model)),
      traced_routes_(*model_, evidence.hop_addresses()),
      fabrics_(std::move(fabrics)),
      evidence_(&evidence),
      by_port_(evidence.port_count()) {
  std::vector<std::pair<const HostRecord*, const PortStatus*>> sources;
  for (const auto& [name, record] : evidence.hosts()) {
    for (const PortStatus& port : record.status->ports) {
      if (port.in_use) {
        ports_.push_back({name, port.info.device, static_cast<fabric::PortNumber>(port.info.number),
                          port.info.guid});
        sources.emplace_back(&record, &port);
      }
    }
  }
  const fabric::Topology& topology = model_->topology();
  places_ = fabric::join_ports(topology, ports_);

  for (std::size_t index = 0; index < sources.size(); ++index) {
    if (auto& place = places_[index];
        place && !may_have(topology, topology.nodes[place->node], *sources[index].second)) {
      place.reset();
    }
  }

  find_rails();

  std::vector<Member> members;
  std::vector<std::size_t> origins;
  std::vector<std::string> names;
  for (std::size_t index = 0; index < sources.size(); ++index) {
    const auto [record, port] = sources[index];
    const PortRecord* own = evidence.find_port(port->epoch);
    if (record->departed || own == nullptr || own->host != record || by_port_[own->id]) {
      continue;
    }
    by_port_[own->id].emplace();
    const bool placed = topology.cabled && places_[index];
    members.push_back(
        {.host = record,
         .port = own,
         .peer = make_peer(*record->status, *port, record->address),
         .reach_key =
             reach_key(ports_[index].host, port->info, placed) +
             (placed && port->info.infiniband ? topology.fabric_of(places_[index]->node) : ""),
         .reach_kind = reach_kind(port->info),
         .planned = planner != nullptr,
         .auxiliary = port->auxiliary});
    origins.push_back(index);
    names.push_back(reach.group_of(members.back().reach_key));
  }
  if (routed) {
    join_lone_ports(nullptr, members, names, now);
  }
  for (const FabricPorts& fabric : fabrics_) {
    if (fabric.routed) {
      join_lone_ports(&fabric, members, names, now);
    }
  }

  std::map<std::string, std::uint32_t> group_numbers;
  for (std::size_t index = 0; index < members.size(); ++index) {
    const std::uint32_t number = group_numbers.emplace(names[index], groups_.size()).first->second;
    Group& group = number == groups_.size() ? groups_.emplace_back() : groups_[number];
    const Member& member = group.members.emplace_back(std::move(members[index]));
    by_port_[member.port->id] = {number, static_cast<EndpointId>(group.endpoints.size())};
    group.port_ids.push_back(member.port->id);
    group.endpoints.push_back(
        {.end = end_of(member.peer.host, sources[origins[index]].second->info),
         .place = places_[origins[index]],
         .shares_place = shares_place(member.peer.host)});
  }
  for (const auto& [name, number] : group_numbers) {
    if (Group& group = groups_[number]; group.members.size() > 1) {
      find_neighbours(*model_, group);
      if (planner != nullptr) {
        adopt(group, planner->choose(name, model_, group.endpoints));
      }
    }
  }
  if (planner != nullptr) {
    planner->drop_unused();
  }
}

// Where all RoCE ports should reach each other, one that has reached nobody is held to that, beside
// the same port of a host that is next by name. A network whose ports reach each other, and have
// never reached the rest, is more likely apart by design.
void Membership::join_lone_ports(const FabricPorts* fabric, std::span<const Member> members,
                                 std::span<std::string> groups, Instant now) {
  constexpr Duration kTrials = 15s;
  const auto is_routed = [&](const Member& member) {
    return member.reach_kind == "roce" &&
           configured_fabric(member.peer.device, member.peer.port) == fabric;
  };
  std::map<std::string, std::size_t> sizes;
  for (const std::string& group : groups) {
    ++sizes[group];
  }
  std::map<std::string, std::string> nearest;  // by device
  for (std::size_t index = members.size(); index-- > 0;) {
    if (is_routed(members[index]) && sizes[groups[index]] > 1) {
      nearest[members[index].peer.device] = groups[index];
    }
  }
  for (std::size_t index = 0; index < members.size(); ++index) {
    const Member& member = members[index];
    if (!is_routed(member)) {
      continue;
    }
    std::string& group =
        nearest.try_emplace(member.peer.device, fabric == nullptr ? "roce" : "roce " + fabric->name)
            .first->second;
    if (sizes[groups[index]] > 1) {
      group = groups[index];
    } else if (now >= member.port->since + kTrials) {
      groups[index] = group;
    } else {
      holds_until_ = std::min(holds_until_, member.port->since + kTrials);
    }
  }
}

const FabricPorts* Membership::configured_fabric(const std::string& device, int port) const {
  const auto found = std::ranges::find_if(
      fabrics_, [&](const FabricPorts& one) { return host::matches(one.devices, device, port); });
  return found == fabrics_.end() ? nullptr : &*found;
}

void Membership::find_rails() {
  const fabric::Topology& topology = model_->topology();
  for (std::size_t index = 0; index < ports_.size() && !topology.fabrics.empty(); ++index) {
    if (const auto& place = places_[index]) {
      const std::string name = topology.fabric_of(place->node);
      std::string& known =
          rails_.try_emplace({ports_[index].device, ports_[index].port}, name).first->second;
      known = known == name ? name : "";
    }
  }
}

std::string Membership::fabric_of(const Subject& host_port) const {
  if (const auto place = place_of(host_port);
      place && model_->topology().cabled && !model_->topology().nodes[place->node].is_traced()) {
    return model_->topology().fabric_of(place->node);
  }
  if (const FabricPorts* fabric = configured_fabric(host_port.device, host_port.port)) {
    return fabric->name;
  }
  const auto rail = rails_.find({host_port.device, host_port.port});
  return rail == rails_.end() ? "" : rail->second;
}

bool Membership::shares_place(const std::string& host) const {
  return !model_->topology().cabled &&
         std::ranges::count_if(std::ranges::equal_range(ports_, host, {}, &fabric::AgentPort::host),
                               [&](const fabric::AgentPort& port) {
                                 return places_[&port - ports_.data()].has_value();
                               }) > 1;
}

std::optional<fabric::PortRef> Membership::place_of(const Subject& host_port) const {
  for (const fabric::AgentPort& port :
       std::ranges::equal_range(ports_, host_port.host, {}, &fabric::AgentPort::host)) {
    if (port.device == host_port.device && port.port == host_port.port &&
        !shares_place(port.host)) {
      return places_[&port - ports_.data()];
    }
  }
  return std::nullopt;
}

bool Membership::are_near(MemberRef one, MemberRef other) const {
  if (one.group != other.group) {
    return false;
  }
  const paths::Endpoints endpoints = groups_[one.group].endpoints;
  const paths::SwitchId leaf = model_->leaf_of(endpoints[one.id].place);
  return leaf == paths::kNoSwitch ? std::ranges::count(member(one).neighbours, other.id) > 0
                                  : leaf == model_->leaf_of(endpoints[other.id].place);
}

const MemberRef* Membership::find(Epoch port) const {
  const PortRecord* record = evidence_ == nullptr ? nullptr : evidence_->find_port(port);
  return record == nullptr ? nullptr : find_port(record->id);
}

}  // namespace ibmedic::diagnosis
