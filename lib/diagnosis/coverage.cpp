#include "lib/diagnosis/coverage.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"
#include "lib/fabric/subjects.hpp"

namespace ibmedic::diagnosis {
namespace {

bool has_uncrossed_router(const Membership& membership) {
  const PortAddress* first = nullptr;
  return std::ranges::any_of(membership.groups(), [&](const Group& group) {
    const PortAddress& address = group.members.front().peer.address;
    first = first == nullptr && address.lid != 0 ? &address : first;
    return first != nullptr && !has_route(*first, address);
  });
}

std::size_t count_networks(const Membership& membership) {
  return std::ranges::count_if(membership.groups(), [](const Group& group) {
    return group.members.size() > 1 && group.members.front().reach_kind == "roce";
  });
}

// Routers stop using a link that is down, so no ping is lost to tell of it.
void note_unused_links(const Inputs& inputs, Report& report) {
  const fabric::Topology& topology = inputs.membership.model().topology();
  std::vector<const ProbedPairs*> traced;
  for (const ProbedPairs& probed : inputs.probed) {
    if (probed.is_traced()) {
      traced.push_back(&probed);
    }
  }
  std::size_t used = 0;
  std::vector<fabric::LinkId> unused;
  for (fabric::LinkId id = 0; !traced.empty() && id < topology.links.size(); ++id) {
    if (!topology.is_trunk(id) || !topology.nodes[topology.links[id].ends[0].node].is_traced()) {
      continue;
    }
    if (std::ranges::any_of(traced, [&](const ProbedPairs* probed) {
          return probed->crosser_count(probed->slot_of({paths::Part::Kind::kTrunk, id})) > 0;
        })) {
      ++used;
    } else {
      unused.push_back(id);
    }
  }
  if (used > 0 && !unused.empty()) {
    report.notes.push_back(fmt::format(
        "No traced flow now crosses {} that one did, such as the {}. Routers avoid a link that is "
        "down.",
        count_of(unused.size(), "link"), describe(fabric::link_subject(topology, unused.front()))));
  }
}

}  // namespace

void describe_coverage(const Inputs& inputs, Report& report) {
  Coverage& coverage = report.coverage.emplace();
  for (const ProbedPairs& probed : inputs.probed) {
    coverage.pairs += std::ranges::count(probed.pairs(), 0, &paths::Pair::flow);
    coverage.ports_probed += probed.source_count();
  }
  report.has_evidence = coverage.pairs > 0;
  std::vector<std::string> departed;
  for (const auto& [host, record] : inputs.evidence.hosts()) {
    coverage.reporting += record.reporting(inputs.now);
    coverage.hosts += !inputs.settings.expected_hosts.contains(host);
    if (record.departed) {
      departed.push_back(host);
    } else {
      coverage.ports += std::ranges::count_if(record.status->ports, &PortStatus::in_use);
    }
  }
  coverage.hosts += inputs.settings.expected_hosts.size();
  report.scope =
      coverage.hosts == 0
          ? "no agent has reported yet"
          : fmt::format("{} of {} reporting, {} of {} probed, over {}", coverage.reporting,
                        count_of(coverage.hosts, "host"), coverage.ports_probed,
                        count_of(coverage.ports, "port"), count_of(coverage.pairs, "pair"));

  std::vector<std::string> alone;
  std::size_t blind_trunks = 0;
  for (const Group& group : inputs.membership.groups()) {
    blind_trunks += group.blind_trunks;
    for (const Member& member : group.members) {
      if (group.pairs.empty() && member.planned) {
        alone.push_back(member.peer.host);
      }
    }
  }
  if (!departed.empty()) {
    report.notes.push_back(
        fmt::format("Stopped cleanly, and not probed: {}.", name_hosts(departed)));
  }
  if (!alone.empty()) {
    report.notes.push_back(fmt::format("Not probed: {} of {}, with no peer known to be in reach.",
                                       count_of(alone.size(), "port"), name_hosts(alone)));
  }
  if (has_uncrossed_router(inputs.membership)) {
    report.notes.emplace_back(
        "Not probed: the way between InfiniBand subnets whose ports have no FLID. If a router "
        "joins them, it is untested.");
  }
  if (const std::size_t networks = count_networks(inputs.membership);
      inputs.settings.routed && networks > 1) {
    report.notes.push_back(
        fmt::format("Not probed: the way between {} RoCE networks that have never "
                    "reached each other, though collector.routed is set.",
                    networks));
  }
  note_unused_links(inputs, report);
  if (blind_trunks > 0) {
    report.notes.push_back(fmt::format("No probe crosses {}; `ibmedic plan` lists them.",
                                       count_of(blind_trunks, "routed cable")));
  }
}

}  // namespace ibmedic::diagnosis
