#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "daemon/protocol/messages.hpp"
#include "lib/store/database.hpp"

namespace ibmedic::collector {

struct HistoryEntry {
  Finding peak;                   // as it was at its worst, with all the jobs that it has met
  std::optional<Finding> latest;  // while it lasts
  std::string changes = "[]";     // JSON
  UnixTime ended = 0;
};

// A damaged row gives no value.
std::optional<HistoryEntry> read_entry(const std::string& changes, const std::string& peak,
                                       const std::string& latest, UnixTime ended);
// A line of the column `names`. The empty name is in every row.
std::string name_line(const std::string& name, int port);

// Reads the history by a connection of its own, so any thread may, and no round waits for that.
// Its calls block, and throw Error where the file cannot be read. They give the newest, or the
// worst, first.
class HistoryReader {
 public:
  // What lasted until `since` or later, and fits each of the others that is given.
  struct Filter {
    UnixTime since = 0;
    std::vector<std::pair<std::string, int>> names;  // any one, in any case; port 0 is any
    std::set<std::string, std::less<>> codes;
    std::function<bool(const Finding&)> concerns;
  };
  // A host with its own cables, a switch, or a cable between switches.
  struct Offender {
    std::string subject;  // JSON
    int times = 0;        // findings that overlap or follow at once are one time
    UnixTime seconds = 0;
    UnixTime last = 0;
    std::set<std::string> codes;

    // In the order of their starts.
    void add(UnixTime began, UnixTime ended, const std::string& code);
  };

  // With no file there is no history.
  explicit HistoryReader(std::string file) : file_(std::move(file)) {}

  std::vector<protocol::Incident> incidents(UnixTime since, UnixTime until) const;
  std::vector<HistoryEntry> entries(const Filter& filter, std::size_t limit) const;
  std::vector<Offender> offenders(const Filter& filter, UnixTime now) const;
  std::vector<protocol::Growth> growth(const std::vector<std::string>& hosts, UnixTime since,
                                       UnixTime until) const;

 private:
  void read(const std::function<void(const Database&)>& query) const;
  std::vector<HistoryEntry> entries_before(UnixTime until, const Filter& filter,
                                           std::size_t limit) const;

  std::string file_;
};

}  // namespace ibmedic::collector
