#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <span>
#include <variant>

#include "lib/report/finding.hpp"
#include "lib/report/kind.hpp"

// The vocabulary of the diagnosis: what detectors see, and what correlation makes of it.
namespace ibmedic {

// The evidence that shows a symptom. Only the same can show that it is over.
enum class Source : std::uint8_t {
  kAgent,  // a host's own account
  kPresence,
  kPings,
  kRoundTrips,
  kConnections,
  kComparison,
  kSweep,
  kCommonCause,
  kQueues,  // the counters of waits, discards and traffic
};

// What an agent, a sweep or an earlier run of the collector has put into words already.
using Reported = std::shared_ptr<const Finding>;

struct LossFigures {
  enum class Place : std::uint8_t {
    kPart,
    kNeighbours,  // with no topology, hosts that are next by name lose alike
    kRoutes,      // hosts lose beyond their leaf, whose traced uplinks serve the others well
    kUnknown,
  };

  Place place = Place::kPart;
  bool corrupt = false;  // the pings came back, with wrong content
  bool busy = false;     // jobs were using the port, so the cable is not convicted
  double rate = 0;
  std::uint64_t lost = 0;
  std::uint64_t crossed = 0;
  std::size_t pairs = 0;
  std::uint64_t errors = 0;
  std::uint64_t discards = 0;
  double delay_us = 0;
  std::uint32_t size = 0;  // set where only pings of this size fail; the counts are then theirs
  std::optional<LinkEnd> only_from;
  std::vector<std::string> hosts;        // where no one part is named
  std::vector<std::string> completions;  // of the connections that failed with it
};

struct DelayFigures {
  double delay_us = 0;
  std::size_t pairs = 0;
};

struct SilenceFigures {
  std::optional<Duration> span;  // none: it has never reported
  bool answers_pings = false;
  bool host_is_up = false;
  std::map<std::string, std::string> watchers;  // what each saw of a stalled agent
};

// Of a part that is blamed for what its children show.
struct CommonFigures {
  std::size_t count = 0;
  std::size_t hosts = 0;
  bool all = false;  // of its children
  std::string code;  // theirs
};

// Two ports by their PortId, the lower first: a flow's round trip crosses the same parts either
// way.
struct PortPair {
  std::uint32_t first = 0;
  std::uint32_t second = 0;
  std::uint8_t flow = 0;

  auto operator<=>(const PortPair&) const = default;
};

inline PortPair port_pair(std::uint32_t one, std::uint32_t other, std::uint8_t flow = 0) {
  return {std::min(one, other), std::max(one, other), flow};
}

// Whether sorted pairs have any flow between the ports of `pair`.
bool has_ports(std::span<const PortPair> pairs, PortPair pair);

// The pings that cross a symptom's part, and so can show that it is over.
struct Crossing {
  std::shared_ptr<const std::vector<PortPair>> pairs;  // sorted
  Instant listed;
  bool by_tables = false;
  double rate = 0;  // at which these pairs fail
  double background = 0;
  Instant steady_since;

  bool has(PortPair pair) const { return pairs && std::ranges::binary_search(*pairs, pair); }
};

struct Symptom {
  Kind kind = Kind::kOther;
  Source source = Source::kAgent;
  Severity severity = Severity::kInfo;
  Subject subject;
  std::vector<Subject> alternatives;
  std::variant<Reported, LossFigures, DelayFigures, SilenceFigures, CommonFigures> figures;

  Instant began;
  Instant last_seen;
  std::uint64_t serial = 0;             // stays while a detector follows it, whatever else changes
  std::vector<std::uint64_t> replaced;  // the serials of those that it has just proved wrong
  bool unchecked = false;               // nothing shows now whether it goes on
  bool tentative = false;  // too young to be shown alone, since a common cause may yet appear

  std::vector<std::string> cut_off_hosts;  // sorted
  std::vector<std::string> crossing_hosts;
  std::optional<LinkEnd> far_end;  // of a host's port
  std::string rail;                // where a topology.conf's switch stands for that of each rail
  bool auxiliary = false;          // only such ports suffer
  Crossing crossing;
  std::string fabric;         // as in a Finding
  std::size_t backed_up = 0;  // the ports that wait behind a congested one

  // The fabric does not count, since it would stand for any part.
  bool has_alternative(const Subject& part) const;

  // Whether it leaves open which part is at fault.
  bool is_vague() const { return !alternatives.empty() || subject.kind == Subject::Kind::kPair; }
};

// One cause, with all that it explains. Its severity and victims are those of them all.
struct Fault {
  Symptom lead;
  std::vector<Symptom> explained;
};

Symptom reported(Finding finding, Source source);

std::string_view code_of(const Symptom& symptom);

// The host's port that a subject names, as a subject of kind host; other subjects stay as they are.
Subject on_host(const Subject& subject);

// The same for every subject that names one part. A host's port and its cable are one.
std::string part_id(const Subject& subject);

// The same, but it also tells one fabric from another.
std::string place_id(const Symptom& symptom);

}  // namespace ibmedic
