#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "lib/joblog/event.hpp"
#include "lib/joblog/identities.hpp"

namespace ibmedic::joblog {

// In seconds since 1970. A time stamp without a zone is taken as this machine's local time.
struct TimeRange {
  double first = 0;
  double last = 0;
};

// What the files of one job said, in bounded memory.
class Log {
 public:
  // Past this many, a new event of a kind that is already common is only counted.
  static constexpr std::size_t kMaxEvents = 30'000;

  void begin_file(std::string name);
  void end_file(std::uint64_t lines);

  // Tallies the event, and learns from it whose rank or address its local end has. Returns the
  // index for repeat(), unless there is nothing to count.
  std::optional<std::size_t> add(Event event);
  void repeat(std::size_t index, Place place, std::optional<double> time = std::nullopt);
  void saw_time(double time);

  // Keeps an event that a later line of this file may complete. It is added when its key is
  // released or used again, or at the end of the file.
  void hold(const std::string& key, Event event);
  Event* held(const std::string& key);
  void release(const std::string& key);

  // The text of a file that has the output of mlxlink, which is read whole rather than by lines.
  struct Pasted {
    std::string file;
    std::string text;
  };
  void keep(Pasted pasted) { pasted_.push_back(std::move(pasted)); }
  const std::vector<Pasted>& pasted() const { return pasted_; }

  const std::vector<Event>& events() const { return events_; }
  const Identities& identities() const { return identities_; }
  const std::vector<std::string>& files() const { return files_; }
  const std::optional<TimeRange>& time_range() const { return time_range_; }
  std::uint64_t lines() const { return lines_; }
  bool recognised() const { return recognised_; }
  bool overflowed() const { return overflowed_; }

 private:
  void release_all();

  std::vector<Event> events_;
  std::unordered_map<std::string, std::size_t> index_;
  std::map<std::pair<Kind, std::int64_t>, std::vector<std::size_t>> by_kind_;
  std::map<std::string, Event> held_;
  Identities identities_;
  std::vector<std::string> files_;
  std::vector<Pasted> pasted_;
  std::optional<TimeRange> time_range_;
  std::uint64_t lines_ = 0;
  bool recognised_ = false;
  bool overflowed_ = false;
};

}  // namespace ibmedic::joblog
