#pragma once

#include <gmock/gmock.h>

#include "tests/unit/diagnosis/probed_fabric.hpp"
#include "tests/unit/probes/paper_cluster.hpp"

// Faults to put into a PaperCluster, and what to expect of them.
namespace ibmedic {

inline constexpr unsigned kSeeds = 3;
inline constexpr int kHostsPerLeaf = 8;

inline auto cable_of(int host, double rate) {
  return [=](int a, int b, bool) { return a == host || b == host ? rate : 0.0; };
}

inline auto uplink_of(int leaf, double rate) {
  return [=](int a, int b, bool) {
    return (a / kHostsPerLeaf == leaf) != (b / kHostsPerLeaf == leaf) ? rate : 0.0;
  };
}

inline void add_tree(PaperCluster& site) {
  const ProbedFabric tree(static_cast<int>(site.hosts.size()) / kHostsPerLeaf, 1, kHostsPerLeaf,
                          ProbedFabric::Known::kTopologyConf);
  site.fabric.model = std::make_shared<paths::PathModel>(tree.topology);
}

inline void settle(PaperCluster& site) {
  site.run(20s);
  ASSERT_EQ(site.report().status(), "ok");
}

inline std::optional<Duration> await(PaperCluster& site, const std::string& fault, Duration limit) {
  return site.run(limit, [&] { return site.faults().contains(fault); });
}

// The finding ends, and nothing follows from what the long windows still hold.
inline void expect_repair(PaperCluster& site) {
  site.loss = cable_of(0, 0);
  EXPECT_TRUE(site.run(45s, [&] { return site.faults().empty(); }));
  site.ever.clear();
  site.run(20s);
  EXPECT_THAT(site.ever, testing::IsEmpty());
}

}  // namespace ibmedic
