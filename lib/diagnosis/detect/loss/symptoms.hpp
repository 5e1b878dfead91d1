#pragma once

#include "lib/diagnosis/localise/localise.hpp"
#include "lib/diagnosis/observations.hpp"
#include "lib/report/symptom.hpp"

// What a loss that has been placed amounts to, for the collector, `analyze`, `check` and `probe`.
namespace ibmedic::diagnosis {

// How many standard errors a measured rate is allowed, on its way to being critical.
enum class Doubt : std::int8_t {
  kOfFile = 2,  // it is all there is, and drains nobody
  kOfCheck = 0,
  kOfCollector = -2,  // it is judged again and again, so bad luck is sure to come
};

// Whether it is about 1% or more.
bool is_critical_loss(double rate, double lost, Doubt doubt = Doubt::kOfCheck);

// No queue drops more than this for long.
inline bool may_be_load(double rate) { return rate < 0.5; }

// A round trip that takes longer counts as delayed.
double delay_limit_us(double usual_us, bool timestamps);

// What else is known of the time of a loss.
struct Circumstances {
  double timed = 0;     // the lost pings for which the round trips beside them are known
  double delayed = 0;   // those of them beside which round trips were slow
  double delay_us = 0;  // their mean
  bool awaits_times = false;
  Load load = Load::kUnknown;  // of a host's port
  bool erring = false;         // its agent has seen the cable's error counters grow
  bool queues = false;         // its ports wait, are paused, or count ECN marks

  void add(double lost, double rtt_us, double limit_us);
};

Symptom loss_symptom(const localise::Fault& fault, const Circumstances& circumstances, Doubt doubt);
Symptom corruption_symptom(const localise::Fault& fault);
Symptom delay_symptom(const localise::Fault& fault);

}  // namespace ibmedic::diagnosis
