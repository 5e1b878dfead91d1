#include "lib/joblog/log.hpp"

#include <algorithm>

namespace ibmedic::joblog {
namespace {

constexpr std::size_t kCommon = 100;
constexpr std::size_t kMaxHeld = 4096;
constexpr std::size_t kMaxIdentities = 100'000;

std::string key_of(const Event& event) {
  std::string key{static_cast<char>(event.kind), static_cast<char>(event.roce),
                  static_cast<char>(event.first_transfer)};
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
  lines_ += lines;
}

std::optional<std::size_t> Log::add(Event event) {
  recognised_ = true;
  if (const Endpoint& own = event.local; identities_.size() < kMaxIdentities) {
    identities_.add({.host = own.host,
                     .device = own.device,
                     .port = own.port,
                     .lid = own.lid,
                     .gid = own.gid,
                     .ip = own.address,
                     .rank = own.rank});
  }
  if (event.kind == Kind::kStartUp) {
    return std::nullopt;
  }
  if (event.kind == Kind::kRdmaInUse || event.kind == Kind::kMtu ||
      event.kind == Kind::kHostCount) {
    // Every rank of a large job prints these, and only the host matters.
    event.local = {.host = event.local.host};
  }
  std::string key = key_of(event);
  if (const auto known = index_.find(key); known != index_.end()) {
    repeat(known->second, event.first, event.time);
    return known->second;
  }
  const bool has_status =
      event.kind == Kind::kCompletion && event.number < std::ssize(kStatusNames);
  auto& alike = by_kind_[{event.kind, has_status ? event.number : 0}];
  if (events_.size() >= kMaxEvents && alike.size() >= kCommon) {
    overflowed_ = true;
    repeat(alike.back(), event.first, event.time);
    return alike.back();
  }
  event.last = event.first;
  event.last_time = event.time;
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
  std::vector<Event*> waiting;
  waiting.reserve(held_.size());
  for (auto& [key, event] : held_) {
    waiting.push_back(&event);
  }
  std::ranges::sort(waiting, {}, &Event::first);
  for (Event* event : waiting) {
    add(std::move(*event));
  }
  held_.clear();
}

}  // namespace ibmedic::joblog
