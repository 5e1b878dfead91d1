#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "lib/diagnosis/observations.hpp"

namespace ibmedic::audit {

// Which of a host's ports have been in use, since only those are missed, and what for.
class UsedPorts {
 public:
  using Keys = std::set<std::string>;

  struct Settings {
    std::vector<std::string> exclude;
    std::vector<std::string> fabric_ports;
    int expected_ports = 0;
    std::size_t lent = 0;  // adapters that containers have
  };

  // What a port that is down no longer shows.
  struct Roles {
    Keys auxiliary;
    Keys retired;  // unused on purpose

    bool operator==(const Roles&) const = default;
  };

  // Of earlier runs: from the disk, or from the collector for a host that has none.
  void remember(const std::vector<std::string>& used_ports);
  void remember(Roles roles);
  const Roles& roles() const { return roles_; }

  // The ports that most hosts of its make use. False where that is no news.
  bool expect(const std::vector<std::string>& ports) {
    return std::exchange(expected_, ports) != ports;
  }

  // The ports that are not in service now are unused on purpose.
  void forget();

  // Marks the ports that have been in use, adds those that are gone, and lists them all. It adds a
  // finding for one that has lost its address.
  void apply(HostStatus& status, const Settings& settings, Instant now);

 private:
  void notice_replacements(const HostStatus& status);
  void mark_used(HostStatus& status) const;
  void mark_roles(HostStatus& status, const Settings& settings);
  void mark_expected(HostStatus& status, const Settings& settings) const;
  void judge_addresses(HostStatus& status, Instant now);

  Keys used_now_;       // in service at some time since the agent started
  Keys used_earlier_;   // and before that
  Keys auxiliary_now_;  // a route may go a moment before its port
  Roles roles_;
  std::vector<std::string> expected_;
  std::size_t most_cables_ = 0;  // in service at one time
  bool retiring_ = false;
  std::map<std::string, Instant> addressless_since_;
};

}  // namespace ibmedic::audit
