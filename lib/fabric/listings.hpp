#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/fabric/counters.hpp"
#include "lib/report/finding.hpp"

namespace ibmedic::fabric {

// A port as ibstat, ibstatus, ibv_devinfo or `rdma link` shows it. Empty and 0 are unknown.
struct ListedPort {
  std::string device;
  int number = 0;
  std::string state;           // "down", "init", "armed" or "active"
  std::string physical_state;  // "linkup", "polling", "disabled"
  bool infiniband = true;
  bool has_lid = false;  // which a port keeps when its link goes
  double gbps = 0;
  std::string link;  // "4X HDR"
  std::string model;
};

// A port's error totals, from ibqueryerrors or perfquery.
struct ListedCounters {
  LinkEnd end;
  std::optional<LinkEnd> far_end;
  PortCounters totals;
};

// Collects the output of those tools, a line at a time, wherever it stands in a file.
class Listings {
 public:
  static constexpr std::size_t kMostPorts = 200'000;

  struct Speaker {
    std::string hosts;  // a hostlist, or empty
    std::vector<ListedPort> ports;
    std::vector<ListedCounters> counters;
    ListedPort adapter;  // what its ports share
    LinkEnd node;        // that ibqueryerrors is at
    bool in_port = false;
    bool in_counters = false;
  };

  // Any listing has one of these within its first three lines.
  static const std::vector<std::string_view>& cues();

  // `host` and `rank` are the line's label. False for a line that is no part of a listing.
  bool read(const std::string& host, const std::string& rank, std::string_view line);

  void add(Listings other);

  const std::vector<Speaker>& speakers() const { return speakers_; }
  bool overflowed() const { return ports_ >= kMostPorts; }
  // Whether any told of a port, or found none with errors.
  bool has_evidence() const { return has_evidence_; }

 private:
  bool read_heading(std::string_view line);
  bool read_port(Speaker& speaker, std::string_view line);
  bool read_counters(Speaker& speaker, std::string_view line);
  void begin_port(Speaker& speaker, int number);

  std::vector<Speaker> speakers_;
  std::map<std::string, std::size_t> by_label_;
  std::string heading_;  // the hosts of clush -b, dshbak or a shell's prompt
  bool under_rule_ = false;
  bool has_evidence_ = false;
  std::size_t ports_ = 0;
};

}  // namespace ibmedic::fabric
