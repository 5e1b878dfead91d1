#include "daemon/collector/history.hpp"

#include <gmock/gmock.h>

#include "tests/unit/temp_dir.hpp"

namespace ibmedic::collector {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

constexpr UnixTime kStart = 1'800'000'000;

Finding lossy(const std::string& host, double rate = 0.05) {
  return {.code = "packet_loss",
          .severity = rate < 0.01 ? Severity::kWarning : Severity::kCritical,
          .subject = {.kind = Subject::Kind::kLink, .ends = {{.name = host, .host = host}}},
          .loss_rate = rate,
          .id = host};
}

class StoredHistory : public testing::Test {
 protected:
  std::vector<Finding> show(std::vector<Finding> findings, UnixTime after) {
    history->follow(findings, kStart + after);
    history->write(kStart + after);
    return findings;
  }

  std::vector<History::Entry> entries(const std::string& name = "") {
    return HistoryReader(file.path()).entries({.names = {{name, 0}}}, 100);
  }

  TempDir folder;
  StateFile file{folder.path(), "state.db",
                 [](const std::string& cause) { ADD_FAILURE() << cause; }};
  std::optional<History> history{std::in_place, file, kStart};
};

TEST_F(StoredHistory, KeepsTheWorstMomentAndABoundedListOfChanges) {
  show({lossy("a", 0.002)}, 0);
  show({lossy("a", 0.5)}, 1);
  for (UnixTime time = 2; time < 80; ++time) {
    show({lossy("a", time % 2 == 0 ? 0.002 : 0.02)}, time);
  }
  show({}, 80);
  ASSERT_THAT(entries(), SizeIs(1));
  const History::Entry entry = entries()[0];
  EXPECT_EQ(entry.peak.loss_rate, 0.5);
  EXPECT_EQ(entry.ended, kStart + 80);
  EXPECT_EQ(std::ranges::count(entry.changes, '{'), 50);
  EXPECT_THAT(entry.changes, HasSubstr(std::to_string(kStart)));
  EXPECT_THAT(entry.changes, Not(HasSubstr(std::to_string(kStart + 1))));
}

TEST_F(StoredHistory, TellsAJobOfAGraveStageThatAMildOneHasFollowed) {
  Finding dead = lossy("a", 1);
  dead.code = "link_down";
  show({dead}, 0);
  show({lossy("a", 0.002)}, 20);
  const HistoryReader reader(file.path());
  const auto both = reader.incidents(kStart, kStart + 30);
  ASSERT_THAT(both, SizeIs(2));
  EXPECT_EQ(both[0].finding.code, "link_down");
  EXPECT_EQ(both[0].ended, kStart + 20);
  EXPECT_EQ(both[1].ended, 0);
  EXPECT_THAT(reader.incidents(kStart + 21, kStart + 30), SizeIs(1));
}

TEST_F(StoredHistory, ACableKeepsItsStartWhenItsFarEndBecomesKnown) {
  show({lossy("a")}, 0);
  Finding whole = lossy("a");
  whole.subject.ends.push_back({.name = "leaf", .port = 3});
  EXPECT_EQ(show({whole}, 10)[0].since, kStart);
  history.emplace(file, kStart + 20);
  history->take_inherited();
  EXPECT_THAT(show({whole}, 20), SizeIs(1));
  EXPECT_THAT(entries(), SizeIs(1));
  EXPECT_THAT(entries("leaf"), SizeIs(1));
  EXPECT_THAT(entries("lea"), IsEmpty());
}

TEST_F(StoredHistory, AFindingOutlastsARestartAndItsSilenceDoesNot) {
  Report report{.findings = {lossy("a")}, .silences = {{.name = "a"}}};
  report.settle({});
  show(report.findings, 0);
  history.emplace(file, kStart + 1000);
  std::vector<Finding> held = history->take_inherited();
  ASSERT_THAT(held, SizeIs(1));
  EXPECT_EQ(held[0].id, "a");
  EXPECT_EQ(held[0].severity, Severity::kCritical);
  EXPECT_THAT(held[0].evidence, IsEmpty());
  EXPECT_THAT(history->take_inherited(), IsEmpty());

  held[0].clearing = true;
  EXPECT_EQ(show(held, 1299).at(0).since, kStart);
  show({}, 1300);
  EXPECT_EQ(entries().at(0).ended, kStart + 1000);
}

TEST_F(StoredHistory, OneFaultInTwoStagesIsOneOffenceAndADoubtIsNone) {
  Finding dead = lossy("a", 1);
  dead.code = "link_down";
  Finding doubtful = lossy("b");
  doubtful.alternatives = {lossy("c").subject};
  show({lossy("a"), doubtful}, 0);
  show({dead}, 10);
  show({}, 30);
  show({dead}, 100);
  const auto offenders = HistoryReader(file.path()).offenders({}, kStart + 105);
  ASSERT_THAT(offenders, SizeIs(1));
  EXPECT_EQ(offenders[0].times, 2);
  EXPECT_THAT(entries("a"), SizeIs(2));
  EXPECT_EQ(offenders[0].seconds, 35);
  EXPECT_THAT(entries("c"), SizeIs(1));
}

TEST_F(StoredHistory, DropsWhatEndedNinetyDaysAgoButNothingOpen) {
  constexpr UnixTime kDay = 24 * 3600;
  show({lossy("a"), lossy("b")}, 0);
  show({lossy("b")}, 1);
  show({lossy("b")}, 89 * kDay);
  EXPECT_THAT(entries(), SizeIs(2));
  show({lossy("b")}, 91 * kDay);
  EXPECT_THAT(entries("a"), IsEmpty());
  EXPECT_THAT(entries("b"), SizeIs(1));
}

}  // namespace
}  // namespace ibmedic::collector
