#include "tests/bench/accuracy_world.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace ibmedic::bench {
namespace {

using fabric::NodeId;
using fabric::PortRef;

constexpr double kBackgroundLoss = 1e-4;
constexpr double kCablesWithStrayErrors = 0.01;
constexpr std::size_t kMostFaults = 5;
constexpr std::size_t kTrunksForEachFault = 60;

// The standard's distributions differ between libraries; these give the same trials everywhere.
double uniform(Random& random) { return static_cast<double>(random() >> 11U) * 0x1p-53; }

template <typename Item>
const Item& pick(Random& random, const std::vector<Item>& items) {
  return items[((random() >> 32U) * items.size()) >> 32U];
}

// A quarter at each end of the range, and the rest evenly over its logarithm.
double draw_rate(Random& random) {
  return std::pow(0.01, std::clamp((2 * uniform(random)) - 0.5, 0.0, 1.0));
}

}  // namespace

World::World(const fabric::Fabric& fabric, bool adaptive)
    : topology_(fabric.topology),
      routes_(fabric.routes),
      adaptive_(adaptive),
      steps_(topology_.nodes.size()),
      used_(topology_.links.size()) {
  for (const PortRef port : topology_.host_ports()) {
    if (const NodeId leaf = topology_.peer(port).node; adaptive && steps_[leaf].empty()) {
      find_shortest_paths(leaf);
    }
  }
  find_used_parts();
}

World::Step World::step_from(PortRef exit) const {
  const fabric::LinkId link = topology_.port(exit).link;
  const std::uint8_t direction = fabric::direction_from(topology_.links[link], exit);
  return {.hop = {.link = link, .direction = direction}, .to = topology_.peer(exit).node};
}

void World::find_shortest_paths(NodeId leaf) {
  steps_[leaf].resize(topology_.nodes.size());
  std::set<NodeId> seen = {leaf};
  for (std::set<NodeId> level = seen; !level.empty();) {
    std::set<NodeId> next;
    for (const NodeId node : level) {
      for (std::size_t port = 1; port < topology_.nodes[node].ports.size(); ++port) {
        const PortRef peer = topology_.peer({node, static_cast<fabric::PortNumber>(port)});
        if (peer.node != fabric::kNoNode && topology_.nodes[peer.node].is_switch() &&
            !seen.contains(peer.node)) {
          steps_[leaf][peer.node].push_back(step_from(peer));
          next.insert(peer.node);
        }
      }
    }
    seen.insert(next.begin(), next.end());
    level = next;
  }
}

void World::find_used_parts() {
  const std::vector<PortRef> hosts = topology_.host_ports();
  std::map<NodeId, PortRef> one_for_each_leaf;
  for (const PortRef host : hosts) {
    one_for_each_leaf[topology_.peer(host).node] = host;
  }
  std::vector<fabric::Hop> hops;
  for (const auto& [leaf, src] : one_for_each_leaf) {
    for (const PortRef dst : hosts) {
      if (fabric::trace(topology_, routes_, src, dst, hops) == fabric::TraceEnd::kArrived) {
        for (const fabric::Hop hop : hops) {
          used_[hop.link].at(hop.direction) = true;
        }
      }
    }
  }
  std::set<NodeId> switches;
  for (fabric::LinkId link = 0; link < used_.size(); ++link) {
    trunks_ += topology_.is_trunk(link) ? 1 : 0;
    if (topology_.is_trunk(link) && (used_[link][0] || used_[link][1])) {
      used_trunks_.push_back(link);
      switches.insert({topology_.links[link].ends[0].node, topology_.links[link].ends[1].node});
    }
  }
  used_switches_.assign(switches.begin(), switches.end());
}

Injected World::draw_fault(Random& random, const std::vector<PortRef>& agents) const {
  const double kind = uniform(random);
  if (kind < 0.15) {
    return {.node = pick(random, used_switches_)};
  }
  const bool trunk = kind >= 0.4;
  Injected fault{.link = trunk ? pick(random, used_trunks_)
                               : topology_.port(pick(random, agents)).link};
  if (uniform(random) < 0.5) {
    const std::size_t spared = random() % 2;
    fault.directions.at(trunk && !used_[fault.link].at(1 - spared) ? 1 - spared : spared) = false;
  }
  return fault;
}

const std::vector<Injected>& World::inject(Random& random, const std::vector<PortRef>& agents,
                                           double rate) {
  faults_.clear();
  drops_.assign(topology_.links.size(), {});
  dropped_.assign(topology_.links.size(), {});
  const std::size_t count = random() % (std::min(kMostFaults, trunks_ / kTrunksForEachFault) + 1);
  while (faults_.size() < count) {
    Injected fault = draw_fault(random, agents);
    fault.rate = rate > 0 ? rate : draw_rate(random);
    if (std::ranges::none_of(faults_, [&](const Injected& other) {
          return other.link == fault.link && other.node == fault.node;
        })) {
      faults_.push_back(fault);
    }
  }
  counters_.clear();
  for (fabric::LinkId link = 0; link < drops_.size(); ++link) {
    for (std::size_t direction = 0; direction < 2; ++direction) {
      const PortRef receiver = topology_.links[link].ends.at(1 - direction);
      counters_[fabric::key_of(topology_, receiver)][fabric::Counter::kSymbolErrors] =
          uniform(random) < kCablesWithStrayErrors / 2 ? 1 + (random() % 3) : 0;
      for (const Injected& fault : faults_) {
        if (strikes(fault, link, direction)) {
          double& drop = drops_[link].at(direction);
          drop += (1 - drop) * fault.rate;
        }
      }
    }
  }
  return faults_;
}

bool World::survives(Random& random, const Step& step) {
  const double drop = drops_[step.hop.link].at(step.hop.direction);
  if (drop == 0 || uniform(random) >= drop) {
    return true;
  }
  const PortRef receiver = topology_.links[step.hop.link].ends.at(1 - step.hop.direction);
  ++counters_[fabric::key_of(topology_, receiver)][fabric::Counter::kReceiveErrors];
  ++dropped_[step.hop.link].at(step.hop.direction);
  return false;
}

std::uint64_t World::dropped_by(const Injected& fault) const {
  std::uint64_t sum = 0;
  for (fabric::LinkId link = 0; link < dropped_.size(); ++link) {
    for (std::size_t direction = 0; direction < 2; ++direction) {
      sum += strikes(fault, link, direction) ? dropped_[link].at(direction) : 0;
    }
  }
  return sum;
}

bool World::strikes(const Injected& fault, fabric::LinkId link, std::size_t direction) const {
  return (fault.link == link && fault.directions.at(direction)) ||
         fault.node == topology_.links[link].ends.at(1 - direction).node;
}

bool World::wander(Random& random, PortRef src, PortRef dst) {
  const PortRef last_exit = topology_.peer(dst);
  for (Step step = step_from(src); survives(random, step);
       step = pick(random, steps_[last_exit.node][step.to])) {
    if (step.to == last_exit.node) {
      return survives(random, step_from(last_exit));
    }
  }
  return false;
}

std::uint64_t World::probe(Random& random, PortRef src, PortRef dst, std::uint64_t count) {
  std::vector<Step> faulty;
  std::vector<fabric::Hop> hops;
  for (const auto& [from, to] : {std::pair(src, dst), std::pair(dst, src)}) {
    if (!adaptive_ &&
        fabric::trace(topology_, routes_, from, to, hops) != fabric::TraceEnd::kArrived) {
      return count;
    }
    for (const fabric::Hop hop : hops) {
      if (drops_[hop.link].at(hop.direction) > 0) {
        faulty.push_back({.hop = hop});
      }
    }
  }
  std::uint64_t lost = 0;
  for (std::uint64_t sent = 0; sent < count; ++sent) {
    const bool returns =
        adaptive_ && !faults_.empty()
            ? wander(random, src, dst) && wander(random, dst, src)
            : std::ranges::all_of(faulty, [&](const Step& step) { return survives(random, step); });
    lost += returns && uniform(random) >= kBackgroundLoss ? 0 : 1;
  }
  return lost;
}

}  // namespace ibmedic::bench
