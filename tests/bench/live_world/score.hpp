#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "lib/report/report.hpp"
#include "tests/bench/live_world/script.hpp"

namespace ibmedic::live {

// Holds the reports of one history against what was true.
class Score {
 public:
  Score(const Site& site, const Script& script, Knows knows, bool traces);

  void take(Duration time, const Report& report);
  nlohmann::json result() const;

 private:
  // One entry of the collector's history.
  struct Entry {
    std::string verdict;
    Duration began{};
    Duration seen{};
    int changes = 0;
    Severity worst = Severity::kInfo;
    std::set<std::size_t> faults;  // that it has named
    std::string wrong;             // a verdict that named none
  };

  struct Outcome {
    std::optional<Duration> named;
    std::optional<Duration> convicted;
    bool exact = false;
    bool released_early = false;
    bool over = false;  // its host was repaired and let go, and so is a healthy one again
  };

  bool names(const Subject& subject, const Fault& fault) const;
  bool stands_for(const Finding& finding, const Fault& fault) const;
  void judge(Duration time, const Finding& finding, Entry& entry);
  void judge_bad_hosts(Duration time, const Report& report);

  const Site& site_;
  const Script& script_;
  Knows knows_;
  bool traces_;
  std::map<std::string, std::size_t> open_;
  std::vector<Entry> entries_;
  std::vector<Outcome> outcomes_;
  std::set<std::string> wrongly_bad_;
  std::set<std::string> wrongly_held_;
};

}  // namespace ibmedic::live
