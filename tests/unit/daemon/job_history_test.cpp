#include "daemon/cli/job_history.hpp"

#include <gmock/gmock.h>

#include "daemon/collector/history.hpp"
#include "daemon/collector/job_queries.hpp"
#include "tests/unit/temp_dir.hpp"

namespace ibmedic {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

constexpr UnixTime kStart = 1'800'000'000;
constexpr UnixTime kDay = 24 * 3600;

Finding dead_cable(const std::string& host) {
  return {.code = "link_down",
          .severity = Severity::kCritical,
          .subject = {.kind = Subject::Kind::kLink, .ends = {{.name = host, .host = host}}},
          .id = host};
}

class HistoryFile : public testing::Test {
 protected:
  static std::optional<UnixTime> show(collector::History& history, std::vector<Finding> findings,
                                      UnixTime now) {
    history.follow(findings, now);
    history.write(now);
    return findings.empty() ? std::nullopt : findings[0].since;
  }

  TempDir folder;
  StateFile file{folder.path(), "state.db",
                 [](const std::string& cause) { ADD_FAILURE() << cause; }};
};

TEST_F(HistoryFile, HasOnlyTheJobsHostsAndTimeForAWeek) {
  collector::History history(file, kStart);
  history.add(
      {{"a", "mlx5_0:1", "timeouts", 3}, {"a", "mlx5_0:1", "timeouts", 4}, {"c", "p", "x", 1}},
      kStart);
  show(history, {dead_cable("a"), dead_cable("c")}, kStart);
  show(history, {}, kStart + 60);
  const auto ask = [&](UnixTime since) {
    return collector::job_history({.hosts = {"a", "b"}, .since = since, .until = since + 30}, {},
                                  std::make_shared<paths::PathModel>(),
                                  collector::HistoryReader(file.path()));
  };
  show(history, {}, kStart + 7 * kDay);
  const protocol::JobHistory seen = ask(kStart);
  ASSERT_THAT(seen.incidents, SizeIs(1));
  EXPECT_EQ(std::pair(seen.incidents[0].finding.subject.own_host(), seen.incidents[0].ended),
            std::pair(std::string("a"), kStart + 60));
  ASSERT_THAT(seen.growth, SizeIs(1));
  EXPECT_EQ(seen.growth[0].amount, 7);
  EXPECT_THAT(ask(kStart + 61).incidents, IsEmpty());
  EXPECT_THAT(ask(kStart - 31).incidents, IsEmpty());
  show(history, {}, kStart + 9 * kDay);
  EXPECT_THAT(ask(kStart).growth, IsEmpty());
}

TEST_F(HistoryFile, KeepsAFindingsStartAcrossARestart) {
  collector::History first(file, kStart);
  show(first, {dead_cable("a"), dead_cable("b")}, kStart);
  collector::History second(file, kStart + 100);
  EXPECT_THAT(second.take_inherited(), SizeIs(2));
  EXPECT_EQ(show(second, {dead_cable("a")}, kStart + 105), kStart);
  show(second, {dead_cable("a")}, kStart + 1000);
  EXPECT_THAT(collector::HistoryReader(file.path()).incidents(kStart + 101, kStart + 2000),
              SizeIs(1));
}

TEST_F(HistoryFile, LeavesTheFileOfANewerReleaseUntouched) {
  ASSERT_TRUE(file.attempt([](Database& database) {
    database.run("ALTER TABLE growth ADD COLUMN more");
    database.run("PRAGMA user_version = 99");
  }));
  std::string warning;
  StateFile again(folder.path(), "state.db", [&](const std::string& cause) { warning = cause; });
  EXPECT_FALSE(again.save({{"key", "value"}}));
  EXPECT_THAT(warning, HasSubstr("newer"));
  EXPECT_THAT(file.load().value(), IsEmpty());
}

Report explained(UnixTime ended, const char* logged_code = "retry_exceeded") {
  Report report{.findings = {{.code = logged_code,
                              .severity = Severity::kWarning,
                              .subject = {.kind = Subject::Kind::kPair, .hosts = {"a", "b"}},
                              .evidence = {"job.out:3: error 12"}}}};
  cli::merge_job_history({.incidents = {{dead_cable("b"), ended}}}, {}, report);
  return report;
}

TEST(JobHistoryTest, TheCollectorSettlesWhatOnePairCannot) {
  const Report report = explained(0);
  EXPECT_THAT(report.bad_hosts(), ElementsAre("b"));
  ASSERT_THAT(report.findings, SizeIs(1));
  EXPECT_THAT(report.findings[0].evidence, Contains("job.out:3: error 12"));
}

TEST(JobHistoryTest, AFaultThatIsOverIsNamedAndConvictsNobody) {
  const Report report = explained(kStart);
  EXPECT_THAT(report.bad_hosts(), IsEmpty());
  EXPECT_EQ(report.findings.at(0).subject.own_host(), "b");
}

TEST(JobHistoryTest, TheFaultOnTheTransfersRailComesFirst) {
  const auto on_rail = [](Finding finding, const char* device) {
    finding.subject.ends[0].device = device;
    return finding;
  };
  Finding errors = on_rail(dead_cable("a"), "mlx5_6");
  errors.code = "link_errors";
  errors.severity = Severity::kWarning;
  Report report{.has_evidence = true,
                .findings = {{.code = "retry_exceeded",
                              .severity = Severity::kCritical,
                              .subject = {.kind = Subject::Kind::kPair, .hosts = {"a", "b"}}}}};
  cli::merge_job_history({.incidents = {{errors, 0},
                                        {on_rail(dead_cable("b"), "mlx5_1"), kStart},
                                        {on_rail(dead_cable("b"), "mlx5_3"), kStart}}},
                         {}, report, {{"a", {"mlx5_3"}}});
  ASSERT_THAT(report.findings, SizeIs(1));
  EXPECT_EQ(describe(report.findings[0].subject), "link of b mlx5_3");
  EXPECT_THAT(report.notes, ElementsAre(HasSubstr("Unrelated to the log's error, and not yet "
                                                  "ended: warning link_errors on link of a mlx5_6"),
                                        HasSubstr("link of b mlx5_1")));
}

TEST(JobHistoryTest, TheJobsOwnFailureStays) {
  EXPECT_THAT(explained(0, "job_out_of_memory").findings, SizeIs(2));
}

}  // namespace
}  // namespace ibmedic
