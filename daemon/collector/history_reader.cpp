#include "daemon/collector/history_reader.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "daemon/web/documents.hpp"
#include "lib/base/text.hpp"
#include "lib/fabric/scanner.hpp"
#include "lib/report/json.hpp"

namespace ibmedic::collector {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t kMostRows = 20'000;
constexpr std::size_t kMostOffenders = 100;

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

// A flapping link's one finding stands for many outages, which only its words have kept.
std::int64_t flaps_in(std::string_view finding) {
  fabric::Scanner scanner(finding);
  return scanner.skip_past(" went down ")
             ? static_cast<std::int64_t>(scanner.decimal(INT32_MAX).value_or(1))
             : 1;
}

// What a row's small columns decide.
class RowTest {
 public:
  explicit RowTest(const HistoryReader::Filter& filter) : codes_(filter.codes) {
    for (const auto& [name, port] : filter.names) {
      lines_.emplace(trim(lower_case(name_line(name, port))));
    }
  }

  // The row starts with `code` and `names`.
  bool operator()(const Database::Statement& row) const {
    return (codes_.empty() || codes_.contains(row.text(0))) &&
           (lines_.empty() ||
            std::ranges::any_of(split(lower_case(row.text(1)), '\n'),
                                [&](std::string_view line) { return lines_.contains(line); }));
  }

 private:
  const std::set<std::string, std::less<>>& codes_;
  std::set<std::string, std::less<>> lines_;
};

// The first change from which on it has been milder.
UnixTime end_of_peak(const HistoryEntry& entry) {
  UnixTime ended = 0;
  for (const Json& change : Json::parse(entry.changes, nullptr, false)) {
    if (change.is_object()) {
      const bool is_peak = change.value("severity", "") == to_string(entry.peak.severity);
      ended = is_peak ? 0 : ended == 0 ? change.value("time", UnixTime{0}) : ended;
    }
  }
  return ended;
}

}  // namespace

std::optional<HistoryEntry> read_entry(const std::string& changes, const std::string& peak,
                                       const std::string& latest, UnixTime ended) {
  try {
    HistoryEntry entry{.peak = Json::parse(peak).get<Finding>(),
                       .changes = web::compact(Json::parse(changes)),
                       .ended = ended};
    if (ended == 0) {
      entry.latest = Json::parse(latest).get<Finding>();
    }
    return entry.peak.since ? std::optional(std::move(entry)) : std::nullopt;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

std::string name_line(const std::string& name, int port) {
  return '\n' + printable(name) + (port == 0 ? "" : '\t' + std::to_string(port)) + '\n';
}

void HistoryReader::Offender::add(UnixTime began, UnixTime ended, const std::string& code) {
  times += began > last ? 1 : 0;
  seconds += std::max<UnixTime>(0, ended - std::max(began, last));
  last = std::max(last, ended);
  codes.insert(code);
}

void HistoryReader::read(const std::function<void(const Database&)>& query) const {
  try {
    if (!file_.empty()) {
      query(Database(file_, Database::Mode::kRead, 2s));
    }
  } catch (const Error& error) {
    throw Error(fmt::format("the collector cannot read its history: {}", error.what()));
  }
}

std::vector<HistoryEntry> HistoryReader::entries_before(UnixTime until, const Filter& filter,
                                                        std::size_t limit) const {
  // They are parsed afterwards, since the writer must wait while the file is read.
  std::vector<std::tuple<std::string, std::string, std::string, UnixTime>> texts;
  read([&, fits = RowTest(filter)](const Database& database) {
    for (Database::Statement rows(database,
                                  "SELECT code, names, changes, peak, latest, ended, began"
                                  " FROM incidents WHERE began <= ? AND (ended = 0 OR ended >= ?)"
                                  " ORDER BY began DESC",
                                  until, filter.since);
         texts.size() < (filter.concerns ? kMostRows : limit) && rows.step();) {
      if (fits(rows)) {
        texts.emplace_back(rows.text(2), rows.text(3), rows.text(4), rows.number(5));
      }
    }
  });
  std::vector<HistoryEntry> found;
  for (auto row = texts.begin(); row != texts.end() && found.size() < limit; ++row) {
    auto entry = std::apply(read_entry, *row);
    if (entry && (!filter.concerns || filter.concerns(entry->latest.value_or(entry->peak)))) {
      found.push_back(std::move(*entry));
    }
  }
  return found;
}

std::vector<HistoryEntry> HistoryReader::entries(const Filter& filter, std::size_t limit) const {
  return entries_before(INT64_MAX, filter, limit);
}

std::vector<protocol::Incident> HistoryReader::incidents(UnixTime since, UnixTime until) const {
  std::vector<protocol::Incident> found;
  for (const HistoryEntry& entry : entries_before(until, {since}, kMostRows)) {
    // A job died of the dead cable, though the same entry now tells only of a queue there.
    if (entry.latest && entry.latest->code != entry.peak.code &&
        entry.latest->severity < entry.peak.severity) {
      if (const UnixTime ended = end_of_peak(entry); ended >= since) {
        found.push_back({entry.peak, ended});
      }
    }
    found.push_back({entry.latest.value_or(entry.peak), entry.ended});
    found.back().finding.jobs = entry.peak.jobs;
  }
  return found;
}

std::vector<HistoryReader::Offender> HistoryReader::offenders(const Filter& filter,
                                                              UnixTime now) const {
  std::set<std::pair<UnixTime, std::string>> wanted;
  for (const HistoryEntry& entry :
       filter.concerns ? entries(filter, kMostRows) : std::vector<HistoryEntry>()) {
    wanted.emplace(*entry.peak.since, entry.peak.code);
  }
  std::vector<std::tuple<std::string, UnixTime, UnixTime, std::string, std::int64_t>> offences;
  read([&, fits = RowTest(filter)](const Database& database) {
    for (Database::Statement rows(database,
                                  "SELECT code, names, offender, began, ended,"
                                  " CASE CAST(code AS TEXT) WHEN 'link_flapping' THEN peak ELSE '' "
                                  "END FROM incidents WHERE"
                                  " (ended = 0 OR ended >= ?) AND length(offender) > 0"
                                  " ORDER BY began",
                                  filter.since);
         rows.step();) {
      if (fits(rows) && (!filter.concerns || wanted.contains({rows.number(3), rows.text(0)}))) {
        offences.emplace_back(rows.text(2), rows.number(3), rows.number(4), rows.text(0),
                              flaps_in(rows.text(5)));
      }
    }
  });
  std::map<std::string, Offender> by_subject;
  for (const auto& [subject, began, ended, code, flaps] : offences) {
    Offender& offender = by_subject[identity_of(subject)];
    offender.subject = subject;
    offender.add(std::max(began, filter.since), ended == 0 ? now : ended, code);
    offender.times += std::max<std::int64_t>(flaps - 1, 0);
  }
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

std::vector<protocol::Growth> HistoryReader::growth(const std::vector<std::string>& hosts,
                                                    UnixTime since, UnixTime until) const {
  std::vector<protocol::Growth> found;
  read([&](const Database& database) {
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
