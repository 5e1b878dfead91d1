#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "lib/fabric/listings.hpp"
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

  // In seconds: all ranks of a job start within this of each other.
  static constexpr double kLongestStart = 600;

  // What tells its job from the next.
  struct Run {
    std::set<std::string> hosts;  // that printed a start-up line
    bool in_one_file = false;     // several did
    std::optional<double> started;
    bool has_ended = false;  // by its launcher's word
    std::optional<double> ended;
    std::uint64_t first_line = 1;
  };

  void begin_file(std::string name);
  void end_file(std::uint64_t lines);

  // Tallies the event, and learns from it whose rank or address its local end has. Returns the
  // index for repeat(), unless there is nothing to count.
  std::optional<std::size_t> add(Event event);
  void repeat(std::size_t index, Place place, std::optional<double> time = std::nullopt);
  void saw_time(double time);

  // A file may hold several jobs. add() sets each aside when the next begins, and that makes its
  // earlier indexes void.
  std::size_t earlier_jobs() const { return earlier_.size(); }
  std::vector<Log> take_earlier_jobs() { return std::exchange(earlier_, {}); }

  // Takes in other files of the same job.
  void absorb(Log other);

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

  fabric::Listings& listings() { return listings_; }
  const Run& run() const { return run_; }
  const std::vector<Event>& events() const { return events_; }
  const Identities& identities() const { return identities_; }
  const std::vector<std::string>& files() const { return files_; }
  const std::optional<TimeRange>& time_range() const { return time_range_; }
  std::uint64_t lines() const { return lines_; }
  bool recognised() const { return recognised_; }
  bool overflowed() const { return overflowed_; }

 private:
  bool begins_job(const Event& event) const;
  void set_job_aside(std::uint64_t next_line);
  std::optional<std::size_t> tally(Event event);
  void release_all();

  std::vector<Event> events_;
  std::unordered_map<std::string, std::size_t> index_;
  std::map<std::pair<Kind, std::int64_t>, std::vector<std::size_t>> by_kind_;
  std::map<std::string, Event> held_;
  Identities identities_;
  std::vector<std::string> files_;
  std::vector<Pasted> pasted_;
  fabric::Listings listings_;
  Run run_;
  std::vector<Log> earlier_;
  std::size_t earlier_events_ = 0;
  std::optional<TimeRange> time_range_;
  std::uint64_t lines_ = 0;
  bool recognised_ = false;
  bool overflowed_ = false;
};

}  // namespace ibmedic::joblog
