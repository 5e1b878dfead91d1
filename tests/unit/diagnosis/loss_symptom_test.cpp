// What a cable's loss is put down to.
#include <gtest/gtest.h>

#include "lib/diagnosis/detect/loss/symptoms.hpp"

namespace ibmedic::diagnosis {
namespace {

std::pair<Kind, Severity> verdict_on(double rate, const Circumstances& circumstances) {
  const localise::Fault fault{.rate = rate, .lost = 100};
  const Symptom symptom = loss_symptom(fault, circumstances, Doubt::kOfCollector);
  return {symptom.kind, symptom.severity};
}

TEST(LossSymptom, AQueuesLossDoesNotConvictACableWithAFewErrors) {
  Circumstances known{.timed = 100, .delayed = 100, .load = Load::kBusy};
  EXPECT_EQ(verdict_on(0.03, known), std::pair(Kind::kCongestion, Severity::kInfo));
  known.erring = true;
  EXPECT_EQ(verdict_on(0.03, known), std::pair(Kind::kLoss, Severity::kWarning));
  EXPECT_EQ(verdict_on(0.6, known), std::pair(Kind::kLoss, Severity::kCritical));
  known.delayed = 0;
  EXPECT_EQ(verdict_on(0.03, known), std::pair(Kind::kLoss, Severity::kCritical));
}

}  // namespace
}  // namespace ibmedic::diagnosis
