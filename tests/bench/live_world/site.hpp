#pragma once

#include <string>
#include <vector>

#include "lib/fabric/fabric.hpp"

namespace ibmedic::live {

// What the collector knows of the fabric. With traces it is one of routers, under ECMP.
enum class Knows : char {
  kNothing = 'N',
  kTopologyConf = 'T',
  kRoutes = 'R',
  kSweep = 'S',
  kTraces = 'E'
};

// A fabric as it really is. Hosts have one port each, and are numbered in the order of their names.
class Site {
 public:
  explicit Site(fabric::Fabric fabric);

  // Two levels, routed by destination.
  static Site tree(int leaves, int spines, int hosts_per_leaf);

  const fabric::Fabric& fabric() const { return fabric_; }
  const fabric::Topology& topology() const { return fabric_.topology; }
  int host_count() const { return static_cast<int>(hosts_.size()); }
  const std::string& name(int host) const { return topology().nodes[hosts_[host].node].host; }
  const fabric::Port& port(int host) const { return topology().port(hosts_[host]); }
  fabric::LinkId cable(int host) const { return port(host).link; }
  fabric::NodeId leaf(int host) const { return topology().peer(hosts_[host]).node; }
  std::vector<int> hosts_on(fabric::NodeId leaf) const;
  fabric::LinkId first_uplink(fabric::NodeId leaf) const;

  struct Path {
    std::vector<fabric::LinkId> links;
    std::vector<fabric::NodeId> switches;

    void keep_each_once();
  };
  // What a round trip crosses, each part once.
  Path round_trip(int from, int to) const;

  // The trunks that carry the round trips of a fair number of pairs.
  const std::vector<fabric::LinkId>& trunks() const { return trunks_; }

  fabric::Topology topology_conf() const;

  // As a sweep finds it, with these links down.
  fabric::Fabric without(const std::vector<bool>& down) const;

 private:
  void walk(int from, int to, Path& path) const;

  fabric::Fabric fabric_;
  std::vector<fabric::PortRef> hosts_;
  std::vector<fabric::LinkId> trunks_;
};

}  // namespace ibmedic::live
