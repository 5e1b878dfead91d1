#include <gmock/gmock.h>

#include "lib/diagnosis/sweep/sweep_history.hpp"
#include "lib/fabric/physical/limits.hpp"
#include "lib/fabric/physical/spellings.hpp"
#include "tests/unit/diagnosis/fabric_lines.hpp"
#include "tests/unit/small_fabric.hpp"

namespace ibmedic::fabric {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kTrunk = "link leaf2 port 3 - spine1 port 2";
constexpr const char* kHostLink = "link node04 mlx5_0 port 1 - leaf2 port 2";

auto only(const std::string& verdict, const std::string& subject) {
  return ElementsAre(verdict + ": " + subject);
}

TEST(Limits, FollowTheSpeedTheFecTheMediumAndTheChip) {
  const auto limits = [](Speed speed, std::optional<std::uint8_t> fec, Medium medium,
                         std::uint16_t device) {
    return limits_of({{4, speed}, fec, medium, device}).values;
  };
  EXPECT_THAT(limits(Speed::kNdr, 14, Medium::kCopper, 0), ElementsAre(1e-6, 1e-11, 1e-14));
  EXPECT_THAT(limits(Speed::kNdr, 14, Medium::kOpticalModule, 0), ElementsAre(1e-5, 1e-11, 1e-14));
  EXPECT_THAT(limits(Speed::kNdr, 7, Medium::kCopper, 0), ElementsAre(1e-7, 1e-13, 1e-13));
  EXPECT_THAT(limits(Speed::kHdr, 13, Medium::kCopper, 0xD2F2), ElementsAre(1e-7, 1e-13, 1e-14));
  EXPECT_THAT(limits(Speed::kHdr, 13, Medium::kCopper, 0xD2F0), ElementsAre(1e-5, 1e-13, 1e-13));
  EXPECT_THAT(limits(Speed::kEdr, 0, Medium::kCopper, 0), ElementsAre(1e-13, 1e-13, 1e-13));
  EXPECT_THAT(limits(Speed::kUnknown, {}, Medium::kUnknown, 0), ElementsAre(1e-5, 1e-11, 1e-13));
}

TEST(Limits, AreFoundByWhatTheToolsPrint) {
  EXPECT_EQ(parse_fec("Standard_RS-FEC - (544,514)"), 7);
  EXPECT_EQ(parse_fec("RS-FEC(544,514)+PLR"), 12);
  EXPECT_EQ(parse_fec("N/A"), std::nullopt);
  EXPECT_EQ(parse_speed("IB-NDR", "4x").rate, (Rate{4, Speed::kNdr}));
  EXPECT_TRUE(parse_speed("400G", "4x").ethernet);
  EXPECT_EQ(describe(Signalling{{.speed = Speed::kNdr}, 7}), "NDR with RS(544,514)");
}

// Each port is HDR, whose most lenient limits are 1e-5, 1e-13 and 1e-13.
class BitErrors : public testing::Test {
 protected:
  struct End {
    std::array<double, 3> rates{1e-9, 0, 0};
    BitErrorTotals totals{.counts = {{0, 0, 0}}};
    Module module;
    std::optional<DownReason> down;
  };

  BitErrors() {
    for (const SmallFabric::Cable& cable : plan_.cables) {
      for (const int side : {0, 1}) {
        end(cable.nodes[side], cable.ports[side]).module.serial =
            cable.nodes[0] + '/' + std::to_string(cable.ports[0]);
      }
    }
    sweep(30 * 86400);
    sweep();
  }

  End& end(const std::string& name, PortNumber port) {
    return ends_[{SmallFabric::guid(name), port}];
  }

  std::vector<std::string> sweep(double seconds = 300) {
    auto swept = std::make_shared<Fabric>(plan_.sweep(now_ += seconds));
    auto layer = std::make_shared<PhysicalLayer>();
    for (auto& [key, one] : ends_) {
      const double bits = seconds * bits_per_second(kHdr);
      one.totals.seconds += seconds;
      one.totals.bits += bits;
      for (std::size_t kind = 0; kind < one.rates.size(); ++kind) {
        auto& count = one.totals.counts.values.at(kind);
        count = count.value_or(0) + (bits * one.rates.at(kind));
      }
      layer->ports[key] = std::make_shared<PortReading>(
          swept->counters.contains(key)
              ? PortReading{.totals = std::make_shared<BitErrorTotals>(one.totals),
                            .module = std::make_shared<Module>(one.module),
                            .down = one.down}
              : PortReading{.down = one.down});
    }
    swept->physical = layer;
    topology_ = swept->topology;
    history_.observe(swept);
    findings_ = history_.findings();
    return lines_of(findings_);
  }

  SmallFabric plan_;
  std::map<PortKey, End> ends_;
  SweepHistory history_;
  Topology topology_;
  std::vector<Finding> findings_;
  double now_ = 1e9;
};

TEST_F(BitErrors, AnOldTotalIsNoFault) {
  history_ = SweepHistory();
  end("spine1", 2).totals.counts = {{1e15, 1e9, 1e9}};
  EXPECT_THAT(sweep(), IsEmpty());
  EXPECT_THAT(sweep(), IsEmpty());
}

TEST_F(BitErrors, RawAndEffectiveErrorsOnlyWarnHoweverMany) {
  end("leaf2", 2).rates = {1e-3, 1e-6, 0};
  for (int reading = 0; reading < 10; ++reading) {
    EXPECT_THAT(sweep(), only("warning bit_errors", kHostLink));
  }
}

TEST_F(BitErrors, OneBurstOfSymbolErrorsDrainsNoHost) {
  end("leaf2", 2).rates[2] = 1e-9;
  EXPECT_THAT(sweep(), only("warning bit_errors", kHostLink));
  end("leaf2", 2).rates[2] = 0;
  EXPECT_THAT(sweep(), only("warning bit_errors", kHostLink));
  end("leaf2", 2).rates[2] = 1e-9;
  EXPECT_THAT(sweep(), only("critical bit_errors", kHostLink));
}

TEST_F(BitErrors, AFewErrorsInAShortTimeProveNoRate) {
  end("spine1", 2).totals.counts[BitError::kSymbol] = 3;
  end("spine1", 2).totals.counts[BitError::kEffective] = 3;
  EXPECT_THAT(sweep(1), IsEmpty());
}

TEST_F(BitErrors, ARateAboutItsLimitIsOneFinding) {
  for (const double rate : {1.2e-5, 0.8e-5, 1.1e-5, 0.7e-5}) {
    end("spine1", 2).rates[0] = rate;
    EXPECT_THAT(sweep(), only("warning bit_errors", kTrunk));
  }
  end("spine1", 2).rates[0] = 1e-9;
  EXPECT_THAT(sweep(), IsEmpty());
}

TEST_F(BitErrors, ARiseWithinTheLimitIsToldWithItsSize) {
  end("spine1", 2).rates[0] = 2e-6;
  ASSERT_THAT(sweep(), only("info bit_errors", kTrunk));
  EXPECT_THAT(findings_[0].evidence, Contains("The rate has risen 2000 times, from 1e-9."));
}

TEST_F(BitErrors, TrainingMakesErrorsThatDoNotCount) {
  ++plan_.counter("spine1", 2, Counter::kLinkDowned);
  end("spine1", 2).totals.counts[BitError::kSymbol] = 1e6;
  EXPECT_THAT(sweep(), IsEmpty());
  EXPECT_THAT(sweep(), IsEmpty());
}

TEST_F(BitErrors, RawErrorsSpeakAgainstATrunkButNotAgainstAHost) {
  end("spine1", 2).rates[0] = end("leaf2", 2).rates[0] = 1e-4;
  sweep();
  ErrorGrowth growth;
  add_bit_errors(topology_, history_.signals(), growth);
  std::vector<std::string> senders;
  for (LinkId id = 0; id < growth.links.size(); ++id) {
    for (const std::size_t side : {0U, 1U}) {
      if (growth.links[id].at(side).bit_errors > 0) {
        senders.push_back(topology_.nodes[topology_.links[id].ends.at(side).node].name);
      }
    }
  }
  EXPECT_THAT(senders, ElementsAre("leaf2"));
}

TEST_F(BitErrors, CopperIsNotJudgedAsOptics) {
  Module& module = end("spine1", 2).module;
  module.receive = {{-40, -40, -40, -40}, -10, 6};
  module.medium = Medium::kCopper;
  EXPECT_THAT(sweep(), IsEmpty());
  module.medium = Medium::kOpticalModule;
  EXPECT_THAT(sweep(), only("warning optics_failing", kTrunk));
  module.receive.values = {1, 1, 1, 1, -40, -40, -40, -40};
  EXPECT_THAT(sweep(), IsEmpty());
}

TEST_F(BitErrors, DownsByCommandAreNoFlaps) {
  for (const std::uint8_t reason : {22, 22, 22, 22, 2, 2}) {
    end("spine1", 2).down = DownReason{.local = reason};
    ++plan_.counter("spine1", 2, Counter::kLinkDowned);
    EXPECT_THAT(sweep(30), IsEmpty());
  }
  ++plan_.counter("spine1", 2, Counter::kLinkDowned);
  ASSERT_THAT(sweep(30), only("critical link_flapping", kTrunk));
  EXPECT_THAT(findings_[0].evidence, Contains(HasSubstr("too many bit errors")));
}

TEST_F(BitErrors, TwoCablesThatChangePlacesTakeTheirRecordsAlong) {
  for (int flap = 0; flap < 3; ++flap) {
    ++plan_.counter("spine1", 2, Counter::kLinkDowned);
    sweep(30);
  }
  std::swap(end("leaf2", 3).module, end("leaf2", 4).module);
  std::swap(end("spine1", 2).module, end("spine2", 2).module);
  const std::string other = "link leaf2 port 4 - spine2 port 2";
  EXPECT_THAT(sweep(10), testing::UnorderedElementsAre("critical link_flapping: " + other,
                                                       "info cable_moved: " + other,
                                                       std::string("info cable_moved: ") + kTrunk));
}

TEST_F(BitErrors, AReplacedCableStartsCleanAlsoAfterARestart) {
  end("spine1", 2).rates[2] = 1e-9;
  EXPECT_THAT(sweep(), only("critical bit_errors", kTrunk));
  const std::string saved = history_.save();
  history_ = SweepHistory();
  history_.restore(saved);
  end("spine1", 2).rates[2] = 0;
  end("spine1", 2).module.serial = end("leaf2", 3).module.serial = "new";
  EXPECT_THAT(sweep(), only("info cable_replaced", kTrunk));
  EXPECT_THAT(sweep(), IsEmpty());
}

}  // namespace
}  // namespace ibmedic::fabric
