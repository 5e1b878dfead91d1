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

  History(StateFile& file, UnixTime now);

  // The findings that were open before the restart, each with an id and without its silence. They
  // are given once, and later where the file is locked at the start.
  std::vector<Finding> take_inherited() { return std::exchange(inherited_, {}); }

  // Notes what has begun, changed or ended, and gives each finding its `since`. One id is one
  // entry.
  void follow(std::vector<Finding>& findings, UnixTime now);

  // The newest first. Where nothing is ever written, that is all of them.
  std::vector<Entry> unwritten() const;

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
    std::string row;  // its name in the file
    Entry entry;
    UnixTime noted = 0;
    bool inherited = false;  // open before the restart, and not yet seen again
  };

  bool inherit();
  void update(Open& open, const Finding& finding, UnixTime now);
  void close(Open& open, UnixTime when);
  void read(const std::function<void(Database&)>& query);

  StateFile& file_;
  UnixTime started_;
  UnixTime pruned_ = 0;
  std::size_t bytes_since_pruning_ = 0;
  bool news_ = false;
  bool has_inherited_ = false;
  std::map<std::string, Open> open_;  // by id
  std::vector<Finding> inherited_;
  std::map<std::pair<UnixTime, std::string>, Entry> unwritten_;
  std::vector<std::pair<UnixTime, protocol::Growth>> unwritten_growth_;
};

}  // namespace ibmedic::collector
