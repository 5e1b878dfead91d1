#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/report/finding.hpp"

namespace ibmedic {

struct Coverage {
  std::uint32_t hosts = 0;
  std::uint32_t reporting = 0;
  std::uint32_t ports = 0;
  std::uint32_t ports_probed = 0;
  std::uint32_t pairs = 0;
};

// One probe's result with its figures, as `check` and `probe` list them.
struct ProbeLine {
  std::string probe;
  std::string from;
  std::string to;
  std::string result;
  std::string detail;
  std::map<std::string, double> figures;
};

// Planned work on a host, a link or a switch.
struct Silence {
  static constexpr std::string_view kAll = "*";

  std::string name;  // a host, a switch's name or GUID, or kAll for the whole fabric
  int port = 0;      // 0: all of it
  UnixTime until = 0;
  std::string reason;
  bool allow_jobs = false;  // its findings are known to be wrong, and so drain nothing
  UnixTime from = 0;        // 0: since it was made
  std::string by;
  std::string device;  // of a host; empty: all of them

  bool operator==(const Silence&) const = default;
  std::string describe_part() const;
  bool holds_at(UnixTime now) const { return from <= now && now < until; }
  bool covers(const Subject& subject) const;
  bool covers(const Finding& finding) const;  // its subject or an alternative
};

// A fabric beside its cabling plan.
struct Cabling {
  struct Difference {
    std::vector<LinkEnd> planned;  // none for a cable that is unplanned
    std::vector<LinkEnd> found;    // none for one that is missing
  };

  std::uint32_t matched = 0;
  std::vector<Difference> miswired;
  std::vector<Difference> missing;
  std::vector<Difference> unplanned;
};

// How much of the fabric `accept` or `verify` has loaded, in both directions.
struct LoadCoverage {
  std::uint32_t rounds = 0;
  std::uint32_t seconds = 0;
  std::uint32_t ports = 0;
  std::uint32_t ports_loaded = 0;
  std::uint32_t trunks = 0;
  std::uint32_t trunks_loaded = 0;
  double median_gbps = 0;  // of one direction
};

using SeverityOverrides = std::map<std::string, Severity>;

struct Report {
  bool has_evidence = false;
  std::string scope;  // what was looked at, in a few words; it follows the verdict
  std::vector<Finding> findings;
  std::vector<std::string> notes;  // what was not tested, and where to look next
  std::optional<Coverage> coverage;
  std::vector<ProbeLine> probes;
  std::optional<Cabling> cabling;
  std::optional<LoadCoverage> load;
  std::optional<bool> passed;  // only `accept` and `verify` say
  std::vector<Silence> silences;
  std::vector<Silence> planned_silences;  // that have not begun
  std::optional<UnixTime> paused_until;
  std::string pause_reason;

  // Applies the configured severities and the silences, and puts the worst findings first.
  void settle(const SeverityOverrides& overrides);

  bool is_critical() const;
  bool has_failed() const { return passed ? !*passed : is_critical(); }
  std::string status() const;  // "ok", "warning", "critical" or "unknown"
  std::vector<std::string> bad_hosts() const;
  std::vector<std::string> affected_hosts() const;
  std::vector<Subject> bad_links() const;
};

// "Probing is paused until ...", for a report that is.
std::string describe_pause(const Report& report);

// As it was before a silence was applied, since that may have ended.
Finding unsilenced(Finding finding);

// The host that a finding makes a bad host; else empty.
std::string convicted_host(const Finding& finding);

}  // namespace ibmedic
