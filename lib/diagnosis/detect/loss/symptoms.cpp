#include "lib/diagnosis/detect/loss/symptoms.hpp"

#include <cmath>

namespace ibmedic::diagnosis {
namespace {

Symptom symptom_of(const localise::Fault& fault, Kind kind, Severity severity) {
  return {.kind = kind,
          .source = Source::kPings,
          .severity = severity,
          .subject = fault.subject,
          .alternatives = fault.alternatives,
          .figures = LossFigures{.rate = fault.rate,
                                 .lost = fault.lost,
                                 .crossed = fault.crossed,
                                 .pairs = fault.pairs,
                                 .errors = fault.errors,
                                 .discards = fault.discards,
                                 .only_from = fault.only_from},
          .cut_off_hosts = fault.cut_off_hosts,
          .crossing_hosts = fault.crossing_hosts};
}

}  // namespace

bool is_critical_loss(double rate, double lost, Doubt doubt) {
  constexpr double kFewest = 8;
  return rate >= 0.5 ||
         (lost >= kFewest && rate * (1 + (static_cast<int>(doubt) / std::sqrt(lost))) >= 0.008);
}

// A healthy round trip takes microseconds on adapters and milliseconds in software, so the limit
// follows the quicker pairs. Without timestamps it leaves room for a CPU that must first wake up.
double delay_limit_us(double usual_us, bool timestamps) {
  constexpr double kMost = 15'000;
  return usual_us +
         std::clamp(20 * usual_us, timestamps && usual_us > 0 ? kLeastDelayUs : 500.0, kMost);
}

void Circumstances::add(double lost, double rtt_us, double limit_us) {
  timed += lost;
  if (rtt_us > limit_us) {
    delayed += lost;
    delay_us += (rtt_us - delay_us) * lost / delayed;
  }
}

Symptom loss_symptom(const localise::Fault& fault, const Circumstances& circumstances,
                     Doubt doubt) {
  if (fault.total) {
    return symptom_of(fault, Kind::kDead, Severity::kCritical);
  }
  const auto lost = static_cast<double>(fault.lost);
  // A healthy cable damages a packet now and then.
  const bool erring =
      circumstances.erring || static_cast<double>(fault.errors) >= std::max(lost / 10, 3.0);
  const bool delayed = circumstances.timed > 0 && 2 * circumstances.delayed >= circumstances.timed;
  const bool discards = 2 * fault.discards >= fault.lost;
  const bool queued = may_be_load(fault.rate) && (delayed || discards || circumstances.queues) &&
                      circumstances.load != Load::kIdle;
  const bool congested = queued && !erring;
  // Errors show that the cable is bad, but not how much of a queue's loss is its doing.
  const bool in_doubt = queued || (!erring && may_be_load(fault.rate));
  const bool busy = in_doubt && circumstances.load == Load::kBusy;
  const bool critical = is_critical_loss(fault.rate, lost, doubt) && !queued && !busy &&
                        !(in_doubt && circumstances.awaits_times);
  Symptom symptom = congested ? symptom_of(fault, Kind::kCongestion, Severity::kInfo)
                              : symptom_of(fault, Kind::kLoss,
                                           critical ? Severity::kCritical : Severity::kWarning);
  auto& figures = std::get<LossFigures>(symptom.figures);
  figures.busy = busy;
  figures.delay_us = delayed ? circumstances.delay_us : 0;
  return symptom;
}

Symptom corruption_symptom(const localise::Fault& fault) {
  Symptom symptom = symptom_of(fault, Kind::kOther, Severity::kCritical);
  std::get<LossFigures>(symptom.figures).corrupt = true;
  // Links have checksums, so it is not the cable.
  symptom.subject = on_host(symptom.subject);
  std::ranges::transform(symptom.alternatives, symptom.alternatives.begin(), on_host);
  symptom.cut_off_hosts.clear();
  return symptom;
}

Symptom delay_symptom(const localise::Fault& fault) {
  Symptom symptom = symptom_of(fault, Kind::kDelay, Severity::kWarning);
  symptom.source = Source::kRoundTrips;
  symptom.figures = DelayFigures{fault.delay_us.value_or(0), fault.pairs};
  return symptom;
}

}  // namespace ibmedic::diagnosis
