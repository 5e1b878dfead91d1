#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "lib/diagnosis/pipeline.hpp"
#include "lib/recording/recording.hpp"

namespace ibmedic::recording {

// Keeps the last kLength of what a pipeline is given or, where that takes too much room, less. It
// has no clock.
class Recorder {
 public:
  Recorder(Instant now, std::size_t most_bytes) : start_(now), most_bytes_(most_bytes) {}

  void take(const Heartbeat& beat, const std::string& address, Instant arrived);
  void take_knock(const std::string& host, bool answered, Instant when);
  // Whenever one of them has changed.
  void take(const diagnosis::FabricState& fabric, bool paused, Instant now);
  void take_forgotten(std::set<std::string> parts, Instant now);
  void expire(Instant now);

  // Its head lacks the time, the findings and the silences.
  Recording finish(const diagnosis::Pipeline& pipeline, Instant now) const;

 private:
  struct Open : Host {
    std::vector<std::pair<Epoch, std::size_t>> growing;  // each port's last of `clean`
  };

  void note_presence(Open& host, const Heartbeat& beat, const std::string& address,
                     Instant arrived);
  void add_clean(Open& host, const TallyBatch& batch);
  void drop_older_models();
  void drop_before(Instant start);

  Instant start_;
  Instant expired_;
  std::size_t most_bytes_;
  std::size_t bytes_ = 0;
  std::unordered_map<std::string, Open> hosts_;
  std::unordered_map<Epoch, Instant> failed_;  // when each port was last in a probe that did
  std::deque<Step> steps_;
  std::map<std::uint32_t, std::shared_ptr<const paths::PathModel>> models_;
};

}  // namespace ibmedic::recording
