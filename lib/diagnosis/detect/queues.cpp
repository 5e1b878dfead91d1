// Ports that wait or discard, by the switches' counters.

#include "lib/diagnosis/detection.hpp"
#include "lib/diagnosis/sweep/congestion.hpp"

namespace ibmedic::diagnosis {

void detect_queues(const Inputs& inputs, Detection& detection) {
  if (!inputs.is_due(2s)) {
    return detection.repeat(Source::kQueues);
  }
  for (Symptom& symptom : congestion_symptoms(*inputs.fabric.model, inputs.fabric.errors)) {
    detection.add(std::move(symptom));
  }
  detection.keep_unless(Source::kQueues,
                        [&](const Symptom& old) { return inputs.fabric.is_fresh(old.fabric); });
}

}  // namespace ibmedic::diagnosis
