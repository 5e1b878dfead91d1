#include "lib/diagnosis/cluster/tracker.hpp"

#include <gtest/gtest.h>

namespace ibmedic::cluster {
namespace {

Sighting seen(const char* code, Instant when) {
  return {.finding = {.code = code,
                      .severity = Severity::kCritical,
                      .subject = {.kind = Subject::Kind::kSwitch, .name = "leaf1"}},
          .last_seen = when,
          .quiet = 2500ms};
}

TEST(Tracker, ADeadPartOutlastsItsLastLossesThoughTheySeemPartial) {
  const Instant start = Instant() + 1h;
  Tracker tracker(1s);
  tracker.update({seen("switch_down", start)}, {}, start);
  tracker.update({seen("packet_loss", start + 2s)}, {}, start + 2s);
  tracker.update({}, {}, start + 4s);
  ASSERT_EQ(tracker.findings().size(), 1);
  EXPECT_EQ(tracker.findings()[0].code, "switch_down");
  tracker.update({}, {}, start + 6s);
  EXPECT_TRUE(tracker.findings().empty());
}

}  // namespace
}  // namespace ibmedic::cluster
