#include "lib/diagnosis/evidence/membership.hpp"

#include <algorithm>
#include <numeric>

namespace ibmedic::cluster {
namespace {

using paths::EndpointId;

void find_neighbours(Group& group) {
  auto& members = group.members;
  if (std::ranges::all_of(group.endpoints, [](const auto& one) { return one.place.has_value(); })) {
    return;
  }
  std::vector<EndpointId> ring(members.size());
  std::iota(ring.begin(), ring.end(), 0);
  std::ranges::sort(ring, by_rail_and_name,
                    [&](EndpointId id) -> auto& { return members[id].peer; });
  const auto size = std::ssize(ring);
  for (std::ptrdiff_t at = 0; at < size; ++at) {
    Member& member = members[ring[at]];
    if (group.endpoints[ring[at]].place) {
      continue;
    }
    for (const std::ptrdiff_t step : {1, -1, 2, -2}) {
      const EndpointId other = ring[(at + 2 * size + step) % size];
      if (members[other].host != member.host &&
          can_talk(member.peer.address, members[other].peer.address) &&
          std::ranges::count(member.neighbours, other) == 0) {
        member.neighbours.push_back(other);
      }
    }
  }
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
                       const Reach& reach, bool routed, Planner& planner)
    : model_(std::move(model)) {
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
    // A cabled topology is one of InfiniBand, and any is that of jobs. A host's name must not draw
    // its other ports into it.
    if (const PortStatus* port = sources[index].second;
        port->auxiliary || (topology.physical && !port->info.infiniband)) {
      places_[index].reset();
    }
  }

  std::map<std::string, std::uint32_t> group_numbers;
  for (std::size_t index = 0; index < sources.size(); ++index) {
    const auto [record, port] = sources[index];
    if (record->departed || port->epoch == 0 || refs_.contains(port->epoch)) {
      continue;
    }
    const std::string& host = ports_[index].host;
    Member member{
        .host = record,
        .peer = make_peer(*record->status, *port, record->address),
        .reach_key = reach_key(host, port->info, topology.physical && places_[index], routed),
        .reach_kind = reach_kind(port->info),
        .auxiliary = port->auxiliary};
    const std::uint32_t number =
        group_numbers.emplace(reach.group_of(member.reach_key), groups_.size()).first->second;
    Group& group = number == groups_.size() ? groups_.emplace_back() : groups_[number];
    refs_[port->epoch] = {number, static_cast<EndpointId>(group.members.size())};
    group.members.push_back(std::move(member));
    group.endpoints.push_back({.end = end_of(host, port->info),
                               .place = places_[index],
                               .shares_place = shares_place(host)});
  }
  for (const auto& [name, number] : group_numbers) {
    if (Group& group = groups_[number]; group.members.size() > 1) {
      find_neighbours(group);
      adopt(group, planner.choose(name, model_, group.endpoints));
    }
  }
  planner.drop_unused();
}

bool Membership::shares_place(const std::string& host) const {
  return !model_->topology().physical &&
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
  const auto ref = refs_.find(port);
  return ref == refs_.end() ? nullptr : &ref->second;
}

}  // namespace ibmedic::cluster
