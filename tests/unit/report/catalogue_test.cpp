#include "lib/report/catalogue.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <string>

#include "lib/base/spelling.hpp"

namespace ibmedic {
namespace {

using testing::MatchesRegex;

TEST(Catalogue, FindsEachCodeOnceAndNoOther) {
  const std::vector<std::string_view> codes = all_codes();
  EXPECT_TRUE(std::ranges::is_sorted(codes));
  for (const CatalogueEntry& entry : catalogue()) {
    EXPECT_EQ(find_code(entry.code), &entry) << entry.code;
  }
  EXPECT_NE(find_code("link_down"), nullptr);
  for (const char* unknown : {"", "link", "link_down_", "LINK_DOWN"}) {
    EXPECT_EQ(find_code(unknown), nullptr) << unknown;
  }
}

TEST(Catalogue, GivesEachCodeItsKind) {
  const std::map<std::string_view, Kind> expected = {{"no_rdma_device", Kind::kNoDevice},
                                                     {"host_unreachable", Kind::kUnreachable},
                                                     {"receiver_not_ready", Kind::kStalled},
                                                     {"agent_silent", Kind::kSilent},
                                                     {"link_flapping", Kind::kFlapping},
                                                     {"port_down", Kind::kDown},
                                                     {"link_down", Kind::kDown},
                                                     {"switch_down", Kind::kDown},
                                                     {"no_subnet_manager", Kind::kUnmanaged},
                                                     {"packet_loss", Kind::kLoss},
                                                     {"link_errors", Kind::kErrors},
                                                     {"bit_errors", Kind::kErrors},
                                                     {"optics_failing", Kind::kErrors},
                                                     {"link_disabled", Kind::kDown},
                                                     {"link_silent", Kind::kErrors},
                                                     {"switch_silent", Kind::kErrors},
                                                     {"congestion", Kind::kCongestion},
                                                     {"high_latency", Kind::kDelay},
                                                     {"qp_create_failed", Kind::kQpFailure},
                                                     {"transport_errors", Kind::kRetries},
                                                     {"agent_stopped", Kind::kSetUp},
                                                     {"pcie_limited", Kind::kSetUp},
                                                     {"acs_enabled", Kind::kSetUp},
                                                     {"arp_shared", Kind::kSetUp},
                                                     {"ecn_off", Kind::kSetUp},
                                                     {"gpu_direct_off", Kind::kSetUp},
                                                     {"gpu_far", Kind::kSetUp},
                                                     {"pfc_missing", Kind::kSetUp},
                                                     {"qos_mismatch", Kind::kSetUp},
                                                     {"route_by_other_rail", Kind::kSetUp}};
  std::map<std::string_view, Kind> found;
  for (const std::string_view code : all_codes()) {
    if (kind_of(code) != Kind::kOther) {
      found[code] = kind_of(code);
    }
  }
  EXPECT_EQ(found, expected);
  EXPECT_EQ(kind_of("of_a_later_version"), Kind::kOther);
}

TEST(Catalogue, TheDefaultSeverityIsThatOfACase) {
  for (const CatalogueEntry& entry : catalogue()) {
    EXPECT_GT(std::ranges::count(entry.cases, entry.severity, &CatalogueCase::severity), 0)
        << entry.code;
  }
}

TEST(Catalogue, AMeaningAndARemedyAreOneSentenceEach) {
  for (const CatalogueEntry& entry : catalogue()) {
    EXPECT_THAT(std::string(entry.code), MatchesRegex("[a-z0-9]+(_[a-z0-9]+)*"));
    EXPECT_THAT(std::string(entry.meaning), MatchesRegex(R"([A-Z`]([^.]|\.[^ ])+\.)"));
    EXPECT_THAT(std::string(entry.remedy), MatchesRegex(R"([A-Z]([^.]|\.[^ ])+\.)"));
  }
}

// A bar or a newline would break a row of the page, and a lone backtick the rest of it.
TEST(Catalogue, EachTextIsFitForATable) {
  for (const CatalogueEntry& entry : catalogue()) {
    std::vector<std::string_view> texts = entry.notes;
    texts.insert(texts.end(), {entry.meaning, entry.remedy});
    for (const CatalogueCase& one : entry.cases) {
      texts.insert(texts.end(), {one.condition, one.remedy.empty() ? entry.remedy : one.remedy});
    }
    for (const std::string_view text : texts) {
      EXPECT_THAT(std::string(text), MatchesRegex("[^|\n]+\\.")) << entry.code;
      EXPECT_EQ(std::ranges::count(text, '`') % 2, 0) << text;
    }
  }
}

TEST(Catalogue, CongestionIsNeverCritical) {
  const CatalogueEntry* entry = find_code("congestion");
  ASSERT_NE(entry, nullptr);
  EXPECT_EQ(entry->severity, Severity::kInfo);
  EXPECT_EQ(std::ranges::count(entry->cases, Severity::kCritical, &CatalogueCase::severity), 0);
}

TEST(Catalogue, ACodeThatLacksALetterIsStillRecognised) {
  const std::vector<std::string_view> codes = all_codes();
  for (const std::string_view code : codes) {
    EXPECT_EQ(nearest_name(std::string(code).erase(code.size() / 2, 1), codes), code);
  }
}

}  // namespace
}  // namespace ibmedic
