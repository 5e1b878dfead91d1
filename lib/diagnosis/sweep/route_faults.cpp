// Follows the routes from each switch that has hosts to each host. Other entries do not matter:
// up/down routing, for one, leaves spines with no route to each other.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "lib/diagnosis/sweep/checks.hpp"
#include "lib/fabric/subjects.hpp"

namespace ibmedic::fabric {
namespace {

// With more switches at fault than this, the cause is the subnet manager's.
constexpr std::size_t kMaxSwitchFindings = 3;

struct Fault {
  std::set<NodeId> switches;  // where the routes end, or the loop's
  std::set<PortRef> destinations;
  std::string example;
};

using Faults = std::map<NodeId, Fault>;  // by the first of its switches

class RouteWalker {
 public:
  RouteWalker(const Fabric& fabric, const PortKeys& explained)
      : topology_(fabric.topology),
        routes_(fabric.routes),
        explained_(explained),
        walk_of_(topology_.nodes.size()) {
    std::vector<PortRef> hosts = topology_.host_ports();
    std::erase_if(hosts, [&](PortRef host) {
      return topology_.port(host).lid == 0 || topology_.port(host).inactive;
    });
    std::set<NodeId> leaves;
    for (const PortRef host : hosts) {
      leaves.insert(topology_.peer(host).node);
    }
    // A LID with two owners has no right route, and a finding of its own.
    const auto owners = lid_owners(topology_);
    for (const PortRef host : hosts) {
      const Port& port = topology_.port(host);
      for (unsigned path = 0; path < 1U << port.lmc; ++path) {
        if (owners.at(port.lid + path).size() > 1) {
          continue;
        }
        const std::size_t first_walk = walk_ + 1;
        for (const NodeId leaf : leaves) {
          follow(leaf, host, static_cast<Lid>(port.lid + path), first_walk);
        }
      }
    }
  }

  Faults loops;
  Faults dead_ends;

 private:
  // Stops at a switch that a walk to the same LID has passed, so each LID costs one pass in all.
  void follow(NodeId at, PortRef destination, Lid lid, std::size_t first_walk) {
    ++walk_;
    while (routes_.has_table(at) && walk_of_[at] < first_walk) {
      walk_of_[at] = walk_;
      const PortRef exit{.node = at, .port = routes_.out_port(at, lid)};
      const bool exists = exit.port != kNoRoute && exit.port < topology_.nodes[at].ports.size();
      const PortRef entry = exists ? topology_.peer(exit) : PortRef{};
      if (entry.node == kNoNode || !topology_.nodes[entry.node].is_switch()) {
        const bool unknown =
            exists && (topology_.port(exit).silent || explained_.contains(key_of(topology_, exit)));
        if (entry != destination && !unknown) {
          note_dead_end(exit, entry, destination, lid);
        }
        return;
      }
      at = entry.node;
    }
    if (walk_of_[at] == walk_) {
      note_loop(at, destination, lid);
    }
  }

  [[nodiscard]] std::string address(PortRef destination, Lid lid) const {
    return fmt::format("LID {} ({})", lid, topology_.nodes[destination.node].name);
  }

  void note_dead_end(PortRef exit, PortRef entry, PortRef destination, Lid lid) {
    Fault& fault = dead_ends[exit.node];
    fault.switches.insert(exit.node);
    fault.destinations.insert(destination);
    if (!fault.example.empty()) {
      return;
    }
    const std::string& name = topology_.nodes[exit.node].name;
    fault.example =
        exit.port == kNoRoute
            ? fmt::format("{} has no route to {}", name, address(destination, lid))
            : fmt::format("{} sends {} to port {}, which {}", name, address(destination, lid),
                          exit.port,
                          entry.node == kNoNode ? "has no link"
                                                : "leads to " + topology_.nodes[entry.node].name);
  }

  void note_loop(NodeId start, PortRef destination, Lid lid) {
    std::set<NodeId> members;
    std::vector<std::string> exits;
    for (NodeId at = start; members.insert(at).second;) {
      const PortRef exit{.node = at, .port = routes_.out_port(at, lid)};
      exits.push_back(port_name(topology_, exit));
      at = topology_.peer(exit).node;
    }
    Fault& fault = loops[*members.begin()];
    fault.switches.merge(members);
    fault.destinations.insert(destination);
    if (fault.example.empty()) {
      fault.example =
          fmt::format("{} circles through {}", address(destination, lid), fmt::join(exits, ", "));
    }
  }

  const Topology& topology_;
  const Routes& routes_;
  const PortKeys& explained_;
  std::vector<std::size_t> walk_of_;  // by node: the last walk that passed it
  std::size_t walk_ = 0;
};

// `pattern` is the finding but for its subject and figures, with a summary of "loop" or the like.
void report(const Topology& topology, const Faults& faults, const Finding& pattern,
            std::vector<Finding>& findings) {
  const auto summary = [&](std::size_t destinations, const std::string& place) {
    return fmt::format("Routes to {} {} {}.", count_of(destinations, "host port"), pattern.summary,
                       place);
  };
  if (faults.size() > kMaxSwitchFindings) {
    Finding& finding = findings.emplace_back(pattern);
    std::set<PortRef> destinations;
    for (const auto& [node, fault] : faults) {
      destinations.insert(fault.destinations.begin(), fault.destinations.end());
      finding.evidence.push_back(fault.example);
    }
    finding.summary = summary(destinations.size(), fmt::format("{} switches", faults.size()));
    finding.evidence = abridged(std::move(finding.evidence));
    return;
  }
  for (const auto& [node, fault] : faults) {
    Finding& finding = findings.emplace_back(pattern);
    finding.subject = switch_subject(topology, node);
    finding.summary = summary(fault.destinations.size(), topology.nodes[node].name);
    finding.evidence = {fault.example};
    for (const NodeId other : fault.switches) {
      if (other != node) {
        finding.alternatives.push_back(switch_subject(topology, other));
      }
    }
  }
}

}  // namespace

std::vector<Finding> route_faults(const Fabric& fabric, const PortKeys& explained) {
  // A manager that is taking over is about to write new tables, and twins confuse any walk.
  const bool taking_over =
      std::ranges::count(fabric.managers, ManagerState::kDiscovering, &SubnetManager::state) > 0;
  if (fabric.routes.empty() || taking_over || !fabric.duplicate_guids.empty()) {
    return {};
  }
  const RouteWalker walker(fabric, explained);
  const char* action =
      "Have the subnet manager route the fabric again (for OpenSM: SIGHUP), and read its log.";
  std::vector<Finding> findings;
  report(fabric.topology, walker.loops,
         {.code = "route_loop",
          .severity = Severity::kCritical,
          .summary = "run in a loop through",
          .action = action},
         findings);
  report(fabric.topology, walker.dead_ends,
         {.code = "route_dead_end",
          .severity = Severity::kCritical,
          .summary = "stop short at",
          .action = action},
         findings);
  return findings;
}

}  // namespace ibmedic::fabric
