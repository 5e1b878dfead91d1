#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <random>
#include <set>

#include "lib/base/error.hpp"
#include "lib/base/hostlist.hpp"
#include "lib/base/json_input.hpp"
#include "lib/base/text.hpp"
#include "lib/base/time.hpp"

namespace ibmedic {
namespace {

using testing::ElementsAre;

TEST(Hostlist, ExpandsSlurmsNotation) {
  EXPECT_THAT(expand_hostlist("n[08-10],head,r[1-2]n[1,3]"),
              ElementsAre("n08", "n09", "n10", "head", "r1n1", "r1n3", "r2n1", "r2n3"));
  EXPECT_THAT(expand_hostlist(""), ElementsAre());
}

TEST(Hostlist, RefusesWhatIsMalformedOrHuge) {
  for (const char* text :
       {"n[1-", "n1]", "n[3-1]", "n[a]", "n[1-999][1-999]", "n[0-99999999999]"}) {
    EXPECT_THROW(expand_hostlist(text), Error) << text;
  }
}

TEST(Hostlist, TakesItsLimitsAndNoMore) {
  EXPECT_EQ(expand_hostlist("n[1-100000]").size(), kMaxHostlist);
  EXPECT_THROW(expand_hostlist("n[1-100000],n1"), Error);
  EXPECT_EQ(expand_hostlist(std::string(253, 'n') + "[9-10]").back().size(), 255);
  EXPECT_THROW(expand_hostlist(std::string(254, 'n') + "[9-10]"), Error);
}

TEST(Hostlist, BracketsCountLikeNestedLoops) {
  EXPECT_TRUE(rc::check([] {
    const auto [racks, first, more, width] =
        *rc::gen::tuple(rc::gen::inRange(1, 5), rc::gen::inRange(0, 120), rc::gen::inRange(0, 20),
                        rc::gen::inRange(1, 5));
    std::vector<std::string> hosts;
    for (int rack = 1; rack <= racks; ++rack) {
      for (int number = first; number <= first + more; ++number) {
        hosts.push_back(fmt::format("r{}n{:0{}}-ib", rack, number, width));
      }
    }
    RC_ASSERT(expand_hostlist(fmt::format("r[1-{}]n[{:0{}}-{}]-ib", racks, first, width,
                                          first + more)) == hosts);
  }));
}

TEST(Hostlist, Folds) {
  EXPECT_EQ(fold_hostlist({"node03", "node01", "node02", "node04", "node07"}), "node[01-04,07]");
  EXPECT_EQ(fold_hostlist({"gpu1-ib", "gpu2-ib"}), "gpu1-ib,gpu2-ib");
  EXPECT_EQ(name_hosts({"gpu1-ib", "gpu2-ib"}), "gpu[1-2]-ib");
}

TEST(Hostlist, FoldingLosesNothingAndIgnoresOrderAndRepeats) {
  EXPECT_TRUE(rc::check([](unsigned seed) {
    std::set<std::string> hosts;
    for (int count = *rc::gen::inRange(0, 40); count > 0; --count) {
      hosts.insert(*rc::gen::element<std::string>("n", "n0", "n00", "r1n") +
                   std::to_string(*rc::gen::inRange(0, 120)) +
                   *rc::gen::element<std::string>("", "", "-ib"));
    }
    const std::string folded = fold_hostlist({hosts.begin(), hosts.end()});
    std::vector<std::string> again = expand_hostlist(folded);
    RC_ASSERT(std::set(again.begin(), again.end()) == hosts);
    again.insert(again.end(), hosts.begin(), hosts.end());
    std::ranges::shuffle(again, std::mt19937(seed));
    RC_ASSERT(fold_hostlist(again) == folded);
  }));
}

TEST(Time, ReadsDurationsAndWantsAUnit) {
  EXPECT_EQ(parse_duration("250ms"), 250ms);
  EXPECT_EQ(parse_duration("1.5m"), 90s);
  EXPECT_EQ(parse_duration("1h30m"), 90min);
  for (const char* text : {"", "10", "-1s", "soon", "1e99d"}) {
    EXPECT_THROW(parse_duration(text), Error) << text;
  }
}

TEST(Text, WrapsWithinTheWidthAndDisarmsEscapes) {
  const std::string text = wrap("a \033[31mred word " + std::string(200, 'x') + " end", "Do: ");
  for (const std::string_view line : split(text, '\n')) {
    EXPECT_LE(line.size(), 80);
  }
  EXPECT_EQ(text.find('\033'), std::string::npos);
  EXPECT_EQ(std::ranges::count(text, 'x'), 200);
  EXPECT_EQ(printable("\u009b2J \u00b5s"), "?2J \u00b5s");
}

TEST(Text, WrapsBetweenCharactersAndAfterAnyLead) {
  EXPECT_EQ(wrap("1234567\u00b5s", "", 8), "1234567\n\u00b5s\n");
  EXPECT_EQ(wrap("one two three", "lead: ", 6), "lead: one two\n      three\n");
}

TEST(JsonInput, CountsLevelsAndValuesOutsideOfText) {
  EXPECT_NO_THROW(require_modest_json(std::string(16, '['), 16));
  EXPECT_THROW(require_modest_json(std::string(17, '['), 100), Error);
  EXPECT_NO_THROW(require_modest_json(R"(["\",,,[", "\\", 3])", 3));
  EXPECT_THROW(require_modest_json(R"(["\\", 2, 3, 4])", 3), Error);
}

}  // namespace
}  // namespace ibmedic
