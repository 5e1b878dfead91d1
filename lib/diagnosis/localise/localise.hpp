#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lib/diagnosis/paths/endpoint.hpp"
#include "lib/diagnosis/paths/part.hpp"
#include "lib/diagnosis/paths/path_model.hpp"
#include "lib/fabric/counters.hpp"
#include "lib/report/finding.hpp"

// From probes to the cable or switch at fault. docs/how-it-works.md describes the model.
namespace ibmedic::localise {

// The round trips from one port to another in one window. A pair may have several.
struct PairCount {
  paths::EndpointId src = 0;
  paths::EndpointId dst = 0;
  std::uint64_t sent = 0;
  std::uint64_t lost = 0;
  std::optional<double> min_rtt_us;
  std::uint8_t flow = 0;
  std::vector<paths::Exit> path;  // the trunks out and back, where traces tell them

  [[nodiscard]] paths::Pair pair() const { return {src, dst, flow}; }
};

// How much it takes to name something. `evidence` and `margin` are natural logarithms of odds.
struct Strictness {
  double evidence = 0;    // for a fault against none, beyond the number of parts that could be it
  double margin = 0;      // for the subject against another part, or that is an alternative
  double leniency = 0;    // comes off the margin where naming the subject drains no host
  double background = 0;  // at least this share of probes is lost for no reason
  std::uint64_t fewest_lost = 0;        // to name one part
  std::uint64_t fewest_lost_vague = 0;  // to name a pair, the fabric, or a part with alternatives
  // Agents report at different times, so some tallies may be missing, or older than the fault.
  bool partial = false;
};

// For a window that is complete and judged once.
inline constexpr Strictness kOffline{.evidence = 4,
                                     .margin = 2.5,
                                     .leniency = 1,
                                     .background = 5e-5,
                                     .fewest_lost = 3,
                                     .fewest_lost_vague = 3};

// For windows that are judged again and again while they fill.
inline constexpr Strictness kLive{.evidence = 10,
                                  .margin = 8,
                                  .background = 5e-4,
                                  .fewest_lost = 8,
                                  .fewest_lost_vague = 60,
                                  .partial = true};

// The search stops at this many, which bounds its time.
inline constexpr std::size_t kMostFaults = 200;

struct Fault {
  paths::Part part;
  Subject subject;
  std::vector<Subject> alternatives;  // the likeliest first
  std::optional<LinkEnd> only_from;   // set where a trunk is at fault in one direction only

  double rate = 0;                 // the share that it loses of the round trips that cross it
  bool total = false;              // nothing gets across
  std::optional<double> delay_us;  // what it adds to a round trip; set by find_delay alone

  std::uint64_t lost = 0;     // the probes whose loss is put down to it
  std::uint64_t crossed = 0;  // the probes that crossed it; an estimate where paths vary
  std::size_t pairs = 0;      // the pairs of ports that it explains
  std::uint64_t errors = 0;   // what the error counters of its cables gained

  std::uint64_t discards = 0;  // by their ports, which congestion causes too

  std::vector<std::size_t> crosses;         // indices of the tallies that may cross it, ascending
  std::vector<std::size_t> explains;        // indices of lossy (or slow) tallies, ascending
  std::vector<std::string> cut_off_hosts;   // whichever of subject and alternatives is at fault
  std::vector<std::string> crossing_hosts;  // for a trunk or a switch
};

struct Localisation {
  std::vector<Fault> faults;             // the greatest loss first
  std::vector<Fault> suspected;          // not to be named yet, but worth extra probes
  std::vector<std::size_t> unexplained;  // lossy (or slow) tallies that none of `faults` explains
  // Cables that damaged packets where probes were lost, but whose share of the loss is too small or
  // too well hidden to measure. Each has only `subject`, `errors`, and the `lost` that may be its.
  std::vector<Fault> erring;
  // False where there are neither tables nor traces, or shortest paths fit the losses better than
  // they do.
  bool by_tables = false;
  double background = 0;   // the share of all probes that is lost by chance
  bool cut_short = false;  // at kMostFaults, so there may be more
};

// `errors`, if it has any links, must be for the model's topology. `believed` are parts that
// were at fault a moment ago, and so take less to be blamed again.
Localisation find_loss(const paths::PathModel& model, paths::Endpoints endpoints,
                       std::span<const PairCount> tallies, const Strictness& strictness,
                       const fabric::ErrorGrowth& errors = {},
                       std::span<const paths::Part> believed = {});

// A tally is slow where even its quickest round trip is `excess_us` above the quickest tally's.
struct DelayLimits {
  double excess_us = 15'000;
  std::uint64_t fewest_replies = 5;  // the minimum of fewer may be load, not a fault
};

Localisation find_delay(const paths::PathModel& model, paths::Endpoints endpoints,
                        std::span<const PairCount> tallies, const Strictness& strictness,
                        const DelayLimits& limits = {});

}  // namespace ibmedic::localise
