#include "daemon/query/top.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "daemon/query/figures.hpp"
#include "daemon/query/resolve.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/detect/link/link_health.hpp"
#include "lib/diagnosis/sweep/congestion.hpp"
#include "lib/fabric/subjects.hpp"
#include "lib/report/json.hpp"
#include "lib/report/symptom.hpp"

namespace ibmedic::query {
namespace {

using collector::HistoryReader;
using Json = nlohmann::ordered_json;

struct Row {
  Subject subject;
  std::string summary;
  std::map<std::string, double> figures;
};

// One part's findings in the history.
struct Record {
  Finding worst;
  HistoryReader::Offender sum;
  bool lasts = false;
};

class Ranking {
 public:
  Ranking(const RoundResult& result, const HistoryReader& history, UnixTime since,
          std::size_t limit)
      : result_(result),
        view_(*result.fabric),
        topology_(*view_.topology),
        history_(history),
        since_(since),
        limit_(limit) {}

  void by_errors() {
    for (const Record& record :
         records({"bit_errors", "data_corrupt", "link_degraded", "link_down", "link_errors",
                  "link_flapping", "link_silent", "optics_failing", "packet_loss", "port_down",
                  "retry_exceeded", "switch_down", "transfer_stalls"})) {
      if (record.worst.severity != Severity::kInfo) {
        add_past(record);
      }
    }
    const auto errors_of = [&](paths::ArcId arc) {
      return static_cast<double>(growth(arc).damaged + growth(arc).retrained);
    };
    for (const paths::ArcId arc : worst_arcs(errors_of)) {
      add({fabric::link_subject(topology_, paths::link_of(arc)),
           fmt::format("{} in the last {}, and no finding",
                       count_of(growth(arc).damaged + growth(arc).retrained, "error"), window()),
           {{"errors", errors_of(arc)}}});
    }
    note_counters();
  }

  void by_bit_errors() {
    std::vector<Row> rows;
    const auto add_rate = [&](Subject subject, const std::map<std::string, double>& rates,
                              double times_limit, const std::string& when) {
      Row& row = rows.emplace_back(std::move(subject), "", rates);
      for (const auto& [kind, rate] : rates) {
        row.summary += fmt::format("{} {:.2g}, ", kind, rate);
      }
      row.summary += fmt::format("{:.2g} times its limit{}", times_limit, when);
      row.figures["times_limit"] = times_limit;
    };
    const std::vector<CableRates> cables = find_cable_rates(view_);
    for (const CableRates& cable : std::span(cables).first(std::min(cables.size(), limit_))) {
      std::map<std::string, double> rates;
      for (const fabric::BitError kind : fabric::kAllBitErrors) {
        if (const std::optional<double> rate = cable.worse->rates[kind]) {
          rates[std::string(name_of(kind))] = *rate;
        }
      }
      add_rate(cable.subject(), rates, cable.worse->times_limit, "");
    }
    for (const Record& record : records({"bit_errors", "link_errors", "packet_loss"})) {
      if (const auto& rates = record.worst.bit_error_rates; rates && !record.lasts) {
        add_rate(record.worst.subject, rates->by_kind, rates->times_limit,
                 ", until " + format_time(record.sum.last));
      }
    }
    add_sorted(std::move(rows), "times_limit", 1);
    if (cables.empty()) {
      notes_.emplace_back("No bit error rate is being read.");
    }
  }

  void by_congestion() {
    for (const diagnosis::CongestionTree& tree :
         diagnosis::find_congestion_trees(*result_.model, view_.errors)) {
      if (rows_.size() < limit_) {
        Finding root = describe_tree(*result_.model, view_.errors, tree);
        add({std::move(root.subject),
             std::move(root.summary),
             {{"backed_up", static_cast<double>(tree.backed_up.size())},
              {"waiting", tree.waiting},
              {"discarded", static_cast<double>(tree.discarded)}}});
      }
    }
    add_roce_receivers();
    for (const Record& record : records({"congestion", "pause_storm", "slow_receiver"})) {
      if (record.worst.subject.kind != Subject::Kind::kFabric || !record.lasts || rows_.empty()) {
        add_past(record);
      }
    }
    note_counters();
    note_unread(&fabric::DirectionErrors::waiting,
                "Waits are not known on {}: PortXmitWait is full, or was not read.");
  }

  void by_traffic() {
    for (const paths::ArcId arc :
         worst_arcs([&](paths::ArcId one) { return growth(one).sending; })) {
      const fabric::Link& link = topology_.links[paths::link_of(arc)];
      const double gbps = growth(arc).sending * fabric::gigabits(link.active);
      add({fabric::link_subject(topology_, paths::link_of(arc)),
           fmt::format("{:.3g} Gb/s from {}, {} of its rate, in the last {}", gbps,
                       topology_.nodes[link.ends.at(arc % 2).node].name,
                       format_percent(growth(arc).sending), window()),
           {{"gbps", gbps}, {"sending", growth(arc).sending}}});
    }
    note_counters();
    note_unread(&fabric::DirectionErrors::sending, "Traffic was not read on {}.");
  }

  void by_bandwidth() {
    std::vector<Row> rows;
    std::size_t unmeasured = 0;
    for_each_port([&](const std::string& host, const HostView& view, const PortStatus& port) {
      const PortSpeeds* speeds = view.speeds_of(port);
      const double gbps = speeds == nullptr ? 0 : speeds->latest().gbps;
      const double usual = gbps > 0 ? speeds->usual().gbps : 0;
      unmeasured += gbps > 0 ? 0 : 1;
      if (const double measure = usual > 0 ? usual : port.info.gbps; gbps > 0 && measure > 0) {
        rows.push_back(
            {host_subject(end_of(host, port.info)),
             fmt::format("{:.3g} Gb/s, {} of its {} {:.3g}", gbps, format_percent(gbps / measure),
                         usual > 0 ? "usual" : "link's", measure),
             {{"gbps", gbps}, {"share", gbps / measure}}});
      }
    });
    add_sorted(std::move(rows), "share", -1);
    if (unmeasured > 0) {
      notes_.push_back(fmt::format("Not measured in the last hour, as while jobs use them: {}.",
                                   count_of(unmeasured, "port")));
    }
  }

  [[nodiscard]] Json document(const std::string& by) const {
    Json rows = Json::array();
    for (const Row& row : rows_) {
      rows.push_back(
          {{"subject", row.subject}, {"summary", row.summary}, {"figures", row.figures}});
    }
    return {{"by", by}, {"since", since_}, {"rows", std::move(rows)}, {"notes", notes_}};
  }

 private:
  [[nodiscard]] const fabric::DirectionErrors& growth(paths::ArcId arc) const {
    return view_.errors.links[paths::link_of(arc)].at(arc % 2);
  }
  [[nodiscard]] std::string window() const { return format_seconds(view_.errors.seconds); }

  // A part is listed once, for the first reason.
  void add(Row row) {
    if (rows_.size() < limit_ && listed_.insert(part_id(row.subject)).second) {
      rows_.push_back(std::move(row));
    }
  }

  void add_sorted(std::vector<Row> rows, const std::string& figure, int sign) {
    std::vector<std::pair<double, std::size_t>> order;
    order.reserve(rows.size());
    for (const Row& row : rows) {
      order.emplace_back(-sign * row.figures.at(figure), order.size());
    }
    std::ranges::sort(order);
    for (const auto& [value, index] : order) {
      add(std::move(rows[index]));
    }
  }

  void add_past(const Record& record) {
    const HistoryReader::Offender& sum = record.sum;
    add({record.worst.cable.empty()
             ? record.worst.subject
             : Subject{.kind = Subject::Kind::kLink, .ends = record.worst.cable},
         fmt::format("{}: {}, {} in all, {} ({})", to_string(record.worst.severity),
                     count_of(sum.times, "time"), format_seconds(static_cast<double>(sum.seconds)),
                     record.lasts ? "and now" : "last " + format_time(sum.last),
                     fmt::join(sum.codes, ", ")),
         {{"times", sum.times}, {"seconds", static_cast<double>(sum.seconds)}}});
  }

  // The gravest first, and of those the most frequent.
  [[nodiscard]] std::vector<Record> records(std::set<std::string, std::less<>> codes) const {
    constexpr std::size_t kMostEntries = 20'000;
    const UnixTime now = unix_now();
    std::vector<collector::HistoryEntry> entries =
        history_.entries({.since = since_, .codes = std::move(codes)}, kMostEntries);
    std::ranges::reverse(entries);
    std::map<std::string, Record> by_part;
    for (collector::HistoryEntry& entry : entries) {
      if (!entry.peak.alternatives.empty() || entry.peak.silenced) {
        continue;
      }
      Record& record = by_part[part_id(entry.peak.subject)];
      record.sum.add(std::max(*entry.peak.since, since_), entry.ended == 0 ? now : entry.ended,
                     entry.peak.code);
      record.lasts = record.lasts || entry.ended == 0;
      if (entry.peak.severity >= record.worst.severity) {
        record.worst = std::move(entry.peak);
      }
    }
    std::vector<Record> all;
    all.reserve(by_part.size());
    for (auto& [part, record] : by_part) {
      all.push_back(std::move(record));
    }
    std::ranges::sort(all, std::greater(), [](const Record& one) {
      return std::tie(one.worst.severity, one.sum.times, one.sum.seconds, one.worst.subject);
    });
    return all;
  }

  // Enough to fill the list though both directions of each link are among them.
  [[nodiscard]] std::vector<paths::ArcId> worst_arcs(const auto& figure_of) const {
    std::vector<paths::ArcId> arcs;
    for (paths::ArcId arc = 0; arc < 2 * view_.errors.links.size(); ++arc) {
      if (figure_of(arc) > 0) {
        arcs.push_back(arc);
      }
    }
    const auto count = static_cast<std::ptrdiff_t>(std::min(arcs.size(), 2 * limit_));
    std::ranges::partial_sort(arcs, arcs.begin() + count, std::greater(), figure_of);
    arcs.resize(count);
    return arcs;
  }

  void for_each_port(const auto& visit) const {
    for (const auto& [host, view] : result_.hosts) {
      for (const PortStatus& port : view.status->ports) {
        if (port.in_use && view.presence == Presence::kReporting) {
          visit(host, view, port);
        }
      }
    }
  }

  // A queue builds in front of the receiver. Its senders are paused or told to slow down.
  void add_roce_receivers() {
    std::vector<Row> rows;
    std::size_t senders = 0;
    for_each_port([&](const std::string& host, const HostView& view, const PortStatus& port) {
      const auto own = std::ranges::find(view.congestion, port.epoch, &PortCongestion::port);
      if (own == view.congestion.end()) {
        return;
      }
      if (!PortCongestion{.marks = own->marks, .pausing = own->pausing}.is_notable()) {
        senders += own->is_notable() || own->cnps_received >= 100 ? 1 : 0;
        return;
      }
      rows.push_back({host_subject(end_of(host, port.info)),
                      fmt::format("It pauses its switch for {} of the time, and gets {:.0f} "
                                  "packets a second with ECN marks.",
                                  format_percent(std::min(own->pausing, 1.0F)), own->marks),
                      {{"pausing", own->pausing}, {"ecn_marks", own->marks}}});
    });
    std::ranges::sort(rows, std::greater(), [](const Row& row) {
      return std::pair(row.figures.at("pausing"), row.figures.at("ecn_marks"));
    });
    for (Row& row : rows) {
      add(std::move(row));
    }
    if (senders > 0) {
      notes_.push_back(fmt::format("Paused or told to slow down, by congestion elsewhere: {}.",
                                   count_of(senders, "RoCE port")));
    }
  }

  void note_counters() {
    if (view_.errors.links.empty()) {
      notes_.emplace_back("The switches' counters are not being read, or not yet twice.");
    }
  }

  void note_unread(float fabric::DirectionErrors::* figure, std::string_view sentence) {
    std::size_t unread = 0;
    for (paths::ArcId arc = 0; arc < 2 * view_.errors.links.size(); ++arc) {
      unread += growth(arc).*figure < 0 && growth(paths::reverse_of(arc)).known ? 1 : 0;
    }
    if (unread > 0) {
      notes_.push_back(fmt::format(fmt::runtime(sentence), count_of(unread, "port")));
    }
  }

  const RoundResult& result_;
  const FabricView& view_;
  const fabric::Topology& topology_;
  const HistoryReader& history_;
  UnixTime since_;
  std::size_t limit_;
  std::vector<Row> rows_;
  std::set<std::string> listed_;
  std::vector<std::string> notes_;
};

}  // namespace

Json top(const RoundResult& result, const HistoryReader& history, const std::string& by,
         UnixTime since, std::size_t limit) {
  // In the order of kRankings.
  constexpr std::array kRankers = {&Ranking::by_errors, &Ranking::by_bit_errors,
                                   &Ranking::by_congestion, &Ranking::by_traffic,
                                   &Ranking::by_bandwidth};
  const auto* name = std::ranges::find(kRankings, by);
  if (name == kRankings.end()) {
    throw NoSuchPart(fmt::format("parts are ranked by {}", fmt::join(kRankings, ", ")));
  }
  Ranking ranking(result, history, since, limit);
  (ranking.*kRankers.at(name - kRankings.begin()))();
  return ranking.document(by);
}

}  // namespace ibmedic::query
