// From the addresses in a log to hosts.

#include "lib/fabric/topology.hpp"
#include "tests/unit/joblog/failures.hpp"

namespace ibmedic::joblog {
namespace {

TEST(Identity, TheCallersTableNamesLidsAndGids) {
  // Each process's second line comes after the others' first.
  const std::string log = ucx_retry("n1") + ucx_retry("n2") + ucx_retry("n3") +
                          ucx_peer("n3", "rlid 57") + ucx_peer("n1", "rlid 57") +
                          ucx_peer("n2", "rlid 57");
  EXPECT_EQ(verdict_of({log}), "critical retry_exceeded: LID 57 or the job");

  fabric::Topology topology;
  const auto leaf = topology.add_node(fabric::NodeKind::kSwitch, 1, "leaf", 2);
  const auto adapter = topology.add_node(fabric::NodeKind::kAdapter, 2, "n7 mlx5_1", 1);
  topology.connect({adapter, 1}, {leaf, 1});
  fabric::Port& port = topology.port({adapter, 1});
  port.guid = 0x0002c90300000007;
  port.lid = 56;
  port.lmc = 1;
  Identities known;
  known.add(topology);
  EXPECT_EQ(verdict_of({log}, known), "critical retry_exceeded: n7 mlx5_1 port 1; BAD n7");
  for (Endpoint end : {Endpoint{.gid = "fe80::2:c903:0:7"},
                       {.address = "fe80::202:c903:0:7%ib0"},
                       {.address = "n7-ib.example.org"}}) {
    known.resolve(end);
    EXPECT_EQ(end.host, "n7");
  }
}

TEST(Identity, StartUpLinesNameRanksAndGids) {
  const Log log =
      read_texts({"[n1:00010] MCW rank 1 bound to socket 0\n"
                  " Data for node: n2\tNum slots: 8\n \tProcess OMPI jobid: [5,1] App: 0 Process "
                  "rank: 2 Bound\n"
                  "[0] MPI startup(): 3       4711     n3   {0,1}\n"
                  "#  Rank  4 Group  0 Pid   4940 on n4 device  0 [0x61] GPU\n"
                  "5: " +
                  nccl_info(5, "Bootstrap: Using eth0:192.0.2.5<0>") +
                  nccl_info(6, "comm 0x1 rank 6 nranks 16 cudaDev 0 busId 1000 - Init COMPLETE") +
                  nccl_info(7, "comm 0x2 rank 6 nranks 8 cudaDev 0 busId 1000 - Init COMPLETE") +
                  nccl_info(7, "NET/IB: Dev 0 Port 1 qpn 71 mtu 3 GID 3 (0/70200C0FFFF0000)")});
  int host = 0;
  for (Endpoint end : {Endpoint{.rank = "rank 1"},
                       {.rank = "rank 2"},
                       {.rank = "rank 3"},
                       {.rank = "rank 4"},
                       {.rank = "rank 5"},
                       {.rank = "PyTorch rank 6"},
                       {.gid = "::ffff:192.0.2.7"}}) {
    log.identities().resolve(end);
    EXPECT_EQ(end.host, "n" + std::to_string(++host));
  }
}

TEST(Identity, AnAddressThatTwoHostsClaimNamesNeither) {
  EXPECT_EQ(nccl_verdict(nccl_info(8, "Bootstrap : Using eth0:192.0.2.7<0>") + three_to(7)),
            "critical retry_exceeded: 192.0.2.7 or the job");
}

}  // namespace
}  // namespace ibmedic::joblog
