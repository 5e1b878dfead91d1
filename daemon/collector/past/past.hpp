#pragma once

#include "daemon/collector/past/change_log.hpp"
#include "daemon/collector/past/speed_log.hpp"
#include "lib/store/state_file.hpp"

namespace ibmedic::collector {

// What the fabric and its ports used to be like. It has a file of its own, whose loss costs no
// finding and no silence. Its calls block.
class Past {
 public:
  explicit Past(StateFile file) : file_(std::move(file)) { load(); }

  void follow(const FabricView* before, const FabricView& view) {
    changes_.follow(before, view, unix_now(), unwritten_);
  }
  void follow(const HostStatus& host, bool swept) { changes_.follow(host, swept, unix_now()); }

  // For each round. It returns the changes that the history is to take.
  std::vector<Finding> follow(diagnosis::Evidence& evidence, Instant now) {
    speeds_.follow(evidence, now, unix_now(), unwritten_);
    // What could not be read must not be overwritten.
    if (!unwritten_.empty() && now - tried_ > 2s) {
      tried_ = now;
      if (loaded_ ? file_.save(unwritten_) : load()) {
        unwritten_.clear();
      }
    }
    return changes_.take_news(unix_now());
  }

  void forget(const std::string& host) {
    speeds_.forget(host, unwritten_);
    changes_.forget(host);
  }

  const SpeedLog& speeds() const { return speeds_; }

 private:
  bool load() {
    if (const auto saved = file_.load()) {
      speeds_.restore(*saved);
      changes_.restore(*saved);
      loaded_ = true;
    }
    return loaded_;
  }

  StateFile file_;
  bool loaded_ = false;
  Instant tried_;
  StateFile::Changes unwritten_;
  SpeedLog speeds_;
  ChangeLog changes_;
};

}  // namespace ibmedic::collector
