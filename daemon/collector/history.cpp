#include "daemon/collector/history.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "daemon/web/documents.hpp"
#include "lib/base/random.hpp"
#include "lib/report/json.hpp"
#include "lib/report/symptom.hpp"

namespace ibmedic::collector {
namespace {

using Json = nlohmann::ordered_json;

constexpr UnixTime kDay = 24 * 3600;
constexpr UnixTime kIncidentsKept = 90 * kDay;
constexpr UnixTime kGrowthKept = 8 * kDay;  // a week, whatever the time of day
constexpr std::int64_t kMostIncidents = 200'000;
constexpr std::int64_t kMostIncidentBytes = 256 << 20;
constexpr std::int64_t kMostGrowth = 5'000'000;
constexpr std::size_t kPruneAfterBytes = 16 << 20;
constexpr std::size_t kMostUnwritten = 50'000;  // while the disk fails
constexpr std::size_t kMostChanges = 50;

// A finding's figures move all the time, and are saved this often.
constexpr UnixTime kFiguresEvery = 60;

// For a row that 0.1.0 wrote, whose findings had none.
std::string id_of_row(UnixTime began, const std::string& name) {
  return fmt::format("{:012x}", mix(began, stable_hash(name)) >> 16U);
}

std::string names_in(const History::Entry& entry) {
  std::set<std::string> lines = {name_line("", 0)};
  const auto add = [&](const LinkEnd& end) {
    for (const std::string& name :
         {end.name, end.host, end.serial, end.guid == 0 ? std::string() : format_guid(end.guid)}) {
      if (!name.empty()) {
        lines.insert({name_line(name, 0), name_line(name, end.port)});
      }
    }
  };
  const auto add_host = [&](const std::string& host) { add({.host = host}); };
  const auto add_subject = [&](const Subject& subject) {
    add({subject.name, subject.guid, subject.port, subject.host, "", subject.serial});
    std::ranges::for_each(subject.ends, add);
    std::ranges::for_each(subject.hosts, add_host);
  };
  for (const Finding* finding : {&entry.peak, entry.latest ? &*entry.latest : &entry.peak}) {
    add_subject(finding->subject);
    std::ranges::for_each(finding->alternatives, add_subject);
    std::ranges::for_each(finding->cable, add);
    std::ranges::for_each(finding->cut_off_hosts, add_host);
  }
  std::string names;
  for (const std::string& line : lines) {
    names += line;
  }
  return names;
}

// Empty for planned work, and where the evidence convicts no one part.
std::string offender_in(const Finding& finding) {
  const Subject& subject = finding.subject;
  if (finding.severity == Severity::kInfo || !finding.alternatives.empty()) {
    return "";
  }
  if (const std::string host = subject.own_host(); !host.empty()) {
    return render_json(Subject{.kind = Subject::Kind::kHost, .host = host});
  }
  const bool is_part =
      subject.kind == Subject::Kind::kLink || subject.kind == Subject::Kind::kSwitch;
  return is_part ? render_json(subject) : "";
}

bool is_change(const Finding& a, const Finding& b) {
  return std::tie(a.code, a.unchecked, a.severity, a.silenced, a.clearing, a.subject,
                  a.alternatives, a.cut_off_hosts) != std::tie(b.code, b.unchecked, b.severity,
                                                               b.silenced, b.clearing, b.subject,
                                                               b.alternatives, b.cut_off_hosts);
}

auto gravity(const Finding& finding) {
  return std::tuple(finding.severity, finding.silenced, !finding.clearing, finding.loss_rate);
}

// Those that the fault has killed are no longer running.
std::optional<std::vector<Job>> with_jobs_of(const Finding& finding,
                                             std::optional<std::vector<Job>> jobs) {
  constexpr std::size_t kMostJobs = 100;
  if (!jobs || !finding.jobs) {
    return jobs ? jobs : finding.jobs;
  }
  for (const Job& job : *finding.jobs) {
    if (jobs->size() < kMostJobs && std::ranges::count(*jobs, job) == 0) {
      jobs->push_back(job);
    }
  }
  return jobs;
}

void add_change(std::string& text, const Finding& finding, UnixTime now) {
  Json changes = Json::parse(text);
  if (changes.size() >= kMostChanges) {
    changes.erase(1);  // the first tells how it began
  }
  changes.push_back({{"time", now},
                     {"severity", to_string(finding.silenced.value_or(finding.severity))},
                     {"state", finding.clearing   ? "clearing"
                               : finding.silenced ? "silenced"
                                                  : "active"},
                     {"summary", finding.summary}});
  text = web::compact(changes);
}

void prune(Database& database, UnixTime now) {
  database.run(
      "DELETE FROM incidents WHERE rowid IN (SELECT id FROM (SELECT rowid AS id, ended,"
      " count(*) OVER newer AS place, total(length(names) + length(changes) + length(peak))"
      " OVER newer AS bytes FROM incidents WHERE ended != 0"
      " WINDOW newer AS (ORDER BY ended DESC ROWS UNBOUNDED PRECEDING))"
      " WHERE ended < ? OR place > ? OR bytes > ?)",
      now - kIncidentsKept, kMostIncidents, kMostIncidentBytes);
  database.run("DELETE FROM growth WHERE time < ? OR rowid <= (SELECT max(rowid) FROM growth) - ?",
               now - kGrowthKept, kMostGrowth);
}

}  // namespace

History::History(StateFile& file, UnixTime now) : file_(file), started_(now) { inherit(); }

// Whether the findings that were open before the restart have been read, now or earlier.
bool History::inherit() {
  has_inherited_ = has_inherited_ || file_.attempt([this](Database& database) {
    for (Database::Statement rows(
             database, "SELECT changes, peak, latest, ended, name FROM incidents WHERE ended = 0");
         rows.step();) {
      if (auto entry = read_entry(rows.text(0), rows.text(1), rows.text(2), rows.number(3))) {
        Finding& latest = *entry->latest;
        // One that was found anew while the file was locked is the same one.
        std::erase_if(open_, [&](const auto& known) {
          const Open& open = known.second;
          const bool same = !open.inherited && open.entry.latest->code == latest.code &&
                            part_id(open.entry.latest->subject) == part_id(latest.subject);
          if (same) {
            unwritten_.erase({*open.entry.peak.since, open.row});
          }
          return same;
        });
        if (latest.id.empty()) {
          entry->peak.id = latest.id = id_of_row(*entry->peak.since, rows.text(4));
        }
        inherited_.push_back(unsilenced(latest));
        open_[latest.id] = {.row = rows.text(4), .entry = *entry, .inherited = true};
      }
    }
  });
  return has_inherited_;
}

void History::follow(std::vector<Finding>& findings, UnixTime now) {
  std::set<std::string_view> present;
  for (Finding& finding : findings) {
    present.insert(finding.id);
    Open& open = open_.try_emplace(finding.id, Open{.row = finding.id}).first->second;
    finding.since = open.entry.peak.since.value_or(now);
    update(open, finding, now);
  }
  for (auto next = open_.begin(); next != open_.end();) {
    const auto known = next++;
    if (!present.contains(known->first) && inherited_.empty()) {
      close(known->second, known->second.inherited ? started_ : now);
      open_.erase(known);
    }
  }
}

void History::note(const Finding& change, UnixTime now) {
  const UnixTime began = change.since.value_or(now);
  unwritten_[{began, change.id}] = {.peak = change, .ended = std::max(now, began)};
  news_ = true;
}

std::vector<History::Entry> History::unwritten() const {
  std::vector<Entry> entries;
  entries.reserve(unwritten_.size());
  for (const auto& [key, entry] : unwritten_) {
    entries.push_back(entry.ended == 0 ? open_.at(key.second).entry : entry);
  }
  std::ranges::reverse(entries);
  return entries;
}

void History::update(Open& open, const Finding& finding, UnixTime now) {
  // Until it is seen again, nothing has happened to it.
  if (open.inherited && (finding.clearing || finding.unchecked)) {
    return;
  }
  Entry& entry = open.entry;
  const bool changed = !entry.latest || is_change(*entry.latest, finding);
  std::optional<std::vector<Job>> jobs = with_jobs_of(finding, std::move(entry.peak.jobs));
  if (!entry.latest || gravity(finding) >= gravity(entry.peak)) {
    entry.peak = finding;
  }
  entry.peak.jobs = std::move(jobs);
  entry.latest = finding;
  open.inherited = false;
  if (changed) {
    add_change(entry.changes, finding, now);
    news_ = true;
  }
  if (changed || std::abs(now - open.noted) >= kFiguresEvery) {
    open.noted = now;
    unwritten_[{*finding.since, open.row}] = entry;
  }
}

void History::close(Open& open, UnixTime when) {
  const UnixTime began = *open.entry.peak.since;
  open.entry.ended = std::max(when, began);
  unwritten_[{began, open.row}] = std::move(open.entry);
  news_ = true;
}

void History::add(const std::vector<protocol::Growth>& growth, UnixTime now) {
  for (const protocol::Growth& one : growth) {
    unwritten_growth_.emplace_back(now, one);
  }
}

void History::write(UnixTime now) {
  news_ = false;
  const bool pruning = std::abs(now - pruned_) > 3600 || bytes_since_pruning_ > kPruneAfterBytes;
  if (has_inherited_ && unwritten_.empty() && unwritten_growth_.empty() && !pruning) {
    return;
  }
  const bool written = inherit() && file_.attempt([&](Database& database) {
    // First, so that a full disk can take the new rows in the room of the old.
    if (pruning) {
      prune(database, now);
    }
    for (const auto& [key, entry] : unwritten_) {
      const std::string peak = web::compact(entry.peak);
      bytes_since_pruning_ += entry.ended == 0 ? 0 : peak.size() + entry.changes.size();
      database.run("REPLACE INTO incidents VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", key.first,
                   key.second, entry.ended, entry.peak.code, offender_in(entry.peak),
                   names_in(entry), entry.changes, peak,
                   entry.ended == 0 ? web::compact(*entry.latest) : "");
    }
    for (const auto& [time, one] : unwritten_growth_) {
      database.run("INSERT INTO growth VALUES (?, ?, ?, ?, ?)", time, one.host, one.port,
                   one.counter, one.amount);
    }
  });
  if (pruning) {
    pruned_ = now;
    bytes_since_pruning_ = 0;
  }
  if (written || unwritten_.size() + unwritten_growth_.size() > kMostUnwritten) {
    unwritten_.clear();
    unwritten_growth_.clear();
  }
}

}  // namespace ibmedic::collector
