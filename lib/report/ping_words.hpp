#pragma once

#include "lib/report/symptom.hpp"

// The words for what pings show. Where they give no action, it is the catalogue's.
namespace ibmedic {

void tell_loss(const Symptom& symptom, const LossFigures& loss, Finding& finding);
void tell_delay(const Symptom& symptom, const DelayFigures& delay, Finding& finding);

}  // namespace ibmedic
