// What the collector makes of the kinds of port that a host has.
#include <gmock/gmock.h>

#include "tests/unit/probes/paper_cluster.hpp"

namespace ibmedic {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Each host gets one more port in use, which takes no part in the probes.
void add_rail(PaperCluster& site) {
  for (PaperCluster::Host& host : site.hosts) {
    PortStatus other = host.port();
    other.info.device = "mlx5_1";
    other.epoch = 0;
    host.status.ports.push_back(other);
  }
}

Finding finding_after(PaperCluster& site, const std::function<bool(int)>& is_dead) {
  site.run(15s);
  site.loss = [is_dead](int from, int to, bool) { return is_dead(from) || is_dead(to) ? 1 : 0; };
  site.run(10s);
  EXPECT_EQ(site.report().findings.size(), 1);
  return site.report().findings.at(0);
}

TEST(PaperPorts, ATopologyConfNamesTheFarEndOnlyOfAHostsOnlyRail) {
  for (const bool two_rails : {false, true}) {
    PaperCluster site(8, 1);
    site.know_leaves(4);
    if (two_rails) {
      add_rail(site);
    }
    EXPECT_EQ(describe(finding_after(site, [](int host) { return host == 1; }).subject),
              two_rails ? "link of h1 mlx5_0 port 1" : "link h1 mlx5_0 port 1 - leaf1");
    site.port_down(6);
    site.run(3s);
    const auto down = std::ranges::find(site.report().findings, "port_down", &Finding::code);
    ASSERT_NE(down, site.report().findings.end());
    EXPECT_EQ(std::ranges::count(down->evidence, "Its cable leads to leaf2."), two_rails ? 0 : 1);
  }
}

TEST(PaperPorts, ASwitchOfATopologyConfIsToldWithItsRail) {
  PaperCluster site(8, 1);
  site.know_leaves(4);
  add_rail(site);
  EXPECT_THAT(finding_after(site, [](int host) { return host < 4; }).evidence,
              Contains(HasSubstr("on the rail of mlx5_0")));
}

TEST(PaperPorts, FaultsOfTheManagementNetworkKeepNobodyFromJobs) {
  for (const int dead : {1, 4}) {
    PaperCluster site(16, 1);
    add_rail(site);
    for (PaperCluster::Host& host : site.hosts) {
      host.port().auxiliary = true;
    }
    EXPECT_EQ(finding_after(site, [dead](int host) { return host < dead; }).severity,
              Severity::kWarning);
    for (int host = 0; host < 16; ++host) {
      site.port_down(host);
    }
    site.run(3s);
    EXPECT_EQ(site.report().status(), "warning");
  }
}

TEST(PaperPorts, SubnetsWithoutFlidsAreSaidToBeUncrossed) {
  for (const std::uint8_t flid : {0, 7}) {
    PaperCluster site(8, 1);
    for (std::uint8_t host = 0; host < 8; ++host) {
      PortInfo& info = site.hosts[host].port().info;
      const std::uint8_t subnet = 1 + host / 4;
      info.infiniband = true;
      info.sm_guid = subnet;
      info.address.lid = 1 + host;
      info.address.gid = {0xfe, 0xc0, 0, 0, 0, flid, 0, subnet, host};
    }
    site.run(30s);
    EXPECT_THAT(site.ever, IsEmpty());
    if (flid == 0) {
      EXPECT_THAT(site.report().notes, ElementsAre(HasSubstr("between InfiniBand subnets")));
    } else {
      EXPECT_THAT(site.report().notes, IsEmpty());
      EXPECT_EQ(site.pipeline.membership().groups().size(), 1);
    }
  }
}

}  // namespace
}  // namespace ibmedic
