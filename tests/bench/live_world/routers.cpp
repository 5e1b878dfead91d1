#include "tests/bench/live_world/routers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "lib/base/random.hpp"

namespace ibmedic::live {
namespace {

using fabric::NodeId;
using fabric::PortRef;

// The far ends of a switch's trunks that are in service.
std::vector<PortRef> neighbours(const fabric::Topology& topology, NodeId node,
                                const std::vector<bool>& withdrawn) {
  std::vector<PortRef> ends;
  for (std::size_t number = 1; number < topology.nodes[node].ports.size(); ++number) {
    const PortRef port{node, static_cast<fabric::PortNumber>(number)};
    if (const fabric::LinkId link = topology.port(port).link;
        link != fabric::kNoLink && topology.is_trunk(link) && !withdrawn[link]) {
      ends.push_back(topology.peer(port));
    }
  }
  return ends;
}

}  // namespace

Routers::Routers(const Site& site, std::uint64_t seed)
    : site_(site), seed_(seed), tracers_(site.host_count()) {}

std::string Routers::address_of(const fabric::Topology& topology, PortRef port) {
  const fabric::LinkId link = topology.port(port).link;
  const unsigned number = (2 * link) + (topology.links[link].ends[0] == port ? 0 : 1);
  return fmt::format("172.16.{}.{}", number / 256, number % 256);
}

void Routers::follow(const State& state) {
  if (std::exchange(withdrawn_, state.link_withdrawn) == state.link_withdrawn) {
    return;
  }
  distances_.clear();
  for (int host = 0; host < site_.host_count(); ++host) {
    const auto [entry, is_new] =
        distances_.try_emplace(site_.leaf(host), site_.topology().nodes.size(), -1);
    std::vector<int>& distances = entry->second;
    std::vector<NodeId> reached(is_new ? 1 : 0, entry->first);
    distances[entry->first] = 0;
    for (std::size_t done = 0; done < reached.size(); ++done) {
      for (const PortRef next : neighbours(site_.topology(), reached[done], withdrawn_)) {
        if (distances[next.node] < 0) {
          distances[next.node] = distances[reached[done]] + 1;
          reached.push_back(next.node);
        }
      }
    }
  }
}

std::vector<PortRef> Routers::walk(int from, int to, Flow flow) const {
  const fabric::Topology& topology = site_.topology();
  const std::vector<int>& distances = distances_.at(site_.leaf(to));
  std::vector<PortRef> entries = {topology.links[site_.cable(from)].ends[1]};
  for (NodeId at = entries.back().node; distances[at] > 0; at = entries.back().node) {
    std::vector<PortRef> ways = neighbours(topology, at, withdrawn_);
    std::erase_if(ways, [&](PortRef next) { return distances[next.node] >= distances[at]; });
    entries.push_back(ways[mix(mix(mix(mix(seed_, at), from), to), flow) % ways.size()]);
  }
  entries.push_back(topology.links[site_.cable(to)].ends[0]);
  return entries;
}

Site::Path Routers::round_trip(int from, int to, Flow flow) const {
  Site::Path path;
  for (const auto& entries : {walk(from, to, flow), walk(to, from, flow)}) {
    for (const PortRef entry : entries) {
      path.links.push_back(site_.topology().port(entry).link);
      path.switches.resize(path.switches.size() + (entry == entries.back() ? 0 : 1), entry.node);
    }
  }
  path.keep_each_once();
  return path;
}

void Routers::note_use(int from, int to, Flow flow, Instant now) {
  tracers_[from].flows[{to, flow}].used = tracers_[to].flows[{from, flow}].used = now;
}

void Routers::note_loss(int from, int to, Flow flow, Instant now) {
  tracers_[from].flows[{to, flow}].lost = tracers_[to].flows[{from, flow}].lost = now;
}

std::optional<Routers::Trace> Routers::trace(int host, Instant now) {
  Tracer& tracer = tracers_[host];
  if (now < tracer.busy_until) {
    return std::nullopt;
  }
  std::erase_if(tracer.flows, [&](const auto& one) { return now - one.second.used > 1min; });
  // New flows and those in doubt, then those that lose, then the rest.
  const auto rank = [&](const auto& one) {
    const Known& known = one.second;
    const bool lossy = known.traced - known.lost < 40s && now - known.traced >= 10s;
    return std::pair(known.traced <= tracer.doubted ? 0 : lossy ? 1 : 2, known.traced);
  };
  const auto next = std::ranges::min_element(tracer.flows, {}, rank);
  const bool renews = next != tracer.flows.end() && rank(*next).first == 2;
  if (next == tracer.flows.end() ||
      (renews && (now - next->second.traced < 30s || now < tracer.renewed))) {
    tracer.busy_until = now + 1s;
    return std::nullopt;
  }
  Trace trace{next->first.first, next->first.second};
  const std::vector<PortRef> entries = walk(host, trace.to, trace.flow);
  for (const PortRef entry : std::span(entries).first(entries.size() - 1)) {
    trace.hops.push_back(address_of(site_.topology(), entry));
  }
  const std::vector<std::string> old = std::exchange(next->second.hops, trace.hops);
  if (!old.empty() && old != trace.hops && now - tracer.doubted >= 30s) {
    tracer.doubted = now - 1ms;
  }
  next->second.traced = now;
  // One packet in three meets a limit on ICMP.
  const auto packets = (std::ssize(trace.hops) - 1) * 3 / 2;
  tracer.busy_until = now + (packets * 250ms);
  tracer.renewed = renews ? now + (packets * 1s) : tracer.renewed;
  return trace;
}

}  // namespace ibmedic::live
