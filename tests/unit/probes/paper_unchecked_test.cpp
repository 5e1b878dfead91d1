// Only evidence of health ends a fault.

#include "tests/unit/probes/paper_faults.hpp"

namespace ibmedic {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

class PaperUnchecked : public testing::Test {
 protected:
  PaperUnchecked() { site_.run(15s); }

  void expect_held(const std::string& fault) {
    EXPECT_FALSE(site_.run(1min, [&] { return site_.report().bad_hosts().empty(); }));
    ASSERT_THAT(site_.faults(), ElementsAre(fault));
    EXPECT_TRUE(site_.report().findings[0].unchecked);
  }

  PaperCluster site_{6, 1};
};

TEST_F(PaperUnchecked, ADeadCableOutlastsAPauseInWhichItIsRepaired) {
  site_.loss = cable_of(2, 1);
  site_.run(10s);
  site_.paused = true;
  site_.loss = cable_of(2, 0);
  expect_held("link_down h2");
  site_.paused = false;
  expect_repair(site_);
  EXPECT_THAT(site_.ids, SizeIs(1));
}

TEST_F(PaperUnchecked, APortThatIsDownOutlastsItsAgentsGoodbye) {
  site_.port_down(2);
  site_.run(5s);
  site_.hosts[2].leaving = true;
  expect_held("port_down h2");
  EXPECT_TRUE(site_.pipeline.forget_host("h2"));
  site_.run(1s);
  EXPECT_THAT(site_.faults(), IsEmpty());
}

TEST_F(PaperUnchecked, AFaultKeepsItsIdAndItsHostThroughARestart) {
  for (const double rate : {1.0, 0.1}) {
    site_.ids.clear();
    site_.loss = cable_of(2, rate);
    site_.run(30s);
    site_.paused = true;
    site_.restart_collector();
    expect_held(rate == 1 ? "link_down h2" : "packet_loss h2");
    site_.paused = false;
    EXPECT_FALSE(site_.run(1min, [&] { return site_.report().bad_hosts().empty(); }));
    EXPECT_FALSE(site_.report().findings.at(0).unchecked);
    site_.restart_collector();
    site_.loss = cable_of(2, 0);
    EXPECT_TRUE(site_.run(2min, [&] { return site_.faults().empty(); }));
    EXPECT_THAT(site_.ids, SizeIs(1));
  }
}

TEST(PaperRouted, APortThatNeverReachedAnyoneIsBadThoughItHasASubnetOfItsOwn) {
  PaperCluster site(8, 1, {.routed = true});
  for (int host = 0; host < 8; ++host) {
    site.hosts[host].port().info.subnet = fmt::format("10.0.{}.0/31", host);
  }
  site.loss = cable_of(3, 1);
  site.run(30s);
  EXPECT_THAT(site.ever, ElementsAre("link_down h3"));
}

}  // namespace
}  // namespace ibmedic
