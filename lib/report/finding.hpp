#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "lib/base/time.hpp"

namespace ibmedic {

enum class Severity : std::uint8_t { kInfo, kWarning, kCritical };

// What a cabling plan says of a port.
struct PortLabels {
  std::string label;        // as the panel has it, which need not be its number
  std::string place;        // "rack A3 U12"
  std::string cable_label;  // of the cable that belongs there
  bool operator==(const PortLabels&) const = default;
};

// A GUID or port of 0, and an empty string, are unknown and stay out of the report.
struct LinkEnd {
  std::string name;
  std::uint64_t guid = 0;
  int port = 0;
  std::string host;    // set on a host's end only
  std::string device;  // the same
  std::string serial;  // of the cable or module in it, which is no part of the end's identity
  std::shared_ptr<const PortLabels> labels;  // nor are these; may be null
  std::string address;                       // of a router's end, as it answered a trace

  auto identity() const { return std::tie(name, guid, port, host, device, address); }
  std::strong_ordering operator<=>(const LinkEnd& other) const {
    return identity() <=> other.identity();
  }
  bool operator==(const LinkEnd& other) const { return identity() == other.identity(); }
};

struct Subject {
  enum class Kind : std::uint8_t { kHost, kLink, kSwitch, kPair, kFabric, kJob };

  Kind kind = Kind::kFabric;
  std::string host;                // host
  std::string device;              // host
  int port = 0;                    // host
  std::vector<LinkEnd> ends;       // link; a host's end first
  std::string name;                // switch
  std::uint64_t guid = 0;          // switch
  std::vector<std::string> hosts;  // pair
  std::string serial;              // host, with a port: as on a link's end

  auto identity() const { return std::tie(kind, host, device, port, ends, name, guid, hosts); }
  std::strong_ordering operator<=>(const Subject& other) const {
    return identity() <=> other.identity();
  }
  bool operator==(const Subject& other) const { return identity() == other.identity(); }

  // The host that this is, or whose own link this is; else empty.
  std::string own_host() const;
};

// Those of a cable's worse end.
struct BitErrorRates {
  std::map<std::string, double> by_kind;  // "raw", "effective" and "symbol", where they are known
  double times_limit = 0;                 // of the kind that is furthest past its own
};

// A job of Slurm's.
struct Job {
  std::string id;
  std::string user;

  bool operator==(const Job&) const = default;
};

struct Finding {
  std::string code;  // one of the catalogue
  Severity severity = Severity::kInfo;
  Subject subject;
  std::vector<Subject> alternatives;
  std::string summary;  // one sentence of fact, with its figures
  std::string action;   // one thing to do
  std::vector<std::string> evidence;

  std::vector<std::string> cut_off_hosts;   // victims: they become the report's affected_hosts
  std::vector<std::string> crossing_hosts;  // hosts whose traffic crosses the link or switch
  std::optional<double> loss_rate;          // of round trips, 0 to 1
  std::optional<std::uint64_t> size_bytes;  // the size that fails, where size matters

  std::optional<UnixTime> since;     // when the collector first reported it
  std::optional<Severity> silenced;  // what it would be, were it not info for planned work
  bool clearing = false;             // no longer seen, and waiting out clear_after
  bool unchecked = false;            // nothing shows now whether it goes on
  std::string id;                    // its incident's, where a collector follows it
  std::string fabric;                // where the site has several, or has named its one
  std::optional<BitErrorRates> bit_error_rates;
  std::optional<std::vector<Job>> jobs;  // whose own traffic crosses the part, where Slurm tells
  std::vector<LinkEnd> cable;            // both ends, where the subject has only a host's
  std::optional<UnixTime> ended;         // where it comes from the history
};

const char* to_string(Severity severity);

// "node03 mlx5_0 port 1", "link leaf07 port 23 - spine02 port 7", "switch leaf07".
std::string describe(const LinkEnd& end);
std::string describe(const Subject& subject);

// "leaf07 port 23 (label 12/1, rack A3 U12)"
std::string describe_with_labels(const LinkEnd& end);
// "1234 (alice), 1240 (bob)", or "none". A long list ends in "and 12 more".
std::string describe(const std::vector<Job>& jobs);

}  // namespace ibmedic
