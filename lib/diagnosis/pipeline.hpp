#pragma once

#include "lib/diagnosis/detection.hpp"
#include "lib/diagnosis/evidence/expected_ports.hpp"
#include "lib/diagnosis/incidents/incidents.hpp"

namespace ibmedic::diagnosis {

struct Diagnosis {
  Report report;
  std::shared_ptr<const Assignments> assignments = std::make_shared<Assignments>();
  std::shared_ptr<const ExpectedPorts> expected_ports;  // null until they are known
  bool probes_fail = false;                             // so the fabric is worth a sweep now
};

// The collector's reasoning: from evidence to symptoms, faults, incidents and words. It has no
// clock and no socket: evidence goes in, with its time.
class Pipeline {
 public:
  // `salt` keeps the ids of its incidents apart from those of another run.
  Pipeline(Settings settings, Instant now, std::uint64_t salt = 0);

  Evidence& evidence() { return evidence_; }
  const Evidence& evidence() const { return evidence_; }
  const Settings& settings() const { return settings_; }
  const Reach& reach() const { return reach_; }
  const Membership& membership() const { return membership_; }

  // These take in what an earlier run knew. What this one has heard since stands.
  void restore(const std::map<std::string, SavedHost>& hosts, const Reach::Joins& joins,
               Instant now);
  void restore(const Finding& open, Instant now);

  // False where no such host is known.
  bool forget_host(const std::string& host);
  // Ends the findings on these parts, and returns whether there was any. One that goes on is found
  // anew.
  bool forget_findings(const std::function<bool(const Subject&)>& is_named);

  Diagnosis diagnose(const FabricState& fabric, Instant now, bool paused = false);

 private:
  void update_membership(const FabricState& fabric, Instant now);
  void follow_orders(Orders orders, Instant now);

  Settings settings_;
  Instant started_;
  Instant previous_;
  Evidence evidence_;
  Reach reach_;
  Planner planner_;
  Membership membership_;
  std::uint64_t membership_version_ = 0;
  Instant membership_changed_;
  std::vector<ProbedPairs> probed_;
  PartGraph graph_;
  PortCensus census_;

  std::vector<Symptom> symptoms_;
  std::uint64_t serials_ = 0;
  Incidents incidents_;

  Orders orders_;
  std::map<std::pair<Epoch, Epoch>, Instant> ordered_;  // when each faster pair was last asked for
  std::shared_ptr<const Assignments> assignments_ = std::make_shared<Assignments>();
  Instant assigned_;
  Instant cut_short_;
};

}  // namespace ibmedic::diagnosis
