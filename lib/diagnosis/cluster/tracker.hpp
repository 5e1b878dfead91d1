#pragma once

#include <map>
#include <span>
#include <vector>

#include "lib/diagnosis/cluster/judges.hpp"

namespace ibmedic::cluster {

// Turns sightings, which come and go, into findings that last until `clear_after` has passed
// without one. A better explanation replaces a worse one at once.
class Tracker {
 public:
  explicit Tracker(Duration clear_after) : clear_after_(clear_after) {}

  // `from_fabric` are the sweep's findings, which may explain some of the sightings. Returns the
  // faults that have just proved to be over, whose findings may last a while yet.
  std::vector<Sighting> update(std::vector<Sighting> sightings,
                               std::span<const Finding> from_fabric, Instant now);

  void forget_host(const std::string& host);
  void forget(const Subject& subject);

  // Whether another's outage had the host cut off until a moment ago.
  bool is_coming_back(const std::string& host, Instant now) const;

  std::span<const Sighting> held() const { return held_; }
  std::vector<Finding> findings() const;

 private:
  static void refresh(Sighting& known, Sighting sighting, Instant now);
  void drop_superseded();
  void note_victims(std::span<const Finding> from_fabric, Instant now);
  void drop_victims();

  Duration clear_after_;
  std::vector<Sighting> held_;
  std::map<std::string, Instant> victims_;  // when each was last cut off
  std::vector<Finding> remarks_;            // of severity info, which are not held
};

}  // namespace ibmedic::cluster
