#include "lib/joblog/log.hpp"

#include <algorithm>
#include <cmath>

namespace ibmedic::joblog {
namespace {

constexpr std::size_t kCommon = 100;
constexpr std::size_t kMaxHeld = 4096;
constexpr std::size_t kMaxIdentities = 100'000;

std::string key_of(const Event& event) {
  std::string key{static_cast<char>(event.kind), static_cast<char>(event.roce),
                  static_cast<char>(event.first_transfer), static_cast<char>(event.to_server)};
  const auto append = [&](const auto&... parts) { ((key += parts, key += '\n'), ...); };
  append(std::to_string(event.number), event.detail, event.error);
  for (const Endpoint* end : {&event.local, &event.peer}) {
    append(end->host, end->device, std::to_string(end->port), std::to_string(end->lid), end->gid,
           end->address, end->rank);
  }
  return key;
}

}  // namespace

void Log::begin_file(std::string name) { files_.push_back(std::move(name)); }

void Log::end_file(std::uint64_t lines) {
  release_all();
  // A program that prints nothing after an exception has not caught it.
  constexpr std::uint64_t kLastLines = 3;
  const auto uncaught = std::ranges::find_if(events_, [&](const Event& event) {
    return event.kind == Kind::kException && event.last.file + 1 == files_.size() &&
           event.last.line + kLastLines > lines;
  });
  if (uncaught != events_.end()) {
    tally({.kind = Kind::kExit,
           .local = uncaught->local,
           .first = uncaught->last,
           .last = uncaught->last,
           .quote = uncaught->quote});
  }
  lines_ += lines - std::min(lines, run_.first_line - 1);
}

bool Log::begins_job(const Event& event) const {
  constexpr std::size_t kMostJobs = 10'000;
  if (files_.size() > 1 || earlier_.size() >= kMostJobs || earlier_events_ > 10 * kMaxEvents) {
    return false;
  }
  const auto is_long_after = [&](const std::optional<double>& then) {
    return event.time && then && std::abs(*event.time - *then) > kLongestStart;
  };
  if (event.kind != Kind::kJobStart) {
    // A kernel's log goes on whatever the jobs do.
    return is_long_after(run_.ended) && *event.time > *run_.ended &&
           (event.kind == Kind::kCompletion || event.kind == Kind::kPeerSilent ||
            (event.kind >= Kind::kCallFailed && event.kind <= Kind::kCrash));
  }
  // With no times, the ranks' files may only have been put end to end.
  return is_long_after(run_.started) || is_long_after(run_.ended) ||
         (run_.has_ended && (run_.hosts.contains(event.local.host) || run_.in_one_file));
}

void Log::set_job_aside(std::uint64_t next_line) {
  Log next;
  next.files_ = files_;
  next.run_.first_line = next_line;
  next.earlier_events_ = earlier_events_ + events_.size();
  next.earlier_ = take_earlier_jobs();
  next.listings_ = std::exchange(listings_, {});
  // Adding what was held must not set the job aside again.
  earlier_events_ = SIZE_MAX;
  end_file(next_line - 1);
  next.earlier_.push_back(std::move(*this));
  *this = std::move(next);
}

void Log::absorb(Log other) {
  const std::size_t offset = files_.size();
  run_.first_line = offset == 0 ? other.run_.first_line : run_.first_line;
  std::ranges::move(other.files_, std::back_inserter(files_));
  std::ranges::move(other.pasted_, std::back_inserter(pasted_));
  for (Event& event : other.events_) {
    event.first.file += offset;
    event.last.file += offset;
    tally(std::move(event));
  }
  if (identities_.size() < kMaxIdentities) {
    identities_.add(other.identities_);
  }
  if (other.time_range_) {
    saw_time(other.time_range_->first);
    saw_time(other.time_range_->last);
  }
  listings_.add(std::move(other.listings_));
  run_.hosts.merge(other.run_.hosts);
  run_.in_one_file = run_.in_one_file || other.run_.in_one_file;
  run_.started = run_.started ? run_.started : other.run_.started;
  lines_ += other.lines_;
  recognised_ = recognised_ || other.recognised_;
  overflowed_ = overflowed_ || other.overflowed_;
}

std::optional<std::size_t> Log::add(Event event) {
  if (event.kind == Kind::kUnread) {
    event.local = event.peer = {};
  }
  if (begins_job(event)) {
    set_job_aside(event.first.line);
  }
  if (event.kind == Kind::kJobStart && run_.hosts.size() < kMaxIdentities) {
    run_.hosts.insert(event.local.host);
    run_.in_one_file = run_.hosts.size() > 1;
    run_.started = run_.started ? run_.started : event.time;
  }
  if (event.kind == Kind::kCancelled || event.kind == Kind::kExit || event.kind == Kind::kKilled ||
      (event.kind == Kind::kOutOfMemory && !event.detail.empty())) {
    run_.has_ended = true;
    run_.ended = event.time ? event.time : run_.ended;
  }
  recognised_ = recognised_ || event.kind != Kind::kUnread;
  if (const Endpoint& own = event.local; identities_.size() < kMaxIdentities) {
    identities_.add({.host = own.host,
                     .device = own.device,
                     .port = own.port,
                     .lid = own.lid,
                     .gid = own.gid,
                     .ip = own.address,
                     .rank = own.rank});
  }
  if (event.kind <= Kind::kStartUp) {
    return std::nullopt;
  }
  if (event.kind == Kind::kRdmaInUse || event.kind == Kind::kMtu ||
      event.kind == Kind::kHostCount) {
    // Every rank of a large job prints these, and only the host matters.
    event.local = {.host = event.local.host};
  }
  event.last = event.first;
  event.last_time = event.time;
  return tally(std::move(event));
}

std::optional<std::size_t> Log::tally(Event event) {
  const auto add_to = [&](std::size_t index) {
    repeat(index, event.last, event.last_time);
    events_[index].count += event.count - 1;
    return index;
  };
  std::string key = key_of(event);
  if (const auto known = index_.find(key); known != index_.end()) {
    return add_to(known->second);
  }
  const bool has_status =
      event.kind == Kind::kCompletion && event.number < std::ssize(kStatusNames);
  auto& alike = by_kind_[{event.kind, has_status ? event.number : 0}];
  const bool is_unread = event.kind == Kind::kUnread;
  if ((is_unread || events_.size() >= kMaxEvents) && alike.size() >= kCommon) {
    overflowed_ = overflowed_ || !is_unread;
    return add_to(alike.back());
  }
  alike.push_back(events_.size());
  index_.emplace(std::move(key), events_.size());
  events_.push_back(std::move(event));
  return alike.back();
}

void Log::repeat(std::size_t index, Place place, std::optional<double> time) {
  Event& event = events_[index];
  ++event.count;
  event.last = std::max(event.last, place);
  event.last_time = time && event.last_time ? std::max(time, event.last_time) : std::nullopt;
}

void Log::saw_time(double time) {
  const TimeRange known = time_range_.value_or(TimeRange{time, time});
  time_range_ = {std::min(known.first, time), std::max(known.last, time)};
}

void Log::hold(const std::string& key, Event event) {
  release(key);
  if (held_.size() >= kMaxHeld) {
    release_all();
  }
  held_.emplace(key, std::move(event));
}

Event* Log::held(const std::string& key) {
  const auto found = held_.find(key);
  return found == held_.end() ? nullptr : &found->second;
}

void Log::release(const std::string& key) {
  if (auto node = held_.extract(key)) {
    add(std::move(node.mapped()));
  }
}

void Log::release_all() {
  std::map<std::string, Event> held = std::exchange(held_, {});
  std::vector<Event*> waiting;
  waiting.reserve(held.size());
  for (auto& [key, event] : held) {
    waiting.push_back(&event);
  }
  std::ranges::sort(waiting, {}, &Event::first);
  for (Event* event : waiting) {
    add(std::move(*event));
  }
}

}  // namespace ibmedic::joblog
