// RDMAFabricFault on a node whose check finds nothing.
#include <gtest/gtest.h>

#include "daemon/kubernetes/node.hpp"

namespace ibmedic::kubernetes {
namespace {

std::string condition_of(const policy::Facts& facts, const std::string& absence = "") {
  const Condition condition = condition_for(facts, absence);
  return condition.status + ' ' + condition.reason;
}

TEST(NodeCondition, StaysTrueUntilANodeThatFailedTwiceIsVerified) {
  policy::Facts facts{
      .host = "n1", .reached_peers = true, .uses_fabric = true, .held = std::vector<Finding>()};
  EXPECT_EQ(condition_of(facts), "False NoFault");
  EXPECT_EQ(condition_of(facts, "Its agent is silent."), "Unknown NotChecked");
  facts.awaits_proof = true;
  EXPECT_EQ(condition_of(facts), "True AwaitsProof");
}

}  // namespace
}  // namespace ibmedic::kubernetes
