#include "lib/fabric/cable_claims.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>

namespace ibmedic::fabric {
namespace {

// The two ends are read at different moments, and a link that retrains between them differs.
Rate slower(Rate a, Rate b) {
  if (!a.known() || !b.known()) {
    return a.known() ? a : b;
  }
  return gigabits(b) < gigabits(a) ? b : a;
}

}  // namespace

Topology connect_claims(ClaimedCables claimed, const LineReader& file) {
  Topology& topology = claimed.topology;
  // By both ends rather than by node, so that two nodes with one GUID stay apart.
  using Ends = std::tuple<std::string_view, PortNumber, std::string_view, PortNumber>;
  std::map<Ends, const CableClaim*> claims;
  for (const CableClaim& claim : claimed.claims) {
    const auto [first, fresh] = claims.emplace(
        Ends{claimed.ids[claim.from.node], claim.from.port, claim.peer, claim.peer_port}, &claim);
    if (!fresh) {
      file.fail_at(claim.line,
                   fmt::format("repeats the cable of line {}; keep one run's output in a file",
                               first->second->line));
    }
  }
  for (const CableClaim& claim : claimed.claims) {
    const auto twin = claims.find(
        Ends{claim.peer, claim.peer_port, claimed.ids[claim.from.node], claim.from.port});
    const std::string& name = topology.nodes[claim.from.node].name;
    if (twin == claims.end() || twin->second == &claim) {
      file.fail_at(claim.line,
                   fmt::format("{} port {} leads to {} port {}, but no line gives that end of the "
                               "cable; the file is truncated or was edited",
                               name, claim.from.port, claim.peer, claim.peer_port));
    }
    const CableClaim& back = *twin->second;
    if (&back < &claim) {
      continue;
    }
    for (const CableClaim* end : {&claim, &back}) {
      if (topology.port(end->from).link != kNoLink) {
        file.fail_at(end->line, fmt::format("{} port {} has a second cable",
                                            topology.nodes[end->from.node].name, end->from.port));
      }
    }
    topology.connect(claim.from, back.from, slower(claim.rate, back.rate));
  }
  if (topology.links.empty()) {
    file.fail(
        fmt::format("the file ends with {} and no link; it is truncated, or the port that ran "
                    "ibnetdiscover was down",
                    count_of(topology.nodes.size(), "node")));
  }
  return std::move(topology);
}

}  // namespace ibmedic::fabric
