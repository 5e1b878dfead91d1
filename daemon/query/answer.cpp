#include "daemon/query/answer.hpp"

#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>
#include <set>

#include "daemon/query/show.hpp"
#include "daemon/query/top.hpp"
#include "daemon/web/documents.hpp"
#include "lib/base/text.hpp"
#include "lib/fabric/names.hpp"
#include "lib/report/json.hpp"

namespace ibmedic::query {
namespace {

using collector::HistoryEntry;
using collector::HistoryReader;
using Json = nlohmann::ordered_json;
using Kind = protocol::DocumentRequest::Kind;

// A part that was forgotten, or replaced, is still in the history.
std::unique_ptr<Directory> directory_for(const std::string& text, const RoundResult& result,
                                         const HistoryReader& history) {
  constexpr std::size_t kMostLookedAt = 100;
  auto present = std::make_unique<Directory>(result);
  if (!find_parts(*present, text).parts.empty()) {
    return present;
  }
  const std::string word(split(trim(text), ' ').front());
  std::vector<Subject> past;
  for (const HistoryEntry& entry :
       history.entries({.names = {{text, 0}, {word, 0}, {fabric::host_key(word), 0}}},
                       word.empty() ? 0 : kMostLookedAt)) {
    past.push_back({.kind = Subject::Kind::kLink, .ends = entry.peak.cable});
    past.push_back(entry.peak.subject);
    past.insert(past.end(), entry.peak.alternatives.begin(), entry.peak.alternatives.end());
    for (const std::string& host : entry.peak.cut_off_hosts) {
      past.push_back({.kind = Subject::Kind::kHost, .host = host});
    }
  }
  return past.empty() ? std::move(present) : std::make_unique<Directory>(result, past);
}

HistoryReader::Filter filter_of(const std::vector<Part>& parts, UnixTime since) {
  HistoryReader::Filter filter{since};
  bool has_rail = false;
  for (const Part& part : parts) {
    if (!part.serial.empty()) {
      filter.names.emplace_back(part.serial, 0);
      continue;
    }
    const Subject subject = part.subject();
    for (const LinkEnd& end :
         part.port ? subject.ends : std::vector<LinkEnd>{{part.device->name, part.device->guid}}) {
      // The rows do not tell a host's rails apart.
      has_rail = has_rail || !end.host.empty();
      const int port = end.host.empty() ? end.port : 0;
      filter.names.emplace_back(end.name, port);
      if (end.guid != 0) {
        filter.names.emplace_back(format_guid(end.guid), port);
      }
    }
  }
  if (has_rail) {
    filter.concerns = [&parts](const Finding& finding) {
      return std::ranges::any_of(parts, [&](const Part& part) { return concerns(finding, part); });
    };
  }
  return filter;
}

Json growth_of(const Part& part, const HistoryReader& history, UnixTime since, UnixTime now) {
  Json growth = Json::array();
  for (const protocol::Growth& one : history.growth({part.device->name}, since, now)) {
    if (!part.port || one.port == PortInfo{part.port->end.device, part.port->end.port}.key()) {
      growth.push_back({{"port", one.port}, {"counter", one.counter}, {"amount", one.amount}});
    }
  }
  return growth;
}

Json events(const protocol::DocumentRequest& request, const RoundResult& result,
            const HistoryReader& history) {
  const UnixTime now = unix_now();
  const std::string text = spelling_of(request.name, request.port);
  const auto directory = text.empty() ? nullptr : directory_for(text, result, history);
  const Resolution found = directory ? find_parts(*directory, text) : Resolution();
  require_clear(found, text);
  const bool known = !directory || !found.parts.empty();
  const HistoryReader::Filter filter = filter_of(found.parts, now - request.seconds);
  const std::size_t limit = std::min(request.limit, kMostEvents);
  constexpr std::size_t kMostFiltered = 20'000;
  const Severity least = request.least;
  std::vector<HistoryEntry> entries =
      history.entries(filter, !known                     ? 0
                              : least == Severity::kInfo ? limit + 1
                                                         : kMostFiltered);
  const bool is_cut = entries.size() == kMostFiltered;
  std::erase_if(entries, [&](const HistoryEntry& entry) { return entry.peak.severity < least; });
  Json json = {
      {"time", now},
      {"since", filter.since},
      {"known", known},
      {"events", Json::array()},
      {"more", is_cut || entries.size() > limit},
      {"offenders", Json::array()},
      {"growth", found.parts.size() == 1 ? growth_of(found.parts[0], history, filter.since, now)
                                         : Json::array()}};
  for (HistoryEntry& entry : std::span(entries).first(std::min(entries.size(), limit))) {
    json["events"].push_back(describe_event(std::move(entry)));
  }
  for (const HistoryReader::Offender& one :
       known ? history.offenders(filter, now) : std::vector<HistoryReader::Offender>()) {
    json["offenders"].push_back({{"subject", Json::parse(one.subject)},
                                 {"times", one.times},
                                 {"seconds", one.seconds},
                                 {"last", one.last},
                                 {"codes", one.codes}});
  }
  if (found.parts.size() == 1) {
    json["subject"] = found.parts[0].subject();
  }
  return json;
}

}  // namespace

Json describe_event(HistoryEntry entry) {
  Finding& finding = entry.latest ? *entry.latest : entry.peak;
  finding.crossing_hosts.clear();
  finding.jobs = entry.peak.jobs;
  Json event = {{"began", finding.since.value_or(0)},
                {"worst", to_string(entry.peak.severity)},
                {"finding", finding},
                {"changes", Json::parse(entry.changes)}};
  if (entry.ended != 0) {
    event["ended"] = entry.ended;
  }
  return event;
}

std::string answer(const protocol::DocumentRequest& request, const RoundResult& result,
                   const HistoryReader& history) {
  switch (request.kind) {
    case Kind::kEvents:
      return web::compact(events(request, result, history));
    case Kind::kSearch:
      return web::compact(search(*directory_for(request.name, result, history), request.name));
    case Kind::kShow: {
      const auto directory = directory_for(request.name, result, history);
      return web::compact(show(*directory, resolve(*directory, request.name)));
    }
    case Kind::kPath: {
      const Directory directory(result);
      const Resolution from = resolve(directory, request.name);
      return web::compact(path(directory, from, resolve(directory, request.to)));
    }
    case Kind::kTop:
      return web::compact(top(result, history, request.name, unix_now() - request.seconds,
                              std::min(request.limit, kMostEvents)));
    default:
      throw Error("this version does not know the request");
  }
}

}  // namespace ibmedic::query
