#include "lib/diagnosis/paths/part.hpp"

#include <algorithm>

#include "lib/fabric/subjects.hpp"

namespace ibmedic::paths {
namespace {

template <typename Value>
bool agree(const Value& a, const Value& b) {
  return a == Value{} || b == Value{} || a == b;
}

bool same_link(const std::vector<LinkEnd>& a, const std::vector<LinkEnd>& b) {
  if (a.size() == 2 && b.size() == 2) {
    return (same_end(a[0], b[0]) && same_end(a[1], b[1])) ||
           (same_end(a[0], b[1]) && same_end(a[1], b[0]));
  }
  return !a.empty() && !b.empty() && same_end(a[0], b[0]);
}

Subject own_cable_subject(const fabric::Topology& topology, const Endpoint& endpoint) {
  Subject subject{.kind = Subject::Kind::kLink, .ends = {endpoint.end}};
  if (endpoint.place && !endpoint.shares_place) {
    if (const fabric::PortRef peer = topology.peer(*endpoint.place); peer.node != fabric::kNoNode) {
      subject.ends.push_back(fabric::link_end(topology, peer));
    }
  }
  return subject;
}

std::optional<Part> find_cable(const PathModel& model, Endpoints endpoints,
                               const std::vector<LinkEnd>& ends) {
  for (EndpointId id = 0; id < endpoints.size() && !ends.empty(); ++id) {
    if (same_end(endpoints[id].end, ends.front())) {
      return Part{.kind = Part::Kind::kOwnCable, .id = id};
    }
  }
  const fabric::Topology& topology = model.topology();
  for (fabric::LinkId link = 0; link < topology.links.size(); ++link) {
    const auto may_be = [&](fabric::PortRef end) {
      return ends.empty() || agree(ends.front().guid, topology.guid_of(end));
    };
    if (topology.is_trunk(link) && std::ranges::any_of(topology.links[link].ends, may_be) &&
        same_link(fabric::link_subject(topology, link).ends, ends)) {
      return Part{.kind = Part::Kind::kTrunk, .id = link};
    }
  }
  return std::nullopt;
}

}  // namespace

bool same_end(const LinkEnd& a, const LinkEnd& b) {
  if (a.guid != 0 && b.guid != 0) {
    return a.guid == b.guid && agree(a.port, b.port);
  }
  if (!a.address.empty() && !b.address.empty()) {
    return a.address == b.address;
  }
  return a.name == b.name && agree(a.device, b.device) && agree(a.port, b.port);
}

Subject subject_of(const PathModel& model, Endpoints endpoints, const Part& part) {
  switch (part.kind) {
    case Part::Kind::kOwnCable:
      return own_cable_subject(model.topology(), endpoints[part.id]);
    case Part::Kind::kTrunk:
      return fabric::link_subject(model.topology(), part.id);
    case Part::Kind::kSwitch:
      return fabric::switch_subject(model.topology(), model.node_of(part.id));
    case Part::Kind::kPair: {
      Subject pair{
          .kind = Subject::Kind::kPair,
          .hosts = {host_label(endpoints[part.id].end), host_label(endpoints[part.other].end)}};
      std::ranges::sort(pair.hosts);
      return pair;
    }
    default:
      return {.kind = Subject::Kind::kFabric};
  }
}

std::optional<Part> find_part(const PathModel& model, Endpoints endpoints, const Subject& subject) {
  if (subject.kind == Subject::Kind::kLink) {
    return find_cable(model, endpoints, subject.ends);
  }
  for (SwitchId id = 0; id < model.switch_count(); ++id) {
    if (same_subject(subject, fabric::switch_subject(model.topology(), model.node_of(id)))) {
      return Part{.kind = Part::Kind::kSwitch, .id = id};
    }
  }
  return std::nullopt;
}

bool same_subject(const Subject& a, const Subject& b) {
  if (a.kind == Subject::Kind::kLink && b.kind == a.kind) {
    return same_link(a.ends, b.ends);
  }
  if (a.kind == Subject::Kind::kSwitch && b.kind == a.kind) {
    return same_end({.name = a.name, .guid = a.guid}, {.name = b.name, .guid = b.guid});
  }
  return a == b;
}

bool is_cable_of(const Subject& link, const Subject& owner) {
  return link.kind == Subject::Kind::kLink && owner.kind == Subject::Kind::kSwitch &&
         std::ranges::any_of(link.ends, [&](const LinkEnd& end) {
           return end.host.empty() && same_end(end, {.name = owner.name, .guid = owner.guid});
         });
}

}  // namespace ibmedic::paths
