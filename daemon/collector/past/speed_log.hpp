#pragma once

#include <map>
#include <memory>
#include <string>

#include "daemon/common/port_speeds.hpp"
#include "lib/diagnosis/evidence/evidence.hpp"
#include "lib/store/state_file.hpp"

namespace ibmedic::collector {

// Samples each port's bandwidth and latency from the evidence, and tells that what is usual.
class SpeedLog {
 public:
  void restore(const StateFile::Values& saved);
  // Call it in each round. What is to be saved goes into `changes`.
  void follow(diagnosis::Evidence& evidence, Instant now, UnixTime time,
              StateFile::Changes& changes);
  // Null where it has none.
  std::shared_ptr<const HostSpeeds> of(const std::string& host) const;
  void forget(const std::string& host, StateFile::Changes& changes);

 private:
  struct Record {
    std::shared_ptr<const HostSpeeds> speeds = std::make_shared<HostSpeeds>();
    Instant saved;
    bool has_rate = false;
  };

  std::map<std::string, Record> hosts_;
  Instant sampled_;
};

}  // namespace ibmedic::collector
