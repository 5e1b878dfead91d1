#include "daemon/collector/fabric_source.hpp"

#include <gmock/gmock.h>

#include <sstream>
#include <thread>

#include "lib/fabric/topology_formats.hpp"
#include "tests/unit/small_fabric.hpp"
#include "tests/unit/temp_dir.hpp"

namespace ibmedic {
namespace {

using fabric::SmallFabric;

bool comes_to(FabricSource& source, auto condition) {
  for (const Instant end = Clock::now() + 20s; Clock::now() < end;) {
    if (condition(*source.view())) {
      return true;
    }
    std::this_thread::sleep_for(2ms);
  }
  return false;
}

TEST(FabricSource, AnAdapterHasItsAgentsNameOnlyWhileTheAgentGivesIt) {
  const TempDir folder;
  std::ostringstream text;
  fabric::write_node_records(text, SmallFabric().sweep());
  Config config;
  config.collector.topology = folder.write("topology.txt", text.str());
  FabricSource source(config);
  const auto as_read = source.view();
  EXPECT_FALSE(as_read->stale);

  source.set_agent_ports({{.host = "gpu4", .device = "ib0", .guid = SmallFabric::guid("node04")}});
  EXPECT_TRUE(comes_to(source, [](const FabricView& view) {
    return view.topology->nodes.at(SmallFabric::id(*view.topology, "node04")).host == "gpu4";
  }));
  source.set_agent_ports({});
  EXPECT_TRUE(comes_to(
      source, [&](const FabricView& view) { return *view.topology == *as_read->topology; }));
}

TEST(FabricSource, ASweepThatFailsIsWaitedForOnlyWhereOneHasWorkedBefore) {
  Config config;
  config.sweep.device = "absent";
  for (const std::string known_links : {"", R"({"format":1,"links":[]})"}) {
    FabricSource source(config,
                        known_links.empty()
                            ? SavedFabrics()
                            : SavedFabrics{{"", std::make_shared<std::string>(known_links)}});
    EXPECT_TRUE(comes_to(source, [](const FabricView& view) {
      return view.notes_of_no_topology.at(0).find("were not checked") != std::string::npos;
    }));
    EXPECT_EQ(source.view()->stale, !known_links.empty());
  }
}

}  // namespace
}  // namespace ibmedic
