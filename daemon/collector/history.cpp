#include "daemon/collector/history.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "daemon/web/documents.hpp"
#include "lib/base/error.hpp"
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
constexpr std::size_t kMostOffenders = 100;

// A finding's figures move all the time, and are saved this often.
constexpr UnixTime kFiguresEvery = 60;

constexpr const char* kMatches =
    " FROM incidents WHERE (ended = 0 OR ended >= ?) AND instr(names, ?)";

// For a row that 0.1.0 wrote, whose findings had none.
std::string id_of_row(UnixTime began, const std::string& name) {
  return fmt::format("{:012x}", mix(began, stable_hash(name)) >> 16U);
}

// The row has `changes`, `peak`, `latest` and `ended`. A damaged one gives no value.
std::optional<History::Entry> read_entry(const Database::Statement& row) {
  try {
    History::Entry entry{.peak = Json::parse(row.text(1)).get<Finding>(),
                         .changes = web::compact(Json::parse(row.text(0))),
                         .ended = row.number(3)};
    if (entry.ended == 0) {
      entry.latest = Json::parse(row.text(2)).get<Finding>();
    }
    return entry.peak.since ? std::optional(std::move(entry)) : std::nullopt;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

// A line of the column `names`. The empty name is in every row.
std::string name_line(const std::string& name, int port) {
  return '\n' + printable(name) + (port == 0 ? "" : '\t' + std::to_string(port)) + '\n';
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

// A cable between switches is known by its serials, so that its record neither stays with the ports
// that it has left nor passes to the one that replaces it.
std::string identity_of(const std::string& offender) {
  std::set<std::string> serials;
  const Json json = Json::parse(offender, nullptr, false);
  for (const Json& end : json.is_object() ? json.value("ends", Json::array()) : Json::array()) {
    serials.insert(end.is_object() && end.contains("serial") ? web::compact(end.at("serial")) : "");
  }
  serials.erase("");
  return serials.empty() ? offender : fmt::format("{}", fmt::join(serials, " "));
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

// Silences are applied to it anew, since they may have ended.
Finding unsilenced(Finding finding) {
  if (finding.silenced) {
    finding.severity = *std::exchange(finding.silenced, std::nullopt);
    finding.evidence.resize(std::max<std::size_t>(finding.evidence.size(), 1) - 1);
  }
  return finding;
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
      if (auto entry = read_entry(rows)) {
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
  if (!entry.latest || gravity(finding) >= gravity(entry.peak)) {
    entry.peak = finding;
  }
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

void History::read(const std::function<void(Database&)>& query) {
  if (!file_.attempt(query)) {
    throw Error("the collector cannot read its history: " + file_.failure());
  }
}

std::vector<protocol::Incident> History::incidents(UnixTime since, UnixTime until) {
  std::vector<protocol::Incident> found;
  read([&](Database& database) {
    for (Database::Statement rows(
             database,
             "SELECT changes, peak, latest, ended FROM incidents WHERE began <= ? AND"
             " (ended = 0 OR ended >= ?) ORDER BY began DESC LIMIT 20000",
             until, since);
         rows.step();) {
      if (const auto entry = read_entry(rows)) {
        found.push_back({entry->latest.value_or(entry->peak), entry->ended});
      }
    }
  });
  return found;
}

std::vector<History::Entry> History::entries(const Filter& filter, std::int64_t limit) {
  std::vector<Entry> found;
  read([&](Database& database) {
    for (Database::Statement rows(database,
                                  std::string("SELECT changes, peak, latest, ended") + kMatches +
                                      " ORDER BY began DESC LIMIT ?",
                                  filter.since, name_line(filter.name, filter.port), limit);
         rows.step();) {
      if (auto entry = read_entry(rows)) {
        found.push_back(std::move(*entry));
      }
    }
  });
  return found;
}

std::vector<History::Offender> History::offenders(const Filter& filter, UnixTime now) {
  std::map<std::string, Offender> by_subject;
  read([&](Database& database) {
    for (Database::Statement rows(database,
                                  std::string("SELECT offender, began, ended, code") + kMatches +
                                      " AND length(offender) > 0 ORDER BY began",
                                  filter.since, name_line(filter.name, filter.port));
         rows.step();) {
      Offender& offender = by_subject[identity_of(rows.text(0))];
      offender.subject = rows.text(0);
      const UnixTime began = std::max(rows.number(1), filter.since);
      const UnixTime ended = rows.number(2) == 0 ? now : rows.number(2);
      offender.times += began > offender.last ? 1 : 0;
      offender.seconds += std::max<UnixTime>(0, ended - std::max(began, offender.last));
      offender.last = std::max(offender.last, ended);
      offender.codes.insert(rows.text(3));
    }
  });
  std::vector<Offender> ranked;
  ranked.reserve(by_subject.size());
  for (auto& [subject, offender] : by_subject) {
    ranked.push_back(std::move(offender));
  }
  std::ranges::sort(ranked, std::greater(), [](const Offender& one) {
    return std::tie(one.times, one.seconds, one.subject);
  });
  ranked.resize(std::min(ranked.size(), kMostOffenders));
  return ranked;
}

std::vector<protocol::Growth> History::growth(const std::vector<std::string>& hosts, UnixTime since,
                                              UnixTime until) {
  std::vector<protocol::Growth> found;
  read([&](Database& database) {
    for (const std::string& host : hosts) {
      for (Database::Statement rows(database,
                                    "SELECT port, counter, total(amount) FROM growth WHERE host = ?"
                                    " AND time BETWEEN ? AND ? GROUP BY port, counter",
                                    host, since, until);
           rows.step();) {
        found.push_back({host, rows.text(0), rows.text(1), rows.number(2)});
      }
    }
  });
  return found;
}

}  // namespace ibmedic::collector
