#pragma once

#include <map>
#include <set>
#include <vector>

#include "daemon/protocol/messages.hpp"
#include "lib/store/state_file.hpp"

namespace ibmedic::collector {

// Each finding from its start to its end, and the growth of transport counters. Its calls block.
class History {
 public:
  struct Entry {
    Finding peak;                   // as it was at its worst
    std::optional<Finding> latest;  // while it lasts
    std::string changes = "[]";     // JSON
    UnixTime ended = 0;
  };

  // What lasted until `since` or later and, with a name, concerned that host, switch or port.
  struct Filter {
    UnixTime since = 0;
    std::string name;
    int port = 0;
  };

  // A host with its own cables, a switch, or a cable between switches.
  struct Offender {
    std::string subject;  // JSON
    int times = 0;        // findings that overlap or follow at once are one time
    UnixTime seconds = 0;
    UnixTime last = 0;
    std::set<std::string> codes;
  };

  History(StateFile& file, UnixTime now, Duration clear_after = 5min);

  // Notes what has begun, changed or ended, and gives each finding its `since`. It adds those from
  // before the restart that are not found again yet, until they have had the time to clear.
  void follow(std::vector<Finding>& findings, UnixTime now);

  // Whether there was any such finding on that host, switch or port.
  bool forget_inherited(const std::string& name, int port);

  std::vector<Finding> open_findings() const;

  void add(const std::vector<protocol::Growth>& growth, UnixTime now);

  // Whether something has begun, changed or ended since the last write.
  bool has_news() const { return news_; }
  void write(UnixTime now);

  // These throw Error where the file cannot be read. They give the newest, or the worst, first.
  std::vector<protocol::Incident> incidents(UnixTime since, UnixTime until);
  std::vector<Entry> entries(const Filter& filter, std::int64_t limit);
  std::vector<Offender> offenders(const Filter& filter, UnixTime now);
  std::vector<protocol::Growth> growth(const std::vector<std::string>& hosts, UnixTime since,
                                       UnixTime until);

 private:
  struct Open {
    std::string row;  // its name in the file, which stays when its subject is renamed
    Entry entry;
    UnixTime noted = 0;
    bool inherited = false;  // open before the restart, and not yet seen again
  };

  bool inherit();
  void take_over(const std::string& name, const Finding& finding,
                 const std::set<std::string>& present);
  void update(Open& open, const Finding& finding, UnixTime now);
  void close(Open& open, UnixTime when);
  void read(const std::function<void(Database&)>& query);

  StateFile& file_;
  UnixTime started_;
  UnixTime inherited_until_;
  UnixTime pruned_ = 0;
  std::size_t bytes_since_pruning_ = 0;
  bool news_ = false;
  bool has_inherited_ = false;
  std::map<std::string, Open> open_;  // by code and subject
  std::map<std::pair<UnixTime, std::string>, Entry> unwritten_;
  std::vector<std::pair<UnixTime, protocol::Growth>> unwritten_growth_;
};

}  // namespace ibmedic::collector
