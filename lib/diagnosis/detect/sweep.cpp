// What the sweep, or the topology file, says of the fabric.

#include "lib/diagnosis/detection.hpp"

namespace ibmedic::diagnosis {

void detect_sweep(const Inputs& inputs, Detection& detection) {
  if (!inputs.fabric.stale) {
    for (const Finding& finding : inputs.fabric.findings) {
      if (!finding.clearing) {
        detection.add(reported(finding, Source::kSweep));
      }
    }
  }
  detection.keep_unless(Source::kSweep, [&](const Symptom& old) {
    // After a restart, what many agents showed together takes as long to be seen again as they do.
    return !inputs.fabric.stale &&
           (old.cut_off_hosts.empty() || !old.unchecked || inputs.has_settled());
  });
}

}  // namespace ibmedic::diagnosis
