// A host's RoCE settings, and the way to its GPUs' memory.
#include <gmock/gmock.h>

#include "lib/diagnosis/audit/audit.hpp"
#include "tests/unit/diagnosis/audit_hosts.hpp"

namespace ibmedic::audit {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Two rails in subnets of their own, with PFC on the priority of DSCP 26.
struct RoceHost {
  HostStatus host = healthy_host("n1", 2);
  HostFacts facts{.traffic_class = 106};
  host::Dcb dcb{.pfc = 1 << 3, .trusts_dscp = true};
  host::Qos qos;

  RoceHost() {
    for (unsigned rail = 0; rail < 2; ++rail) {
      make_roce(port(rail));
      port(rail).ip = fmt::format("10.{}.0.1", rail);
      port(rail).subnet = fmt::format("10.{}.0.0/16", rail);
      port(rail).interface = rail + 1;
      port(rail).answers_any_arp = true;
    }
    dcb.priorities[26] = 3;
  }

  PortInfo& port(unsigned rail) { return host.ports[rail].info; }

  Lines audit() {
    qos.dcb = dcb;
    facts.adapters["mlx5_0"].qos[1] = qos;
    Lines lines;
    for (const Finding& finding : audit_host(host, facts)) {
      lines.push_back(finding.code + ": " + finding.summary);
    }
    return lines;
  }
};

TEST(RoceAudit, TheJobsClassMustBeLosslessWhereAnyIs) {
  RoceHost one;
  EXPECT_THAT(one.audit(), IsEmpty());
  one.dcb.priorities[26] = 0;
  EXPECT_THAT(
      one.audit(),
      ElementsAre(
          "pfc_missing: The jobs' traffic class 106 is on priority 0, and PFC is only on 3."));
  one.facts.traffic_class = 0;
  EXPECT_THAT(one.audit(), IsEmpty());
  one.qos.traffic_class = 106;
  one.dcb.trusts_dscp = false;
  EXPECT_THAT(one.audit(), ElementsAre(HasSubstr("does not trust DSCP")));
  one.dcb.pfc.reset();
  EXPECT_THAT(one.audit(), IsEmpty());
}

TEST(RoceAudit, EcnMattersOnTheJobsPriority) {
  RoceHost one;
  one.qos.without_ecn = ~one.dcb.pfc;
  EXPECT_THAT(one.audit(), IsEmpty());
  one.qos.without_ecn = one.dcb.pfc;
  one.facts.traffic_class = 0;
  EXPECT_THAT(one.audit(), ElementsAre(HasSubstr("ecn_off: ECN is off on priority 3")));
}

TEST(RoceAudit, PortsOfOneSubnetMustNotAnswerEachOthersArp) {
  RoceHost one;
  one.port(1).subnet = one.port(0).subnet;
  EXPECT_THAT(one.audit(), ElementsAre(HasSubstr("arp_shared")));
  one.port(0).answers_any_arp = one.port(1).answers_any_arp = false;
  EXPECT_THAT(one.audit(), IsEmpty());
}

TEST(RoceAudit, PortsWithOneAddressGetNoAdviceOnArp) {
  RoceHost one;
  one.port(1).ip = one.port(0).ip;
  one.port(1).subnet = one.port(0).subnet;
  one.port(1).address.gid = one.port(0).address.gid = {1};
  EXPECT_THAT(one.audit(), ElementsAre(HasSubstr("address_shared")));
}

TEST(RoceAudit, OnlyARouteByAnotherRailIsStray) {
  RoceHost one;
  one.facts.stray_routes = {{"mlx5_0:1", "10.7.0.1", 2}};
  EXPECT_THAT(one.audit(), ElementsAre(HasSubstr("leaves by mlx5_1:1")));
  one.host.ports[1].auxiliary = true;
  EXPECT_THAT(one.audit(), IsEmpty());
}

TEST(GpuAudit, EitherPeermemOrDmabufWillDo) {
  RoceHost one;
  host::Gpus& gpus = one.facts.surroundings.gpus = {.functions = {"a", "b"}, .are_nvidia = true};
  EXPECT_THAT(one.audit(), IsEmpty());
  gpus.exports_dmabuf = false;
  EXPECT_THAT(one.audit(), ElementsAre(HasSubstr("gpu_direct_off: n1 has 2 GPUs")));
  gpus.exports_dmabuf = one.port(0).lacks_dmabuf = one.port(1).lacks_dmabuf = true;
  EXPECT_THAT(one.audit(), ElementsAre(HasSubstr("the RDMA driver has no dmabuf")));
  gpus.has_peer_memory = true;
  EXPECT_THAT(one.audit(), IsEmpty());
}

}  // namespace
}  // namespace ibmedic::audit
