// What hosts say of their own ports.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "lib/base/text.hpp"
#include "lib/diagnosis/cluster/judges.hpp"
#include "lib/diagnosis/cluster/port_context.hpp"
#include "lib/fabric/subjects.hpp"

namespace ibmedic::cluster {
namespace {

// Ports that share a cause go down together, and their agents must all have had time to say so.
constexpr Duration kGathering = 1s;

struct Census {
  std::set<std::string> hosts;
  std::set<std::string> down;  // hosts with a port down
  std::size_t ports = 0;
  std::size_t ports_down = 0;
  std::size_t unmanaged = 0;  // of those, the ones with a link and no subnet manager
  bool gathered = false;

  void add(const std::string& host, const HostRecord& record, const PortStatus& port, Instant now) {
    hosts.insert(host);
    ++ports;
    if (!port.info.active() && !port.missing) {
      down.insert(host);
      ++ports_down;
      unmanaged += port.info.state != PortState::kDown;
      gathered = gathered || now - record.down_since.at(port.info.key()) >= kGathering;
    }
  }

  Finding finding(Subject subject, std::string_view where) const {
    const bool no_manager = 2 * unmanaged > ports_down;
    Finding finding{
        .code = subject.kind == Subject::Kind::kSwitch && !no_manager ? "switch_down" : "port_down",
        .severity = Severity::kCritical,
        .subject = std::move(subject),
        .summary = fmt::format("{} of {} {} {} at once.", ports_down, count_of(ports, "host port"),
                               where, no_manager ? "wait for a subnet manager" : "are down"),
        .action = no_manager ? "Check that a subnet manager runs and reaches them."
                             : "Check the power and the log of the switch that they share.",
        .cut_off_hosts = {down.begin(), down.end()}};
    return finding;
  }
};

// One finding for the ports that went down together. The tracker keeps their own out of the report.
void judge_together(const Scene& scene, Verdicts& verdicts) {
  const Membership& membership = scene.membership;
  std::map<std::pair<paths::SwitchId, std::string>, Census> leaves;
  std::map<std::string, Census> rails;
  for (std::size_t index = 0; index < membership.ports().size(); ++index) {
    const fabric::AgentPort& port = membership.ports()[index];
    const HostRecord& record = scene.evidence.hosts().at(port.host);
    if (!record.reporting(scene.now)) {
      continue;
    }
    const PortStatus& status = *std::ranges::find_if(record.status->ports, [&](const auto& own) {
      return own.info.device == port.device &&
             static_cast<fabric::PortNumber>(own.info.number) == port.port;
    });
    if (status.auxiliary) {
      continue;
    }
    const std::string rail = status.info.key();
    rails[rail].add(port.host, record, status, scene.now);
    if (const auto leaf = membership.model().leaf_of(membership.places()[index]);
        leaf != paths::kNoSwitch) {
      // In a topology.conf one leaf stands for that of each rail.
      leaves[{leaf, membership.model().topology().physical ? "" : rail}].add(port.host, record,
                                                                             status, scene.now);
    }
  }
  const auto sight = [&](Finding finding) {
    verdicts.sightings.push_back({.finding = std::move(finding), .last_seen = scene.now});
  };
  std::vector<Finding> switches;
  for (const auto& [key, leaf] : leaves) {
    if (leaf.gathered && leaf.ports_down == leaf.ports && leaf.hosts.size() >= 2) {
      const Subject subject = fabric::switch_subject(membership.model().topology(),
                                                     membership.model().node_of(key.first));
      switches.push_back(leaf.finding(subject, "on " + describe(subject)));
      if (membership.shares_place(*leaf.hosts.begin())) {
        switches.back().evidence.push_back(tell_rail(key.second));
      }
    }
  }
  Census most;
  for (const auto& [name, rail] : rails) {
    if (rail.gathered && rail.down.size() >= 3 && 2 * rail.ports_down > rail.ports) {
      most.down.insert(rail.down.begin(), rail.down.end());
      most.ports += rail.ports;
      most.ports_down += rail.ports_down;
      most.unmanaged += rail.unmanaged;
    }
  }
  if (!most.down.empty() &&
      (switches.size() != 1 || switches[0].cut_off_hosts.size() < most.down.size())) {
    sight(most.finding({}, "in use"));
  } else {
    std::ranges::for_each(switches, sight);
  }
}

void name_far_end(const Membership& membership, Finding& finding) {
  if (const auto place = membership.place_of(finding.subject)) {
    const fabric::Topology& topology = membership.model().topology();
    finding.evidence.push_back(fmt::format(
        "Its cable leads to {}.", describe(fabric::link_end(topology, topology.peer(*place)))));
  }
}

}  // namespace

void judge_ports(const Scene& scene, Verdicts& verdicts) {
  bool any_down = false;
  for (const auto& [host, record] : scene.evidence.hosts()) {
    if (!record.reporting(scene.now)) {
      continue;
    }
    for (Finding finding : record.findings) {
      if (finding.code == "port_down") {
        any_down = true;
        const PortInfo port{.device = finding.subject.device, .number = finding.subject.port};
        const auto since = record.down_since.find(port.key());
        if (since != record.down_since.end() && scene.now - since->second < kGathering) {
          continue;
        }
        name_far_end(scene.membership, finding);
      }
      // The tracker holds a finding as long as the agent does, and the two times must not add up.
      if (!finding.clearing) {
        verdicts.sightings.push_back({.finding = std::move(finding), .last_seen = scene.now});
      }
    }
  }
  if (any_down) {
    judge_together(scene, verdicts);
  }
}

}  // namespace ibmedic::cluster
