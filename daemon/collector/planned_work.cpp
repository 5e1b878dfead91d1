#include "daemon/collector/planned_work.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "lib/base/hostlist.hpp"
#include "lib/base/random.hpp"
#include "lib/base/text.hpp"
#include "lib/report/catalogue.hpp"

namespace ibmedic::collector {
namespace {

using fabric::NodeId;
using fabric::PortRef;
using fabric::Topology;

// For each node, the first of those that it is joined to by links that are up.
std::vector<NodeId> find_pieces(const Topology& topology, const std::vector<bool>& down) {
  std::vector<NodeId> pieces(topology.nodes.size(), fabric::kNoNode);
  for (NodeId first = 0; first < pieces.size(); ++first) {
    std::vector<NodeId> pending(
        pieces[first] == fabric::kNoNode && topology.nodes[first].is_switch() ? 1 : 0, first);
    while (!pending.empty()) {
      const NodeId at = pending.back();
      pending.pop_back();
      if (pieces[at] != fabric::kNoNode) {
        continue;
      }
      pieces[at] = first;
      for (const fabric::Port& port : topology.nodes[at].ports) {
        if (port.link != fabric::kNoLink && !down[port.link] && topology.is_trunk(port.link)) {
          pending.insert(pending.end(), {topology.links[port.link].ends[0].node,
                                         topology.links[port.link].ends[1].node});
        }
      }
    }
  }
  return pieces;
}

// Those that lose their own link, or are parted from the largest piece of their fabric.
std::vector<PortRef> find_cut_off(const Topology& topology, const std::vector<bool>& down) {
  const std::vector<NodeId> before = find_pieces(topology, std::vector<bool>(down.size()));
  const std::vector<NodeId> after = find_pieces(topology, down);
  const std::vector<PortRef> ports = topology.host_ports();
  std::map<NodeId, std::size_t> sizes;
  std::map<NodeId, NodeId> largest;  // by fabric
  for (const PortRef port : ports) {
    const NodeId leaf = topology.peer(port).node;
    sizes[after[leaf]] += down[topology.port(port).link] ? 0 : 1;
    NodeId& best = largest.try_emplace(before[leaf], after[leaf]).first->second;
    best = sizes[after[leaf]] > sizes[best] ? after[leaf] : best;
  }
  std::vector<PortRef> cut_off;
  std::ranges::copy_if(ports, std::back_inserter(cut_off), [&](PortRef port) {
    const NodeId leaf = topology.peer(port).node;
    return down[topology.port(port).link] || after[leaf] != largest[before[leaf]];
  });
  return cut_off;
}

}  // namespace

std::vector<std::string> leaves_of(const Topology& topology, const std::set<std::string>& hosts) {
  std::map<NodeId, bool> is_theirs;
  for (const PortRef port : topology.host_ports()) {
    if (const std::string& host = topology.nodes[port.node].host; !host.empty()) {
      is_theirs.try_emplace(topology.peer(port).node, true).first->second &= hosts.contains(host);
    }
  }
  std::vector<std::string> leaves;
  for (const auto& [leaf, whole] : is_theirs) {
    if (whole && topology.nodes[leaf].is_switch()) {
      leaves.push_back(topology.nodes[leaf].name);
    }
  }
  return leaves;
}

std::vector<std::string> describe_cut_off(const Topology& topology,
                                          const std::vector<LinkEnd>& parts) {
  std::multimap<std::string, const LinkEnd*> by_name;
  for (const LinkEnd& part : parts) {
    by_name.emplace(part.name, &part);
  }
  const auto is_named = [&](PortRef end) {
    const fabric::Node& node = topology.nodes[end.node];
    for (const std::string& name : {node.name, node.host, format_guid(node.guid)}) {
      for (auto [entry, last] = by_name.equal_range(name); entry != last; ++entry) {
        const LinkEnd& part = *entry->second;
        if ((part.port == 0 || part.port == end.port) &&
            (part.device.empty() || part.device == node.device)) {
          return true;
        }
      }
    }
    return false;
  };
  std::vector<bool> down;
  down.reserve(topology.links.size());
  for (const fabric::Link& link : topology.links) {
    down.push_back(std::ranges::any_of(link.ends, is_named));
  }
  if (std::ranges::count(down, true) == 0) {
    return {};
  }
  std::map<std::string, std::size_t> rails;
  for (const PortRef own : topology.host_ports()) {
    ++rails[topology.nodes[own.node].host];
  }
  std::map<std::string, std::multiset<std::string>> lost;  // devices, by host
  for (const PortRef own : find_cut_off(topology, down)) {
    lost[topology.nodes[own.node].host].insert(topology.nodes[own.node].device);
  }
  lost.erase("");
  std::map<std::string, std::vector<std::string>> hosts;  // by what they lose
  for (const auto& [host, devices] : lost) {
    hosts[devices.size() == rails[host] ? "" : fmt::format("{} of ", fmt::join(devices, ", "))]
        .push_back(host);
  }
  std::vector<std::string> lines;
  lines.reserve(hosts.size());
  for (const auto& [devices, those] : hosts) {
    lines.push_back(fmt::format("The work will cut off {}{}.", devices, name_hosts(those)));
  }
  return lines.empty() ? std::vector<std::string>{"The work will cut off no host."} : lines;
}

std::vector<Finding> find_hosts_not_back(const protocol::ControlState& controls) {
  constexpr std::size_t kMostApart = 8;
  std::vector<Finding> findings;
  const auto add = [&](const std::vector<std::string>& hosts, UnixTime ended) {
    Finding& finding = findings.emplace_back(Finding{
        .code = "host_not_back",
        .severity = Severity::kWarning,
        .subject =
            hosts.size() == 1 ? Subject{.kind = Subject::Kind::kHost, .host = hosts[0]} : Subject(),
        .summary = fmt::format("The silence ended at {}, and {} {} still off.", format_time(ended),
                               name_hosts(hosts), hosts.size() == 1 ? "is" : "are")});
    finding.action = find_code(finding.code)->remedy;
    finding.id = fmt::format("{:012x}", mix(ended, stable_hash(finding.subject.host)) >> 16U);
  };
  std::map<UnixTime, std::vector<std::string>> by_silence;
  for (const auto& [host, ended] : controls.awaited) {
    by_silence[ended].push_back(host);
  }
  for (const auto& [ended, hosts] : by_silence) {
    if (hosts.size() > kMostApart) {
      add(hosts, ended);
      continue;
    }
    for (const std::string& host : hosts) {
      add({host}, ended);
    }
  }
  return findings;
}

}  // namespace ibmedic::collector
