#pragma once

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "lib/joblog/any_line.hpp"
#include "lib/joblog/log.hpp"
#include "lib/joblog/rulebook.hpp"
#include "lib/joblog/wrappers.hpp"

namespace ibmedic::joblog {

// What lines meant when last read, since a large log is mostly a few lines said again and again.
class KnownLines {
 public:
  const std::vector<std::size_t>* events_of(std::string_view line) const {
    const auto found = lines_.find(without_time(line));
    return found == lines_.end() ? nullptr : &found->second;
  }

  void remember(std::string_view line, std::vector<std::size_t> events) {
    // A short log is read in full: it may be wrapped, and then a line is not a whole message.
    if (++offered_ <= kShortLog) {
      return;
    }
    if (lines_.size() >= kMaxLines) {
      lines_.clear();
    }
    lines_.emplace(without_time(line), std::move(events));
  }

 private:
  static constexpr std::size_t kShortLog = 1000;
  static constexpr std::size_t kMaxLines = 16'000;

  // Half of a flood's time went to std::hash, which takes each word only after the last.
  struct Hash {
    using is_transparent = void;
    std::size_t operator()(std::string_view line) const {
      constexpr std::uint64_t kOdd = 0x9E3779B97F4A7C15;
      std::uint64_t sum = line.size();
      std::uint64_t word = 0;
      for (std::uint64_t factor = kOdd; line.size() >= sizeof word; factor += 2 * kOdd) {
        std::memcpy(&word, line.data(), sizeof word);
        sum += (word ^ (word >> 32U)) * factor;
        line.remove_prefix(sizeof word);
      }
      return sum ^ std::hash<std::string_view>()(line);
    }
  };

  std::unordered_map<std::string, std::vector<std::size_t>, Hash, std::equal_to<>> lines_;
  std::size_t offered_ = 0;
};

// Searches whole blocks for cues, and looks at lines only around those.
class Scan {
 public:
  explicit Scan(Log& log) : log_(log), place_{.file = log.files().size() - 1, .line = 1} {}

  // Reads the cues that start in text[from, limit), and returns where to go on.
  std::size_t run(std::string_view text, std::size_t from, std::size_t limit) {
    text_ = text;
    counted_ = from;
    last_repeat_ = {};
    message_end_ = from + message_end_;
    listed_ = from + listed_;
    follow_listing(limit);
    while (from < limit) {
      const auto cue = find_cue(from, limit);
      if (!cue) {
        from = limit;
        break;
      }
      if (is_listing_cue(*cue)) {
        begin_listing(offset_of(*cue));
        follow_listing(limit);
      }
      from = skip_known_lines(read_around(*cue, from), limit);
    }
    if (const auto time = read_time(last_repeat_)) {
      log_.saw_time(*time);
    }
    place_of(from);
    message_end_ -= std::min(message_end_, from);
    listed_ -= std::min(listed_, from);
    return from;
  }

  std::uint64_t newlines() const { return place_.line - 1; }

 private:
  std::size_t offset_of(std::string_view part) const { return part.data() - text_.data(); }

  // Offsets must not decrease.
  Place place_of(std::size_t offset) {
    const std::string_view passed = text_.substr(0, offset);
    for (std::size_t at = counted_; (at = passed.find('\n', at)) != kNone; ++at) {
      ++place_.line;
    }
    counted_ = offset;
    return place_;
  }

  std::optional<std::string_view> find_cue(std::size_t from, std::size_t limit) const {
    if (from >= limit) {
      return std::nullopt;
    }
    const auto cue = rules_.cues().find(text_.substr(from, limit - from + CueFinder::kLongest));
    return cue && offset_of(*cue) < limit ? cue : std::nullopt;
  }

  static bool is_listing_cue(std::string_view cue) {
    static const CueFinder kListings(fabric::Listings::cues());
    return kListings.find(cue).has_value();
  }

  // From a few lines above, which may say whose it is.
  void begin_listing(std::size_t cue) {
    constexpr int kAbove = 5;
    std::size_t start = cue;
    for (int lines = 0; lines <= kAbove && start != kNone; ++lines) {
      start = start == 0 ? kNone : text_.rfind('\n', start - 1);
    }
    listed_ = std::max(listed_, start == kNone ? 0 : start + 1);
    patience_ = kPatience;
  }

  // Beside the search for cues, since a job's own lines may stand between.
  void follow_listing(std::size_t limit) {
    while (patience_ > 0 && listed_ < limit) {
      const std::string_view rest = text_.substr(listed_);
      const std::string_view line = rest.substr(0, rest.find('\n'));
      const std::string_view start = line.substr(0, Passage::kRestOfLine * 2);
      const Endpoint label = read_label(start);
      patience_ = log_.listings().read(label.host, label.rank, start) ? kPatience : patience_ - 1;
      listed_ += line.size() + 1;
    }
  }

  bool repeat(std::string_view line, std::size_t offset) {
    const auto* events = known_.events_of(line);
    if (events == nullptr) {
      return false;
    }
    for (const std::size_t event : *events) {
      log_.repeat(event, place_of(offset));
    }
    last_repeat_ = line;
    return true;
  }

  // In a flood, the next line is known too, and needs no search.
  std::size_t skip_known_lines(std::size_t from, std::size_t limit) {
    while (from < limit && text_[from] == '\n') {
      const std::string_view rest = text_.substr(from + 1, Passage::kRestOfLine);
      const std::size_t length = rest.find('\n');
      if (length == kNone || (length > 0 && !repeat(rest.substr(0, length), from + 1))) {
        break;
      }
      from += length + 1;
      if (counted_ + length == from) {
        counted_ = from;  // the line has no break
      }
    }
    return from;
  }

  // Reads the cue's line or, where that is long, the cue alone. Returns the end of what was read.
  std::size_t read_around(std::string_view first, std::size_t unread) {
    const std::size_t at = offset_of(first);
    const std::size_t reach = at - std::min(at, Passage::kBefore);
    const std::size_t above = text_.substr(reach, at - reach).rfind('\n');
    const std::size_t below = text_.substr(at, Passage::kRestOfLine).find('\n');
    const std::size_t start = above == kNone ? reach : reach + above + 1;
    const std::size_t end = at + std::min(below, Passage::kRestOfLine);
    const std::string_view line = text_.substr(start, end - start);
    const bool whole = above != kNone && below != kNone && start >= unread;
    // A part of a line means one thing only if the cue is always at the same place in it.
    bool repeatable = whole || (above == kNone && below == kNone && reach > 0);
    std::size_t done = whole ? end : at + first.size();
    if (repeatable && repeat(line, at)) {
      return done;
    }

    std::vector<std::size_t> events;
    const std::size_t jobs = log_.earlier_jobs();
    const auto take = [&](const Rulebook::Outcome& outcome) {
      repeatable = repeatable && outcome.repeatable;
      if (outcome.event) {
        events.push_back(*outcome.event);
      }
      if (outcome.read_to != nullptr) {
        message_end_ = std::max<std::size_t>(message_end_, outcome.read_to - text_.data());
      }
    };
    repeatable = repeatable && message_end_ <= start;
    for (std::optional cue = first; cue;) {
      const std::size_t cue_start = offset_of(*cue);
      const std::size_t cue_end = cue_start + cue->size();
      const std::size_t before = std::min(cue_start, Passage::kBefore);
      repeatable = repeatable && !is_listing_cue(*cue);
      take(rules_.read({.before = text_.substr(cue_start - before, before),
                        .cue = *cue,
                        .after = text_.substr(cue_end, Passage::kAfter),
                        .place = place_of(cue_start)},
                       log_));
      done = std::max(done, cue_end);
      cue = find_cue(cue_end, done);
    }
    const std::string_view own = text_.substr(start, std::min(end, text_.size()) - start);
    if (message_end_ <= start && !find_cue(done, start + own.size()) && may_tell_of_trouble(own)) {
      const std::string_view before = own.substr(0, own.find_last_not_of('\r') + 1);
      take(rules_.read_any({.before = before,
                            .cue = before.substr(before.size()),
                            .after = before.substr(before.size()),
                            .place = place_},
                           log_));
    }
    if (log_.earlier_jobs() != jobs) {
      known_ = {};
    } else if (repeatable) {
      known_.remember(line, std::move(events));
    }
    return done;
  }

  static constexpr int kPatience = 40;  // lines in a row that are no part of a listing
  static constexpr std::size_t kNone = std::string_view::npos;

  const Rulebook& rules_ = Rulebook::instance();
  Log& log_;
  KnownLines known_;
  std::string_view text_;
  std::string_view last_repeat_;
  std::size_t counted_ = 0;
  // Between runs, these two count from where the next goes on.
  std::size_t message_end_ = 0;  // of the last that a rule has read
  std::size_t listed_ = 0;       // the next line for the listings
  int patience_ = 0;
  Place place_;
};

}  // namespace ibmedic::joblog
