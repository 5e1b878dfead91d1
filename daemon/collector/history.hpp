#pragma once

#include <map>
#include <set>
#include <vector>

#include "daemon/collector/history_reader.hpp"
#include "daemon/protocol/messages.hpp"
#include "lib/store/state_file.hpp"

namespace ibmedic::collector {

// Writes each finding from its start to its end, and the growth of transport counters. Its calls
// block.
class History {
 public:
  using Entry = HistoryEntry;

  History(StateFile& file, UnixTime now);

  // The findings that were open before the restart, each with an id and without its silence. They
  // are given once, and later where the file is locked at the start.
  std::vector<Finding> take_inherited() { return std::exchange(inherited_, {}); }

  // Notes what has begun, changed or ended, and gives each finding its `since`. One id is one
  // entry.
  void follow(std::vector<Finding>& findings, UnixTime now);

  // Something that has changed. One with the same id and start takes its place.
  void note(const Finding& change, UnixTime now);
  // The newest first. Where nothing is ever written, that is all of them.
  std::vector<Entry> unwritten() const;

  void add(const std::vector<protocol::Growth>& growth, UnixTime now);

  // Whether something has begun, changed or ended since the last write.
  bool has_news() const { return news_; }
  void write(UnixTime now);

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
