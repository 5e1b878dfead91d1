#include "lib/diagnosis/load/target.hpp"

#include <algorithm>

#include "lib/base/text.hpp"
#include "lib/fabric/names.hpp"
#include "lib/fabric/subjects.hpp"
#include "lib/report/symptom.hpp"

namespace ibmedic::load {
namespace {

using paths::Part;

void add_host(const Site& site, const std::string& name, int port, Target& target) {
  for (paths::EndpointId id = 0; id < site.ports.size(); ++id) {
    const LinkEnd& end = site.endpoints[id].end;
    const bool is_whole = fabric::host_key(name) == fabric::host_key(end.host);
    if ((is_whole ? !site.ports[id].auxiliary : name == end.host + ' ' + end.device) &&
        (port == 0 || port == end.port)) {
      target.cables.push_back({Part::Kind::kOwnCable, id});
      target.subject = is_whole
                           ? Subject{.kind = Subject::Kind::kHost, .host = end.host}
                           : paths::subject_of(*site.model, site.endpoints, target.cables.back());
    }
  }
}

void add_switch(const Site& site, fabric::NodeId node, int port, Target& target) {
  const fabric::Topology& topology = site.model->topology();
  for (std::size_t number = 1; number < topology.nodes[node].ports.size(); ++number) {
    const fabric::PortRef own{node, static_cast<fabric::PortNumber>(number)};
    const fabric::LinkId link = topology.port(own).link;
    if (link == fabric::kNoLink || (port != 0 && port != own.port) ||
        topology.nodes[topology.peer(own).node].kind == fabric::NodeKind::kAggregation) {
      continue;
    }
    target.subject =
        port == 0 ? fabric::switch_subject(topology, node) : fabric::link_subject(topology, link);
    const std::size_t before = target.cables.size();
    if (topology.is_trunk(link)) {
      target.cables.push_back({Part::Kind::kTrunk, link});
    }
    for (paths::EndpointId id = 0; id < site.ports.size(); ++id) {
      if (site.endpoints[id].place == topology.peer(own)) {
        target.cables.push_back({Part::Kind::kOwnCable, id});
      }
    }
    if (target.cables.size() == before) {
      target.out_of_reach.push_back(fabric::link_subject(topology, link));
    }
  }
}

}  // namespace

bool Target::has(const Part& part) const { return std::ranges::count(cables, part) > 0; }

bool Target::covers(const Site& site, const Subject& other) const {
  if (part_id(other) == part_id(subject) ||
      (subject.kind == Subject::Kind::kHost && other.own_host() == subject.host) ||
      paths::is_cable_of(other, subject)) {
    return true;
  }
  return std::ranges::any_of(cables, [&](const Part& cable) {
    return part_id(paths::subject_of(*site.model, site.endpoints, cable)) == part_id(other);
  });
}

std::optional<Target> find_target(const Site& site, const std::string& name, int port) {
  Target target;
  add_host(site, name, port, target);
  const std::vector<fabric::Node>& nodes = site.model->topology().nodes;
  for (fabric::NodeId id = 0; id < nodes.size() && target.cables.empty(); ++id) {
    if (nodes[id].is_switch() && (nodes[id].name == name || format_guid(nodes[id].guid) == name)) {
      add_switch(site, id, port, target);
    }
  }
  return target.cables.empty() && target.out_of_reach.empty() ? std::nullopt
                                                              : std::optional(target);
}

}  // namespace ibmedic::load
