#pragma once

#include <memory>
#include <vector>

#include "lib/diagnosis/evidence/evidence.hpp"
#include "lib/diagnosis/evidence/reach.hpp"
#include "lib/diagnosis/evidence/traced_routes.hpp"
#include "lib/diagnosis/paths/endpoint.hpp"
#include "lib/diagnosis/paths/path_model.hpp"
#include "lib/diagnosis/plan/planner.hpp"
#include "lib/fabric/join.hpp"

namespace ibmedic::diagnosis {

// A port that answers probes, or did when its agent last reported.
struct Member {
  const HostRecord* host = nullptr;
  const PortRecord* port = nullptr;
  Peer peer;
  std::string reach_key;
  std::string reach_kind;
  // With no topology: the ports next to it by name, which as a rule share its switch. The same on
  // a traced leaf, since traces do not see the switches that only bridge.
  std::vector<paths::EndpointId> neighbours;
  bool planned = true;  // false until a large group's plan has taken it in
  bool auxiliary = false;
};

const PortInfo& info_of(const Member& member);

// Ports that should all reach each other. It is planned and judged apart from the other groups.
struct Group {
  std::vector<Member> members;
  std::vector<paths::Endpoint> endpoints;  // in step with the members
  std::vector<PortId> port_ids;            // the same
  std::vector<paths::Pair> pairs;
  std::size_t blind_trunks = 0;
};

struct MemberRef {
  std::uint32_t group = 0;
  paths::EndpointId id = 0;
};

// The ports that the configuration gives to a fabric.
struct FabricPorts {
  std::string name;
  std::vector<std::string> devices;  // patterns of DEVICE or DEVICE:PORT
  bool routed = false;               // its RoCE ports should all reach each other
};

// Who takes part, and where. It holds until the evidence's version, the model or the reach changes.
class Membership {
 public:
  Membership() = default;

  Membership(const Evidence& evidence, std::shared_ptr<const paths::PathModel> model,
             const Reach& reach, bool routed, std::vector<FabricPorts> fabrics, Planner* planner,
             Instant now);

  // When a port will have waited long enough to be tried against another group.
  Instant holds_until() const { return holds_until_; }

  const paths::PathModel& model() const { return *model_; }
  const TracedRoutes& traced_routes() const { return traced_routes_; }
  const std::vector<Group>& groups() const { return groups_; }
  const MemberRef* find(Epoch port) const;
  const MemberRef* find_port(PortId port) const {
    return port < by_port_.size() && by_port_[port] ? &*by_port_[port] : nullptr;
  }
  PortPair ports_of(MemberRef one, MemberRef other) const {
    return port_pair(member(one).port->id, member(other).port->id);
  }
  const Member& member(MemberRef ref) const { return groups_[ref.group].members[ref.id]; }
  const LinkEnd& end(MemberRef ref) const { return groups_[ref.group].endpoints[ref.id].end; }

  // On one leaf or, with no topology, next by name.
  bool are_near(MemberRef one, MemberRef other) const;

  // Every port of every host, whatever its state, and where the topology has it.
  const std::vector<fabric::AgentPort>& ports() const { return ports_; }
  const std::vector<std::optional<fabric::PortRef>>& places() const { return places_; }

  // Whether a topology.conf's one port for that host stands for several rails.
  bool shares_place(const std::string& host) const;

  // No value unless the topology tells where that port's own cable leads.
  std::optional<fabric::PortRef> place_of(const Subject& host_port) const;

  // By the topology, else by the configuration, else by the same port of other hosts. Empty where
  // that is not known, or the site has one fabric with no name.
  std::string fabric_of(const Subject& host_port) const;

 private:
  const FabricPorts* configured_fabric(const std::string& device, int port) const;
  void find_rails();
  // Those of one fabric that the configuration names or, with null, the others.
  void join_lone_ports(const FabricPorts* fabric, std::span<const Member> members,
                       std::span<std::string> groups, Instant now);

  std::shared_ptr<const paths::PathModel> model_ = std::make_shared<paths::PathModel>();
  TracedRoutes traced_routes_;
  std::vector<FabricPorts> fabrics_;
  std::map<std::pair<std::string, int>, std::string>
      rails_;  // the fabric of each, where it has one
  std::vector<Group> groups_;
  const Evidence* evidence_ = nullptr;
  std::vector<std::optional<MemberRef>> by_port_;
  Instant holds_until_ = Instant::max();
  std::vector<fabric::AgentPort> ports_;
  std::vector<std::optional<fabric::PortRef>> places_;
};

// The order in which racks are usually filled: by rail, then node9 before node10.
bool by_rail_and_name(const Peer& a, const Peer& b);

}  // namespace ibmedic::diagnosis
