#pragma once

#include <memory>
#include <set>
#include <string>

#include "lib/diagnosis/cluster/comparison.hpp"
#include "lib/diagnosis/cluster/tracker.hpp"
#include "lib/diagnosis/evidence/expected_ports.hpp"
#include "lib/report/report.hpp"

namespace ibmedic::cluster {

struct Settings {
  std::set<std::string> expected_hosts;
  Duration clear_after = 5min;
  bool routed = false;
  SeverityOverrides severity;
};

// What the sweep or the topology file knows.
struct FabricState {
  std::shared_ptr<const paths::PathModel> model = std::make_shared<paths::PathModel>();
  fabric::ErrorGrowth errors;
  std::vector<Finding> findings;
  Instant routes_changed_at;
};

struct Diagnosis {
  Report report;
  std::shared_ptr<const Assignments> assignments = std::make_shared<Assignments>();
  std::shared_ptr<const ExpectedPorts> expected_ports;  // null until they are known
  bool probes_fail = false;                             // so the fabric is worth a sweep now
};

// The collector's reasoning. It has no clock and no socket: evidence goes in, with its time.
class Diagnoser {
 public:
  Diagnoser(Settings settings, Reach reach, Instant now);

  Evidence& evidence() { return evidence_; }
  const Evidence& evidence() const { return evidence_; }
  const Reach& reach() const { return reach_; }
  const Membership& membership() const { return membership_; }

  // Takes in what an earlier run knew. What this one has heard since stands.
  void restore(const std::map<std::string, SavedHost>& hosts, const Reach::Joins& joins,
               Instant now);

  // False where no such host is known.
  bool forget_host(const std::string& host);
  void forget_link(const Subject& link) { tracker_.forget(link); }

  Diagnosis diagnose(const FabricState& fabric, Instant now);

 private:
  bool update_membership(const FabricState& fabric, Instant now);
  void look_over(const Scene& scene, Verdicts& verdicts);
  bool follow_orders(Orders orders, Instant now);
  void describe_coverage(Report& report, Instant now) const;

  Settings settings_;
  Instant started_;
  Evidence evidence_;
  Reach reach_;
  Planner planner_;
  Membership membership_;
  std::vector<Overview> overviews_;
  std::uint64_t membership_version_ = 0;
  Comparison comparison_;
  PortCensus census_;
  Tracker tracker_;
  Orders orders_;
  std::map<std::pair<Epoch, Epoch>, Instant> ordered_;  // when each extra pair was last asked for
  std::shared_ptr<const Assignments> assignments_ = std::make_shared<Assignments>();
};

}  // namespace ibmedic::cluster
