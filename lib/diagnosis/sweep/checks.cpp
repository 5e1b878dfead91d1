#include "lib/diagnosis/sweep/checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "lib/base/hostlist.hpp"
#include "lib/diagnosis/detect/link/link_health.hpp"
#include "lib/fabric/port_numbers.hpp"
#include "lib/fabric/subjects.hpp"

namespace ibmedic::fabric {
namespace {

constexpr std::size_t kMaxEvidence = 8;

template <typename Visit>
void for_each_port(const Topology& topology, Visit visit) {
  for (NodeId id = 0; id < topology.nodes.size(); ++id) {
    for (const PortNumber number : port_numbers(topology.nodes[id], 0)) {
      const PortRef ref{.node = id, .port = number};
      visit(ref, topology.port(ref));
    }
  }
}

// With the place where it is plugged in, since twins may share their name too.
std::string located(const Topology& topology, PortRef ref) {
  const PortRef peer = topology.peer(ref);
  return peer.node == kNoNode
             ? port_name(topology, ref)
             : fmt::format("{} (on {})", port_name(topology, ref), port_name(topology, peer));
}

template <typename Address, typename Format>
std::vector<std::string> clashes(const Topology& topology,
                                 const std::map<Address, std::vector<PortRef>>& owners,
                                 Format format) {
  std::vector<std::string> lines;
  for (const auto& [address, ports] : owners) {
    // The planes of one adapter share its GUID and LID.
    if (std::ranges::count(ports, ports.front().node, &PortRef::node) == std::ssize(ports)) {
      continue;
    }
    std::vector<std::string> names;
    for (const PortRef ref : ports) {
      names.push_back(located(topology, ref));
    }
    lines.push_back(
        fmt::format("{} belongs to {}", format(address), fmt::join(abridged(names), " and ")));
  }
  return lines;
}

void add_clashes(std::vector<Finding>& findings, const char* code, std::string_view noun,
                 const std::vector<std::string>& lines, const char* action) {
  if (!lines.empty()) {
    findings.push_back(
        {.code = code,
         .severity = Severity::kCritical,
         .summary = lines.size() == 1 ? lines[0] + "."
                                      : fmt::format("{} {}s each belong to more than one port.",
                                                    lines.size(), noun),
         .action = action,
         .evidence = lines.size() == 1 ? std::vector<std::string>{} : abridged(lines)});
  }
}

std::string manager_name(const Topology& topology, Guid guid) {
  std::string name = format_guid(guid);
  for_each_port(topology, [&](PortRef ref, const Port& port) {
    name = port.guid == guid ? port_name(topology, ref) : name;
  });
  return name;
}

}  // namespace

PortIndex index_ports(const Topology& topology) {
  PortIndex ports;
  for_each_port(topology, [&](PortRef ref, const Port&) {
    if (ref.port != 0 && topology.guid_of(ref) != 0) {
      ports.emplace(key_of(topology, ref), ref);
    }
  });
  return ports;
}

std::string port_name(const Topology& topology, PortRef port) {
  return describe(link_end(topology, port));
}

std::vector<std::string> abridged(std::vector<std::string> lines) {
  if (const std::size_t count = lines.size(); count > kMaxEvidence + 1) {
    lines.resize(kMaxEvidence);
    lines.push_back(fmt::format("{} more", count - kMaxEvidence));
  }
  return lines;
}

std::map<unsigned, std::vector<PortRef>> lid_owners(const Topology& topology) {
  std::map<unsigned, std::vector<PortRef>> owners;
  for_each_port(topology, [&](PortRef ref, const Port& port) {
    // A port keeps its old LID until a subnet manager reaches it.
    for (unsigned path = 0; port.lid != 0 && !port.inactive && path < 1U << port.lmc; ++path) {
      owners[port.lid + path].push_back(ref);
    }
  });
  return owners;
}

std::vector<Finding> duplicate_addresses(const Fabric& fabric, const PortIndex& ports) {
  const Topology& topology = fabric.topology;
  std::map<Guid, std::vector<PortRef>> guids;
  for_each_port(topology, [&](PortRef ref, const Port& port) {
    if (port.guid != 0) {
      guids[port.guid].push_back(ref);
    }
  });
  std::vector<std::string> guid_lines =
      clashes(topology, guids, [](Guid guid) { return "GUID " + format_guid(guid); });
  std::map<Guid, std::vector<std::string>> twins;
  for (const DuplicateGuid& duplicate : fabric.duplicate_guids) {
    const auto port = ports.find(duplicate.behind);
    twins[duplicate.guid].push_back(port == ports.end() ? format_guid(duplicate.behind.guid)
                                                        : port_name(topology, port->second));
  }
  for (const auto& [guid, places] : twins) {
    const auto first = std::ranges::find(topology.nodes, guid, &Node::guid);
    guid_lines.push_back(fmt::format("GUID {} belongs to {} and to another node, behind {}",
                                     format_guid(guid),
                                     first == topology.nodes.end() ? "one node" : first->name,
                                     fmt::join(abridged(places), " and ")));
  }
  std::vector<Finding> findings;
  add_clashes(
      findings, "duplicate_guid", "GUID", guid_lines,
      "Unplug one of the two, and give it a GUID of its own with the vendor's firmware tool.");
  add_clashes(findings, "duplicate_lid", "LID",
              clashes(topology, lid_owners(topology),
                      [](unsigned lid) { return fmt::format("LID {}", lid); }),
              "Make sure that one subnet manager is master, and have it sweep the whole fabric.");
  return findings;
}

static std::vector<Finding> ports_without_lids(const Topology& topology) {
  std::vector<std::string> ports;
  std::set<std::string> hosts;
  bool any_lid = false;
  for_each_port(topology, [&](PortRef ref, const Port& port) {
    const Node& node = topology.nodes[ref.node];
    any_lid = any_lid || port.lid != 0;
    if (port.inactive && port.lid == 0 &&
        (node.is_switch() ? ref.port == 0 : port.link != kNoLink)) {
      ports.push_back(located(topology, ref));
      hosts.insert(node.host);
    }
  });
  hosts.erase("");
  if (ports.empty()) {
    return {};
  }
  if (!any_lid) {
    return {{.code = "no_subnet_manager",
             .severity = Severity::kCritical,
             .summary = "No port has a LID, so no subnet manager has set the fabric up.",
             .action = "Start the subnet manager."}};
  }
  return {
      {.code = "lid_missing",
       .severity = Severity::kWarning,
       .summary = fmt::format(
           "{}{} {} a link and no LID, so cannot be reached.", count_of(ports.size(), "port"),
           hosts.empty() ? "" : ", on " + name_hosts({hosts.begin(), hosts.end()}) + ",",
           ports.size() == 1 ? "has" : "have"),
       .action = "Read the subnet manager's log for why it has not set them up, and have it sweep.",
       .evidence = abridged(std::move(ports))}};
}

std::vector<Finding> manager_faults(const Fabric& fabric) {
  const Topology& topology = fabric.topology;
  // In the order of ManagerState.
  constexpr std::array<std::string_view, 5> kStates{"is not active", "is discovering the fabric",
                                                    "is on standby", "is master",
                                                    "does not answer"};
  std::vector<std::string> evidence;
  evidence.reserve(fabric.managers.size());
  for (const SubnetManager& manager : fabric.managers) {
    evidence.push_back(fmt::format("the manager on {} {}", manager_name(topology, manager.guid),
                                   kStates.at(static_cast<std::size_t>(manager.state))));
  }
  const auto masters =
      std::ranges::count(fabric.managers, ManagerState::kMaster, &SubnetManager::state);
  if (masters > 1) {
    return {
        {.code = "multiple_subnet_managers",
         .severity = Severity::kCritical,
         .summary = fmt::format("{} subnet managers are master at once.", masters),
         .action =
             "Stop all but one; then check that they share their SM_Key, so that they can agree.",
         .evidence = abridged(evidence)}};
  }
  bool hidden = topology.links.empty();
  for_each_port(topology, [&](PortRef, const Port& port) { hidden = hidden || port.silent; });
  if (masters == 1 || !fabric.swept || hidden) {
    return masters == 1 || !fabric.swept ? ports_without_lids(topology) : std::vector<Finding>();
  }
  const auto waiting = static_cast<std::size_t>(std::ranges::count_if(
      topology.links, [&](const Link& link) { return topology.port(link.ends[0]).inactive; }));
  return {
      {.code = "no_subnet_manager",
       .severity = waiting > 0 ? Severity::kCritical : Severity::kWarning,
       .summary = waiting > 0
                      ? fmt::format("No subnet manager is master, which leaves {} up but unusable.",
                                    count_of(waiting, "link"))
                      : "No subnet manager is master; the present routes work, but nothing will "
                        "repair them or bring up a port.",
       .action = "Start the subnet manager.",
       .evidence = abridged(evidence)}};
}

std::vector<Finding> sweep_gaps(const Fabric& fabric, const PortKeys& explained) {
  PortKeys known = explained;
  for (const DuplicateGuid& duplicate : fabric.duplicate_guids) {
    known.insert(duplicate.behind);
  }
  std::vector<std::string> ports;
  for_each_port(fabric.topology, [&](PortRef ref, const Port& port) {
    if (port.silent && !known.contains(key_of(fabric.topology, ref))) {
      ports.push_back(port_name(fabric.topology, ref));
    }
  });
  if (ports.empty()) {
    return {};
  }
  return {{.code = "sweep_gap",
           .severity = Severity::kInfo,
           .summary = fmt::format("Nothing answered management packets behind {}, so that part of "
                                  "the fabric was not checked.",
                                  ports.size() == 1 ? ports[0] : count_of(ports.size(), "port")),
           .action = "Look at the nodes there; if the fabric has an M_Key, set sweep.m_key_file.",
           .evidence = ports.size() == 1 ? std::vector<std::string>{} : abridged(ports)}};
}

std::vector<Finding> saturated_counters(const Fabric& fabric, const PortIndex& ports) {
  std::vector<std::string> lines;
  for (const auto& [key, reading] : fabric.counters) {
    for (const Counter counter : kAllCounters) {
      if (reading[counter] > 0 && reading.saturated(counter) && tells_of_cable(counter) &&
          ports.contains(key) && fabric.topology.port(ports.at(key)).link != kNoLink) {
        lines.push_back(fmt::format("{} of {} is stuck at {}", counter_name(counter),
                                    port_name(fabric.topology, ports.at(key)), reading[counter]));
      }
    }
  }
  if (lines.empty()) {
    return {};
  }
  return {{.code = "counter_saturated",
           .severity = Severity::kInfo,
           .summary =
               lines.size() == 1
                   ? lines[0] + ", its maximum, so new errors cannot show."
                   : fmt::format(
                         "{} error counters are stuck at their maximum, so new errors cannot show.",
                         lines.size()),
           .action = "Reset with `perfquery -R LID PORT`, once no other tool needs the totals.",
           .evidence = lines.size() == 1 ? std::vector<std::string>{} : abridged(lines)}};
}

}  // namespace ibmedic::fabric
