#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/recording/playback.hpp"
#include "lib/recording/recorder.hpp"

namespace ibmedic::live {

// Replays what a bundle would hold at one moment of a history, beside the collector's own report.
class BundleCheck {
 public:
  explicit BundleCheck(Duration when) : when_(when) {}

  // For each round. It returns whether that was the moment.
  bool take(const recording::Recorder& recorder, const diagnosis::Pipeline& collector,
            const Report& report, Duration time, Instant now) {
    for (const Finding& finding : report.findings) {
      began_.try_emplace(finding.id, now);
    }
    if (time < when_) {
      return false;
    }
    recording::Recording recording = recorder.finish(collector, now);
    for (const Finding& finding : report.findings) {
      faults += finding.severity != Severity::kInfo && !finding.clearing ? 1 : 0;
      if (began_.at(finding.id) < recording.head.start) {
        recording.head.older.push_back(finding);
      }
    }
    const Report replayed = recording::play(recording, [](Report&, UnixTime) {});
    lacking = recording::faults_lacking(replayed, report);
    added = recording::faults_lacking(report, replayed);
    return true;
  }

  int faults = 0;
  std::vector<std::string> lacking;
  std::vector<std::string> added;

 private:
  Duration when_;
  std::map<std::string, Instant> began_;
};

}  // namespace ibmedic::live
