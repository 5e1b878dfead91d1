#include "tests/bench/live_world/score.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tests/bench/live_world/routers.hpp"

namespace ibmedic::live {
namespace {

using Part = Fault::Kind;

// Counters are read each 30 s, and the last losses of a slight fault may be the ones that name it.
constexpr Duration kLateNews = 2min;
// By then the ports of a switch that is back are in service, and a sweep has seen them.
constexpr Duration kVictimsFree = 45s;
// Only several flaps that fail to come show that they are over.
constexpr Duration kFlapsOver = 4min;

bool is_end(const LinkEnd& end, const fabric::Topology& topology, fabric::PortRef port) {
  return end.name == topology.nodes[port.node].name && (end.port == 0 || end.port == port.port) &&
         (end.address.empty() || end.address == Routers::address_of(topology, port));
}

}  // namespace

Score::Score(const Site& site, const Script& script, Knows knows, bool traces)
    : site_(site),
      script_(script),
      knows_(knows),
      traces_(traces),
      outcomes_(script.faults.size()) {
  for (const Fault& fault : traces ? script.faults : std::vector<Fault>()) {
    const auto& links = site.topology().links;
    const auto name = [&](fabric::NodeId node) { return site.topology().nodes[node].name; };
    fmt::print(stderr, "fault from {:.2f} to {:.2f}: {}\n", to_seconds(fault.from),
               to_seconds(fault.until),
               fault.kind == Part::kCable    ? site.name(fault.id)
               : fault.kind == Part::kSwitch ? name(fault.id)
               : fault.kind == Part::kTrunk
                   ? name(links[fault.id].ends[0].node) + " - " + name(links[fault.id].ends[1].node)
                   : "the fabric");
  }
}

bool Score::names(const Subject& subject, const Fault& fault) const {
  const fabric::Topology& topology = site_.topology();
  switch (fault.kind) {
    case Part::kCable:
      return subject.own_host() == site_.name(fault.id);
    case Part::kTrunk:
      return subject.ends.size() == 2 &&
             std::ranges::all_of(topology.links[fault.id].ends, [&](fabric::PortRef port) {
               return is_end(subject.ends[0], topology, port) ||
                      is_end(subject.ends[1], topology, port);
             });
    case Part::kSwitch:
      return subject.name == topology.nodes[fault.id].name;
    default:
      return subject.kind == Subject::Kind::kFabric;
  }
}

bool Score::stands_for(const Finding& finding, const Fault& fault) const {
  if (fault.kind == Part::kCongestion || finding.code == "congestion") {
    return fault.kind == Part::kCongestion && finding.code == "congestion";
  }
  if (finding.subject.kind == Subject::Kind::kFabric && fault.kind != Part::kSwitch &&
      fault.kind != Part::kRoute && finding.loss_rate.has_value() != (fault.kind == Part::kTrunk)) {
    return false;
  }
  // Without routes a trunk cannot be named, nor a switch without a topology.
  const bool unknown = fault.kind != Part::kCable &&
                       (knows_ == Knows::kNothing || knows_ == Knows::kTopologyConf) &&
                       finding.subject.kind == Subject::Kind::kFabric;
  const auto is_on_switch = [&](int host) {
    return std::ranges::count(finding.cut_off_hosts, site_.name(host)) > 0;
  };
  if (unknown && fault.kind == Part::kSwitch && !finding.cut_off_hosts.empty()) {
    return std::ranges::any_of(site_.hosts_on(fault.id), is_on_switch);
  }
  return unknown || names(finding.subject, fault) ||
         std::ranges::any_of(finding.alternatives,
                             [&](const Subject& other) { return names(other, fault); });
}

void Score::judge(Duration time, const Finding& finding, Entry& entry) {
  bool right = false;
  for (std::size_t index = 0; index < outcomes_.size(); ++index) {
    const Fault& fault = script_.faults[index];
    const bool timely =
        time >= fault.from && (time <= fault.until + kLateNews || entry.faults.contains(index));
    if (!timely || !stands_for(finding, fault)) {
      continue;
    }
    right = true;
    // That a host's agent is silent is true, and no second entry for its cable.
    if (finding.code == "agent_silent" && fault.kind == Part::kCable) {
      continue;
    }
    if (finding.severity != Severity::kInfo || fault.kind == Part::kCongestion) {
      entry.faults.insert(index);
      Outcome& outcome = outcomes_[index];
      outcome.named = outcome.named.value_or(time - fault.from);
      outcome.exact |= finding.alternatives.empty();
    }
  }
  if (!right && finding.severity != Severity::kInfo) {
    entry.wrong = fmt::format("{} at {:.0f} s", entry.verdict, to_seconds(time));
  }
}

void Score::judge_bad_hosts(Duration time, const Report& report) {
  std::vector<std::string> bad;
  if (!report.findings.empty()) {
    bad = report.bad_hosts();
  }
  std::set<std::string> broken;
  bool has_cause = false;
  for (std::size_t index = 0; index < outcomes_.size(); ++index) {
    const Fault& fault = script_.faults[index];
    has_cause = has_cause || (time >= fault.from &&
                              time <= fault.until + (fault.steady ? kVictimsFree : kFlapsOver));
    if (fault.breaks_host && time >= fault.from) {
      Outcome& outcome = outcomes_[index];
      if (!std::ranges::binary_search(bad, site_.name(fault.id))) {
        outcome.released_early |= outcome.convicted && time < fault.until;
        outcome.over = time > fault.until + kLateNews;
      } else if (!outcome.over) {
        broken.insert(site_.name(fault.id));
        outcome.convicted = outcome.convicted.value_or(time - fault.from);
      }
    }
  }
  std::ranges::set_difference(bad, broken, std::inserter(wrongly_bad_, wrongly_bad_.end()));
  if (!has_cause && !report.findings.empty()) {
    const std::vector<std::string> affected = report.affected_hosts();
    wrongly_held_.insert(affected.begin(), affected.end());
  }
}

void Score::take(Duration time, const Report& report) {
  for (const Finding& finding : report.findings) {
    const auto [known, fresh] = open_.try_emplace(finding.id, entries_.size());
    if (fresh) {
      entries_.push_back({.began = time});
    }
    Entry& entry = entries_[known->second];
    entry.seen = time;
    entry.worst = std::max(entry.worst, finding.severity);
    const std::string host = finding.subject.own_host();
    std::string verdict = std::string(to_string(finding.severity)) + ' ' + finding.code + " on " +
                          (host.empty() ? describe(finding.subject) : host) +
                          (finding.alternatives.empty() ? "" : " or another");
    if (verdict != entry.verdict) {
      ++entry.changes;
      entry.verdict = std::move(verdict);
      judge(time, finding, entry);
      if (traces_) {
        fmt::print(stderr, "{:8.2f} #{} {}: {}\n", to_seconds(time), known->second, entry.verdict,
                   finding.summary);
      }
    }
  }
  std::erase_if(open_, [&](const auto& open) {
    Entry& entry = entries_[open.second];
    entry.changes += entry.seen == time ? 0 : 1;
    if (traces_ && entry.seen != time) {
      fmt::print(stderr, "{:8.2f} #{} ends\n", to_seconds(time), open.second);
    }
    return entry.seen != time;
  });
  judge_bad_hosts(time, report);
}

nlohmann::json Score::result() const {
  nlohmann::json result = {{"healthy_bad", wrongly_bad_},
                           {"victims_held", wrongly_held_},
                           {"hours", to_seconds(script_.length) / 3600},
                           {"left_open", open_.size()},
                           {"wrong", nlohmann::json::array()},
                           {"faults", nlohmann::json::array()}};
  result["entries"] = std::ranges::count_if(
      entries_, [](const Entry& entry) { return entry.worst != Severity::kInfo; });
  for (const Entry& entry : entries_) {
    if (!entry.wrong.empty()) {
      result["wrong"].push_back(entry.wrong);
    }
  }
  for (std::size_t index = 0; index < outcomes_.size(); ++index) {
    const Outcome& outcome = outcomes_[index];
    int entries = 0;
    int changes = 0;
    for (const Entry& entry : entries_) {
      entries += entry.faults.contains(index) ? 1 : 0;
      changes += entry.faults.contains(index) ? entry.changes : 0;
    }
    const auto seconds = [](std::optional<Duration> span) {
      return span ? nlohmann::json(to_seconds(*span)) : nlohmann::json();
    };
    result["faults"].push_back({{"named", seconds(outcome.named)},
                                {"convicted", seconds(outcome.convicted)},
                                {"exact", outcome.exact},
                                {"released_early", outcome.released_early},
                                {"entries", entries},
                                {"changes", changes},
                                {"steady", script_.faults[index].steady}});
  }
  return result;
}

}  // namespace ibmedic::live
