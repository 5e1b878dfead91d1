#include "lib/diagnosis/sweep/known_links.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "lib/base/error.hpp"
#include "lib/base/json_input.hpp"
#include "lib/base/json_output.hpp"
#include "lib/fabric/physical/json.hpp"

namespace ibmedic::fabric {
namespace {

using json = nlohmann::ordered_json;

constexpr int kFormat = 1;
constexpr std::size_t kMostValues = 10'000'000;

json end_json(const KnownEnd& end) {
  json entry{{"name", end.label.name}, {"guid", end.label.guid}, {"port", end.label.port}};
  put_known(entry, "serial", end.label.serial);
  put_known(entry, "lid", end.lid);
  if (!end.is_switch) {
    entry["host"] = end.label.host;
    entry["device"] = end.label.device;
  }
  if (end.reading) {
    // Rounding down makes a rate across a restart lower, never higher.
    constexpr double kStep = 600;
    entry["read_at"] = std::floor(end.read_at / kStep) * kStep;
    for (const Counter counter : kAllCounters) {
      if (tells_of_cable(counter) && (*end.reading)[counter] > 0) {
        entry["reading"][std::string(counter_name(counter))] = (*end.reading)[counter];
      }
    }
    if (end.reading->wide) {
      entry["wide"] = true;
    }
  }
  return entry;
}

KnownEnd read_end(const json& entry) {
  KnownEnd end{.label = {.name = entry.at("name").get<std::string>(),
                         .guid = whole_number<Guid>(entry.at("guid")),
                         .port = whole_number<PortNumber>(entry.at("port")),
                         .host = entry.value("host", ""),
                         .device = entry.value("device", ""),
                         .serial = entry.value("serial", "")},
               .is_switch = !entry.contains("host"),
               .lid = whole_number<Lid>(entry, "lid")};
  if (entry.contains("read_at")) {
    end.read_at = moment(entry.at("read_at"));
    end.reading.emplace().wide = entry.value("wide", false);
    const json reading = entry.value("reading", json::object());
    for (const Counter counter : kAllCounters) {
      (*end.reading)[counter] = whole_number<std::uint64_t>(reading, counter_name(counter));
    }
  }
  return end;
}

// Only what speaks against the cable is kept, so that a healthy fabric's text stays as it is.
void add_signal(const SignalHistory& signal, json& end) {
  for (const BitErrorWindow& window : signal.notable) {
    end["bit_errors"].push_back({{"from", window.from},
                                 {"to", window.to},
                                 {"bits", window.bits},
                                 {"errors", to_json(window.errors)}});
  }
  if (!signal.notable.empty()) {
    end["usual_rates"] = to_json(signal.usual);
  }
}

SignalHistory read_signal(const json& end) {
  SignalHistory signal{.usual = read_by_bit_error(end.value("usual_rates", json::object()))};
  for (const json& window : end.value("bit_errors", json::array())) {
    signal.notable.push_back({moment(window.at("from")), moment(window.at("to")), window.at("bits"),
                              read_by_bit_error(window.at("errors"))});
  }
  return signal;
}

json link_json(const KnownLink& link) {
  json entry{{"ends", json::array({end_json(link.ends[0]), end_json(link.ends[1])})}};
  for (const CounterHistory& counter : link.history.counters) {
    for (const Gain& gain : counter.gains) {
      entry["ends"][counter.end]["gains"].push_back(
          {{"counter", counter.name}, {"count", gain.count}, {"from", gain.from}, {"to", gain.to}});
    }
  }
  for (std::size_t side = 0; side < link.history.signals.size(); ++side) {
    add_signal(link.history.signals[side], entry["ends"][side]);
  }
  put_known(entry, "last_down", link.history.last_down);
  for (const Gain& flap : link.history.flaps.gains) {
    entry["flaps"].push_back(flap.to);
  }
  if (link.absence) {
    entry["absent_since"] = link.absence->since;
    put_known(entry, "by_command", link.absence->by_command);
    entry["crossing_hosts"] = link.absence->crossing_hosts;
  }
  return entry;
}

KnownLink read_link(const json& entry) {
  KnownLink link{.ends = {read_end(entry.at("ends").at(0)), read_end(entry.at("ends").at(1))},
                 .restored = true};
  for (const std::size_t side : {0U, 1U}) {
    const std::optional<PortCounters>& reading = link.ends.at(side).reading;
    for (const json& gain : entry.at("ends").at(side).value("gains", json::array())) {
      const auto name = gain.at("counter").get<std::string>();
      const auto* counter = std::ranges::find(kAllCounters, name, counter_name);
      if (counter != kAllCounters.end()) {
        link.history.note_reading(side, name,
                                  {.count = whole_number<std::uint64_t>(gain.at("count")),
                                   .from = moment(gain.at("from")),
                                   .to = moment(gain.at("to"))},
                                  reading && reading->saturated(*counter));
      }
    }
  }
  if (entry.at("ends").at(0).contains("bit_errors") ||
      entry.at("ends").at(1).contains("bit_errors")) {
    link.history.signals = {read_signal(entry.at("ends").at(0)),
                            read_signal(entry.at("ends").at(1))};
  }
  link.history.last_down = entry.value("last_down", "");
  for (const json& flap : entry.value("flaps", json::array())) {
    link.history.note_flaps(1, moment(flap), moment(flap));
  }
  if (entry.contains("absent_since")) {
    link.absence = {.since = moment(entry.at("absent_since")),
                    .crossing_hosts = entry.at("crossing_hosts").get<std::vector<std::string>>(),
                    .by_command = entry.value("by_command", false)};
  }
  return link;
}

std::string links_text(const KnownLinks& links) {
  std::string text;
  for (const auto& [key, link] : links) {
    // A node's description need not be UTF-8.
    text += (text.empty() ? "" : ",") + json_text(link_json(link));
  }
  return text;
}

KnownLinks read_links(const json& entries) {
  KnownLinks links;
  for (const json& entry : entries) {
    KnownLink link = read_link(entry);
    const LinkKey key = link_key(link.ends[0].key(), link.ends[1].key());
    links.emplace(key, std::move(link));
  }
  return links;
}

}  // namespace

std::string save_links(const KnownLinks& links, const std::vector<KnownLink>& removed,
                       const KnownLinks& forgotten) {
  json cables = json::array();
  std::ranges::transform(removed, std::back_inserter(cables), link_json);
  return fmt::format(R"({{"format":{},"links":[{}],"removed":{},"forgotten":[{}]}})", kFormat,
                     links_text(links), json_text(cables), links_text(forgotten));
}

SavedLinks restore_links(std::string_view text) {
  try {
    require_modest_json(text, kMostValues);
    const json saved = json::parse(text);
    if (const int format = whole_number<int>(saved.at("format")); format != kFormat) {
      throw Error(
          fmt::format("they have format {}, and this version reads format {}", format, kFormat));
    }
    SavedLinks known{.links = read_links(saved.at("links")),
                     .forgotten = read_links(saved.value("forgotten", json::array()))};
    std::ranges::transform(saved.value("removed", json::array()), std::back_inserter(known.removed),
                           read_link);
    return known;
  } catch (const std::exception& error) {
    throw Error(fmt::format("the saved links cannot be read: {}", error.what()));
  }
}

}  // namespace ibmedic::fabric
