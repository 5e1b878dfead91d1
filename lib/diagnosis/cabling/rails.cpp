#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "lib/base/hostlist.hpp"
#include "lib/diagnosis/cabling/fellows.hpp"
#include "lib/fabric/subjects.hpp"

namespace ibmedic::fabric {
namespace {

using Rail = std::pair<std::string, PortNumber>;  // a device, and its port

struct Host {
  std::string name;
  std::string kind;  // its name without the digits
  std::map<Rail, PortRef> ports;
  std::set<NodeId> leaves;
};

class Rails {
 public:
  explicit Rails(const Topology& topology) : topology_(topology) {
    for (const PortRef port : topology.host_ports()) {
      const Node& node = topology.nodes[port.node];
      const NodeId leaf = topology.peer(port).node;
      if (node.host.empty() || node.device.empty()) {
        with_nameless_.insert(leaf);
      } else if (topology.nodes[leaf].is_switch()) {
        Host& host = hosts_[node.host];
        host.ports[{node.device, port.port}] = port;
        if (host.leaves.insert(leaf).second) {
          by_leaf_[leaf].push_back(&host);
        }
      }
    }
    for (auto& [name, host] : hosts_) {
      host.name = name;
      host.kind = name_family(name);
    }
  }

  std::vector<Finding> judge() {
    for (const auto& [name, host] : hosts_) {
      judge(host);
    }
    return std::move(findings_);
  }

 private:
  struct Norm {
    NodeId leaf = kNoNode;
    std::size_t on_it = 0;
    std::size_t having = 0;  // that rail, on any leaf
  };

  // They share more than half of their leaves. Hosts with like names need only half of the larger
  // one's, so that one of two rails is missed too.
  [[nodiscard]] std::vector<const Host*> fellows_of(const Host& host) const {
    std::map<const Host*, std::size_t> shared;
    for (const NodeId leaf : host.leaves) {
      for (const Host* other : by_leaf_.at(leaf)) {
        ++shared[other];
      }
    }
    std::vector<const Host*> fellows;
    for (const auto& [other, leaves] : shared) {
      const std::size_t allowance = other->kind == host.kind ? 1 : 0;
      if (other != &host && 2 * leaves > host.leaves.size() &&
          (2 * leaves) + allowance > other->leaves.size() &&
          (2 * host.ports.size()) + allowance > other->ports.size()) {
        fellows.push_back(other);
      }
    }
    return fellows;
  }

  [[nodiscard]] std::map<Rail, Norm> norms_of(const std::vector<const Host*>& fellows) const {
    std::map<std::pair<Rail, NodeId>, std::size_t> counts;
    for (const Host* fellow : fellows) {
      for (const auto& [rail, port] : fellow->ports) {
        ++counts[{rail, topology_.peer(port).node}];
      }
    }
    std::map<Rail, Norm> norms;
    for (const auto& [key, count] : counts) {
      Norm& norm = norms[key.first];
      norm = count > norm.on_it ? Norm{key.second, count, norm.having + count}
                                : Norm{norm.leaf, norm.on_it, norm.having + count};
    }
    return norms;
  }

  void judge(const Host& host) {
    const std::vector<const Host*> fellows = fellows_of(host);
    const std::map<Rail, Norm> norms = norms_of(fellows);
    // Those whose adapters have other names are another kind of host.
    std::vector<const Host*> alike;
    std::ranges::copy_if(fellows, std::back_inserter(alike), [&](const Host* other) {
      return std::ranges::all_of(host.ports,
                                 [&](const auto& own) { return other->ports.contains(own.first); });
    });
    for (const auto& [rail, norm] : norms_of(alike)) {
      if (!host.ports.contains(rail) && norm.on_it >= 3 && 4 * norm.on_it >= 3 * fellows.size() &&
          !with_nameless_.contains(norm.leaf)) {
        add_missing(host, rail, norm);
      }
    }
    std::map<PortRef, Norm> astray;
    for (const auto& [rail, norm] : norms) {
      const auto own = host.ports.find(rail);
      if (own != host.ports.end() && norm.on_it >= 2 && 4 * norm.on_it >= 3 * norm.having &&
          topology_.peer(own->second).node != norm.leaf) {
        astray[own->second] = norm;
      }
    }
    while (!astray.empty()) {
      const auto [port, norm] = *astray.begin();
      astray.erase(port);
      Finding& finding = findings_.emplace_back(
          Finding{.code = "rail_swapped",
                  .severity = Severity::kWarning,
                  .subject = link_subject(topology_, topology_.port(port).link),
                  .summary = fact(port, norm),
                  .action = fmt::format("Move the cable to {}.", topology_.nodes[norm.leaf].name)});
      const auto other = std::ranges::find_if(astray, [&](const auto& one) {
        return one.second.leaf == topology_.peer(port).node &&
               topology_.peer(one.first).node == norm.leaf;
      });
      if (other != astray.end()) {
        const auto [first, second] = std::minmax(topology_.nodes[port.node].device,
                                                 topology_.nodes[other->first.node].device);
        finding.evidence = {finding.summary, fact(other->first, other->second)};
        finding.summary =
            fmt::format("{} and {} of {} are on each other's rails.", first, second, host.name);
        finding.action =
            fmt::format("Swap the cables of {} and {} at {}.", first, second, host.name);
        astray.erase(other);
      }
    }
  }

  [[nodiscard]] std::string fact(PortRef port, const Norm& norm) const {
    return fmt::format("{} is on {}, and {} like hosts have theirs on {}.",
                       topology_.nodes[port.node].name,
                       describe(link_end(topology_, topology_.peer(port))), norm.on_it,
                       topology_.nodes[norm.leaf].name);
  }

  void add_missing(const Host& host, const Rail& rail, const Norm& norm) {
    findings_.push_back(
        {.code = "rail_missing",
         .severity = Severity::kWarning,
         .subject = {.kind = Subject::Kind::kLink,
                     .ends = {{host.name, 0, rail.second, host.name, rail.first}}},
         .summary = fmt::format("{} has no link on {}, which {} like hosts have on {}.", host.name,
                                rail.first, norm.on_it, topology_.nodes[norm.leaf].name)});
  }

  const Topology& topology_;
  std::map<std::string, Host> hosts_;
  std::map<NodeId, std::vector<const Host*>> by_leaf_;
  std::set<NodeId> with_nameless_;  // leaves
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> rail_findings(const Topology& topology) {
  return topology.cabled ? Rails(topology).judge() : std::vector<Finding>();
}

}  // namespace ibmedic::fabric
