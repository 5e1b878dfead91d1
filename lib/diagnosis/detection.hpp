#pragma once

#include <functional>
#include <set>
#include <unordered_map>

#include "lib/diagnosis/evidence/probed_pairs.hpp"
#include "lib/diagnosis/plan/assignments.hpp"
#include "lib/fabric/counters.hpp"
#include "lib/report/report.hpp"

namespace ibmedic::diagnosis {

struct Settings {
  std::set<std::string> expected_hosts;
  Duration clear_after = 5min;
  bool routed = false;
  SeverityOverrides severity;
  bool plans = true;  // false where the probes were another's choice
  std::vector<FabricPorts> fabrics;
};

// What the sweep or the topology file knows.
struct FabricState {
  std::shared_ptr<const paths::PathModel> model = std::make_shared<paths::PathModel>();
  fabric::ErrorGrowth errors;
  std::vector<Finding> findings;
  Instant routes_changed_at;    // older probes may have gone another way
  bool stale = false;           // of some fabric, a sweep is awaited or the last one failed
  std::set<std::string> fresh;  // the names of the others
  std::set<std::string> swept;  // those whose topology is a sweep's, and so tells what is up

  bool is_fresh(const std::string& fabric) const { return !stale || fresh.contains(fabric); }
};

// All that a detector may look at.
struct Inputs {
  const Evidence& evidence;
  const Membership& membership;
  std::span<const ProbedPairs> probed;  // in step with the groups
  const FabricState& fabric;
  const Settings& settings;
  const Orders& orders;  // those in force
  Instant started;       // the collector
  Instant membership_changed;
  Instant previous;  // round
  Instant now;
  bool paused = false;

  // True in one round of each period.
  bool is_due(Duration period) const {
    return now.time_since_epoch() / period != previous.time_since_epoch() / period;
  }
  // Agents take up to 5 s to find a collector that has come back, and longer in their thousands.
  bool has_settled() const { return now - started > 30s; }
};

// The symptoms of one round, beside those of the last. A symptom that no detector adds or keeps is
// over, so a detector must keep those whose evidence it lacks.
class Detection {
 public:
  // The failures of a fault that is over, which must not be taken for another's.
  struct Explained {
    std::shared_ptr<const std::vector<PortPair>> pairs;  // null: all
    Instant until;
  };

  Detection(std::span<const Symptom> before, std::uint64_t& serials, Instant now);

  std::span<const Symptom> before() const { return before_; }

  std::uint64_t new_serial() { return ++serials_; }

  // One that was there before keeps its start and its serial.
  void add(Symptom symptom);
  // Keeps as unchecked those of the source that were not added and that `is_checked` refuses.
  void keep_unless(Source source, const std::function<bool(const Symptom&)>& is_checked);
  // For a detector that does not look in each round.
  void repeat(Source source);

  std::vector<Symptom> symptoms;
  Orders orders;
  std::vector<Explained> explained;
  bool cut_short = false;  // there are more faults than the localiser will name

 private:
  std::span<const Symptom> before_;
  std::unordered_map<std::string, std::size_t> places_;  // in before_
  std::vector<bool> added_;
  std::uint64_t& serials_;
  Instant now_;
};

// Each file detect/NAME.cpp defines one as detect_NAME, and the build finds it. It keeps nothing
// from one call to the next, and knows no other detector.
using Detector = void(const Inputs& inputs, Detection& detection);

}  // namespace ibmedic::diagnosis
