#include "lib/base/spelling.hpp"

#include <gtest/gtest.h>

#include <array>

namespace ibmedic {
namespace {

constexpr auto kNames =
    std::to_array<std::string_view>({"link_down", "link_flapping", "port_down", "report"});

TEST(Spelling, EachKindOfSlipIsOneEdit) {
  for (const char* slip : {"repor", "rreport", "reprot", "erport", "repord"}) {
    EXPECT_EQ(edit_distance(slip, "report"), 1U) << slip;
    EXPECT_EQ(edit_distance("report", slip), 1U) << slip;
  }
  EXPECT_EQ(edit_distance("report", "report"), 0U);
  EXPECT_EQ(edit_distance("", "report"), 6U);
  EXPECT_EQ(edit_distance("report", ""), 6U);
  EXPECT_EQ(edit_distance("kitten", "sitting"), 3U);
}

TEST(Spelling, TheNearestNameIsSuggested) {
  EXPECT_EQ(nearest_name("prot_down", kNames), "port_down");
  EXPECT_EQ(nearest_name("LINK-DWON", kNames), "link_down");
  EXPECT_EQ(nearest_name("flap", kNames), "link_flapping");
  EXPECT_EQ(did_you_mean("reprot", kNames), "; did you mean report?");
}

TEST(Spelling, NothingIsSuggestedForAWordThatIsFarFromAll) {
  for (const std::string& word :
       {std::string(), std::string("o"), std::string("banana"), std::string(1 << 20, 'r')}) {
    EXPECT_EQ(did_you_mean(word, kNames), "") << word.size();
  }
}

}  // namespace
}  // namespace ibmedic
