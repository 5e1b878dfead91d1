#pragma once

#include <functional>
#include <list>
#include <map>
#include <set>

#include "lib/diagnosis/correlate/part_graph.hpp"
#include "lib/report/symptom.hpp"

namespace ibmedic::diagnosis {

// A fault from its first sign to its end, whatever becomes known of it on the way.
struct Incident {
  std::string id;
  Fault fault;  // as it is shown
  Instant began;
  Instant present;  // when it was last seen, or could not be checked
  Duration hold{};  // for which it outlasts that
  bool clearing = false;
  bool returned = false;
  bool restored = false;  // and not seen since
  Instant severe;         // when it last had the severity that is shown
  std::set<std::uint64_t> serials;
  std::map<std::string, Instant> victims;  // when each was last cut off by it
};

// The only stage with hold times.
class Incidents {
 public:
  // `salt` keeps the ids apart from those of another run.
  Incidents(Duration clear_after, std::uint64_t salt) : clear_after_(clear_after), salt_(salt) {}

  void update(std::vector<Fault> faults, const PartGraph& graph, Instant now);

  // One that was open before a restart. Where it has been found again since, that takes its id.
  void restore(const std::string& id, Symptom symptom, bool clearing, Instant now);

  // Returns whether there was any.
  bool forget(const std::function<bool(const Subject&)>& is_named);

  std::vector<Finding> findings() const;

 private:
  Incident& open(Fault fault, Instant now);
  void renew(Incident& incident, Fault fault, Instant now) const;
  Duration hold_of(const Incident& incident) const;
  Duration longer(Duration hold, Duration absence) const;

  struct Ended {
    Instant present;
    Duration hold{};
  };

  Duration clear_after_;
  std::uint64_t salt_;
  std::uint64_t opened_ = 0;
  std::list<Incident> incidents_;  // the oldest first
  std::map<std::string, Ended> ended_;
};

}  // namespace ibmedic::diagnosis
