#pragma once

#include <set>
#include <span>
#include <vector>

#include "lib/diagnosis/cluster/overview.hpp"
#include "lib/diagnosis/plan/assignments.hpp"
#include "lib/fabric/counters.hpp"

// Each judge looks at one kind of evidence, and keeps nothing from one call to the next.
namespace ibmedic::cluster {

// A finding as the evidence supports it now.
struct Sighting {
  Finding finding;
  Instant last_seen;
  Duration quiet = 0s;        // a fault that goes on may show nothing for this long
  std::set<EpochPair> pairs;  // whose failures it explains
  bool pardoned = false;      // those failures are out of the evidence

  bool is_vague() const;  // it does not name one part
};

struct Scene {
  const Evidence& evidence;
  const Membership& membership;
  const fabric::ErrorGrowth& errors;
  Instant now;
  Instant routes_changed_at;                    // older probes may have gone another way
  std::span<const Overview> overviews;          // in step with the membership's groups
  const Orders& orders;                         // those in force
  std::span<const Sighting> held;               // the findings of the report
  const std::set<std::string>& expected_hosts;  // empty: those that have ever reported
  Instant started;                              // the collector

  const Overview& overview_of(const Group& group) const {
    return overviews[&group - membership.groups().data()];
  }
};

struct Verdicts {
  std::vector<Sighting> sightings;
  Orders orders;
  bool cut_short = false;  // there are more faults than the localiser will name
};

// Lost and corrupted pings.
void judge_loss(const Scene& scene, Verdicts& verdicts);

// A host under load can be slow for seconds on end, so a sample must span this long.
inline constexpr Duration kLatencyWindow = 9s;
void judge_latency(const Scene& scene, const Group& group, std::span<const Sample> samples,
                   Verdicts& verdicts);

// Each file rules/NAME.cpp defines one as judge_NAME, and the build finds it. They run after
// judge_loss, whose sightings may explain what they see.
using Rule = void(const Scene& scene, Verdicts& verdicts);

// Whether most of `pairs` are among `others`.
bool mostly_among(const std::set<EpochPair>& pairs, const std::set<EpochPair>& others);

// The host's port that a subject names, as a subject of kind host; other subjects stay as they are.
Subject on_host(const Subject& subject);

}  // namespace ibmedic::cluster
