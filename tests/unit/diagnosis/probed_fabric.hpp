#pragma once

#include <fmt/format.h>

#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "lib/diagnosis/localise/localise.hpp"
#include "lib/diagnosis/plan/plan.hpp"
#include "lib/fabric/fabric.hpp"
#include "lib/fabric/subjects.hpp"

namespace ibmedic {

// Leaves under spines. Host N is "hN" and endpoint N; the tables send to it by spine N % spines.
class ProbedFabric {
 public:
  enum class Known : std::uint8_t { kTables, kCables, kTopologyConf };

  ProbedFabric(int leaves, int spines, int hosts_per_leaf, Known known = Known::kTables)
      : leaves_(leaves), spines_(spines), hosts_per_leaf_(hosts_per_leaf) {
    const bool cabled = known != Known::kTopologyConf;
    const auto add = [&](fabric::NodeKind kind, const std::string& name) {
      return topology.add_node(kind, cabled ? 0x1000 + topology.nodes.size() : 0, name, 1);
    };
    topology.cabled = cabled;
    for (int id = 0; id < leaves + spines; ++id) {
      add(fabric::NodeKind::kSwitch,
          id < leaves ? fmt::format("leaf{}", id) : fmt::format("spine{}", id - leaves));
    }
    for (int host = 0; host < leaves * hosts_per_leaf; ++host) {
      const fabric::PortRef port = at(add(fabric::NodeKind::kAdapter, fmt::format("h{}", host)), 1);
      topology.connect(port, at(leaf_of(host), 1 + (host % hosts_per_leaf)));
      topology.port(port).guid = cabled ? 0x9000 + host : 0;
      topology.port(port).lid = cabled ? host + 1 : 0;
    }
    for (int leaf = 0; leaf < leaves; ++leaf) {
      for (int spine = 0; spine < spines; ++spine) {
        topology.connect(at(leaf, 1 + hosts_per_leaf + spine), at(leaves + spine, 1 + leaf));
      }
    }
    if (known == Known::kTables) {
      fill_tables();
    }
    model = paths::PathModel(topology, routes);
    endpoints = paths::endpoints_of(topology);
  }

  [[nodiscard]] int leaf_of(paths::EndpointId host) const { return host / hosts_per_leaf_; }
  [[nodiscard]] bool is_remote(paths::Pair pair) const {
    return leaf_of(pair.src) != leaf_of(pair.dst);
  }
  [[nodiscard]] bool leaves(paths::Pair pair, int leaf) const {
    return is_remote(pair) && (leaf_of(pair.src) == leaf || leaf_of(pair.dst) == leaf);
  }
  // How often the tables take a round trip from a leaf up to a spine, and down again.
  [[nodiscard]] int ups(paths::Pair pair, int leaf, int spine) const {
    return rides(pair.src, pair.dst, leaf, spine, true) +
           rides(pair.dst, pair.src, leaf, spine, true);
  }
  [[nodiscard]] int downs(paths::Pair pair, int leaf, int spine) const {
    return rides(pair.src, pair.dst, leaf, spine, false) +
           rides(pair.dst, pair.src, leaf, spine, false);
  }

  [[nodiscard]] fabric::LinkId uplink_id(int leaf, int spine) const {
    return topology.port(at(leaves_ + spine, 1 + leaf)).link;
  }
  [[nodiscard]] Subject uplink(int leaf, int spine = 0) const {
    return fabric::link_subject(topology, uplink_id(leaf, spine));
  }
  [[nodiscard]] Subject cable(int host) const { return fabric::link_subject(topology, host); }
  [[nodiscard]] Subject leaf(int id) const { return fabric::switch_subject(topology, id); }
  [[nodiscard]] Subject spine(int id) const { return leaf(leaves_ + id); }

  // The planned pairs, each losing just the share that `loss` gives.
  [[nodiscard]] std::vector<localise::PairCount> probe(
      std::uint64_t sent, const std::function<double(paths::Pair)>& loss) const {
    std::vector<localise::PairCount> tallies;
    for (const paths::Pair pair : plan::make_plan(model, endpoints).pairs) {
      const auto lost = static_cast<std::uint64_t>(std::lround(loss(pair) * sent));
      tallies.push_back({.src = pair.src, .dst = pair.dst, .sent = sent, .lost = lost});
    }
    return tallies;
  }

  fabric::Topology topology;
  fabric::Routes routes;
  paths::PathModel model;
  std::vector<paths::Endpoint> endpoints;

 private:
  static fabric::PortRef at(std::size_t node, int port) {
    return {static_cast<fabric::NodeId>(node), static_cast<fabric::PortNumber>(port)};
  }

  [[nodiscard]] int rides(int src, int dst, int leaf, int spine, bool up) const {
    return leaf_of(src) != leaf_of(dst) && leaf_of(up ? src : dst) == leaf &&
           dst % spines_ == spine;
  }

  void fill_tables() {
    routes.tables.resize(topology.nodes.size());
    for (int id = 0; id < leaves_ + spines_; ++id) {
      routes.tables[id] = {fabric::kNoRoute};
      for (int host = 0; host < leaves_ * hosts_per_leaf_; ++host) {
        const int from_leaf =
            id == leaf_of(host) ? host % hosts_per_leaf_ : hosts_per_leaf_ + (host % spines_);
        routes.tables[id].push_back(1 + (id < leaves_ ? from_leaf : leaf_of(host)));
      }
    }
  }

  int leaves_;
  int spines_;
  int hosts_per_leaf_;
};

inline bool touches(paths::Pair pair, paths::EndpointId host) {
  return pair.src == host || pair.dst == host;
}

inline std::vector<std::string> subjects_of(const std::vector<localise::Fault>& faults) {
  std::vector<std::string> subjects;
  subjects.reserve(faults.size());
  for (const localise::Fault& fault : faults) {
    subjects.push_back(describe(fault.subject) + (fault.alternatives.empty() ? "" : " or another"));
  }
  return subjects;
}

}  // namespace ibmedic
