#include "daemon/collector/job_queries.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "daemon/slurm/job_traffic.hpp"
#include "lib/base/json_output.hpp"
#include "lib/diagnosis/paths/coverage.hpp"
#include "lib/diagnosis/paths/part.hpp"
#include "lib/host/interfaces.hpp"

namespace ibmedic::collector {
namespace {

constexpr std::size_t kMostIncidents = 50;
constexpr std::size_t kMostHostsCounted = 16;
constexpr std::size_t kMostPairs = 256;

// The trunks that the job's failed transfers can have crossed. Routes change, so any shortest path
// counts. Empty where the log has no pair whose ports are in the topology.
std::vector<bool> arcs_between(const protocol::JobHistoryRequest& request,
                               const diagnosis::Membership& membership) {
  std::vector<paths::Endpoint> endpoints;
  std::multimap<std::string, paths::EndpointId> by_host;
  for (std::size_t index = 0; index < membership.ports().size(); ++index) {
    if (membership.places()[index]) {
      by_host.emplace(membership.ports()[index].host, endpoints.size());
      endpoints.push_back({.place = membership.places()[index]});
    }
  }
  std::vector<paths::Pair> pairs;
  for (const auto& [from, to] :
       std::span(request.pairs).first(std::min(request.pairs.size(), kMostPairs))) {
    for (auto [source, last] = by_host.equal_range(from); source != last; ++source) {
      for (auto [target, end] = by_host.equal_range(to); target != end; ++target) {
        pairs.push_back({source->second, target->second});
      }
    }
  }
  return pairs.empty() ? std::vector<bool>()
                       : paths::crossed_arcs(membership.model(), endpoints, pairs, false);
}

bool bears_on(const Finding& finding, const std::set<std::string>& hosts,
              const diagnosis::Membership& membership, const std::vector<bool>& crossed) {
  const auto involved = [&](const std::string& host) { return hosts.contains(host); };
  const auto on_the_way = [&](const Subject& subject) {
    if (!subject.own_host().empty() || subject.kind == Subject::Kind::kPair) {
      return involved(subject.own_host()) ||
             (!subject.hosts.empty() && std::ranges::all_of(subject.hosts, involved));
    }
    const auto part = paths::find_part(membership.model(), {}, subject);
    if (!crossed.empty() && part && part->kind == paths::Part::Kind::kTrunk) {
      return crossed[paths::arc_of(part->id, 0)] || crossed[paths::arc_of(part->id, 1)];
    }
    return std::ranges::any_of(finding.crossing_hosts, involved);
  };
  const bool everywhere = finding.subject.kind == Subject::Kind::kFabric &&
                          finding.cut_off_hosts.empty() && finding.code != "agent_silent";
  return everywhere || std::ranges::any_of(finding.cut_off_hosts, involved) ||
         on_the_way(finding.subject) || std::ranges::any_of(finding.alternatives, on_the_way);
}

}  // namespace

protocol::Directory list_addresses(const diagnosis::Evidence& evidence,
                                   const fabric::Topology& topology) {
  nlohmann::json rows = nlohmann::json::array();
  std::set<std::uint64_t> reported;
  for (const auto& [host, record] : evidence.hosts()) {
    for (const PortStatus& port : record.status->ports) {
      const PortInfo& info = port.info;
      const bool has_gid = info.address.gid != Gid{};
      rows.push_back({host, info.device, info.number, info.address.lid,
                      has_gid ? host::format_ip(info.address.gid) : "", info.ip, info.guid});
      reported.insert(info.guid);
    }
    // NCCL names a peer by its address on the management network.
    rows.push_back({host, "", 0, 0, "", record.address, 0});
  }
  for (const fabric::PortRef place : topology.host_ports()) {
    const fabric::Node& node = topology.nodes[place.node];
    const fabric::Port& port = topology.port(place);
    if (topology.cabled && !node.is_traced() && !node.host.empty() &&
        !reported.contains(port.guid)) {
      rows.push_back({node.host, node.device, place.port, port.lid, "", "", port.guid});
    }
  }
  return {json_text(rows)};
}

protocol::JobHistory job_history(const protocol::JobHistoryRequest& request,
                                 const diagnosis::Membership& membership,
                                 std::shared_ptr<const paths::PathModel> model,
                                 const HistoryReader& history) {
  const std::set<std::string> hosts(request.hosts.begin(), request.hosts.end());
  const std::vector<bool> crossed = arcs_between(request, membership);
  const slurm::JobTraffic traffic(
      std::move(model), {{{}, request.are_all ? request.hosts : std::vector<std::string>()}});
  // With no failed transfer to go by, it is the job's own traffic that counts.
  const auto bears = [&](const Finding& finding) {
    const auto jobs = request.are_all && crossed.empty() && finding.subject.own_host().empty()
                          ? traffic.crossing(finding)
                          : std::nullopt;
    return jobs ? !jobs->empty() : bears_on(finding, hosts, membership, crossed);
  };
  protocol::JobHistory answer;
  for (protocol::Incident& incident : history.incidents(request.since, request.until)) {
    Finding& finding = incident.finding;
    if (finding.silenced.value_or(finding.severity) != Severity::kInfo &&
        answer.incidents.size() < kMostIncidents && bears(finding)) {
      finding.crossing_hosts.clear();
      answer.incidents.push_back(std::move(incident));
    }
  }
  std::vector<std::string> counted = request.hosts;
  counted.resize(std::min(counted.size(), kMostHostsCounted));
  answer.growth = history.growth(counted, request.since, request.until);
  return answer;
}

}  // namespace ibmedic::collector
