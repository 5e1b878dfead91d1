// What the sweep, or the topology file, says of the fabric.

#include "lib/diagnosis/detection.hpp"

namespace ibmedic::diagnosis {

void detect_sweep(const Inputs& inputs, Detection& detection) {
  for (const Finding& finding : inputs.fabric.findings) {
    if (!finding.clearing && inputs.fabric.is_fresh(finding.fabric)) {
      Symptom symptom = reported(finding, Source::kSweep);
      symptom.unchecked = finding.unchecked;
      detection.add(std::move(symptom));
    }
  }
  detection.keep_unless(Source::kSweep, [&](const Symptom& old) {
    // After a restart, what many agents showed together takes as long to be seen again as they do.
    return inputs.fabric.is_fresh(old.fabric) &&
           (old.cut_off_hosts.empty() || !old.unchecked || inputs.has_settled());
  });
}

}  // namespace ibmedic::diagnosis
