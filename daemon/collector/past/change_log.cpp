#include "daemon/collector/past/change_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "lib/base/hostlist.hpp"
#include "lib/base/json_output.hpp"
#include "lib/base/random.hpp"
#include "lib/base/text.hpp"
#include "lib/fabric/subjects.hpp"
#include "lib/host/traits.hpp"
#include "lib/report/catalogue.hpp"

namespace ibmedic::collector {
namespace {

using fabric::Topology;

constexpr std::string_view kKey = "fabric/";
constexpr UnixTime kOneEntry = 600;

// How many entries lead elsewhere, and on how many switches.
std::pair<std::size_t, std::size_t> count_rerouted(const fabric::Fabric& before,
                                                   const fabric::Fabric& after) {
  std::unordered_map<fabric::Guid, const std::vector<std::uint8_t>*> tables;
  for (fabric::NodeId node = 0; node < before.routes.tables.size(); ++node) {
    if (before.routes.has_table(node)) {
      tables[before.topology.nodes[node].guid] = &before.routes.tables[node];
    }
  }
  std::pair<std::size_t, std::size_t> counts;
  for (fabric::NodeId node = 0; node < after.routes.tables.size(); ++node) {
    const auto old = tables.find(after.topology.nodes[node].guid);
    if (old == tables.end()) {
      continue;
    }
    const std::vector<std::uint8_t>& was = *old->second;
    const std::vector<std::uint8_t>& is = after.routes.tables[node];
    std::size_t moved = 0;
    for (std::size_t lid = 0; lid < std::min(was.size(), is.size()); ++lid) {
      moved += was[lid] != is[lid] && std::max(was[lid], is[lid]) != fabric::kNoRoute ? 1 : 0;
    }
    counts = {counts.first + moved, counts.second + (moved > 0 ? 1 : 0)};
  }
  return counts;
}

std::string name_of_port(const Topology& topology, fabric::Guid guid) {
  const auto owner = std::ranges::find_if(topology.nodes, [&](const fabric::Node& node) {
    return std::ranges::count(node.ports, guid, &fabric::Port::guid) > 0;
  });
  return owner == topology.nodes.end() ? format_guid(guid) : owner->name;
}

}  // namespace

void ChangeLog::restore(const StateFile::Values& saved) {
  for (const auto& [key, text] : saved) {
    if (!key.starts_with(kKey)) {
      continue;
    }
    try {
      const auto json = nlohmann::json::parse(text);
      FabricFacts facts{json.at("manager"), json.at("manager_name"), json.at("firmware")};
      for (const auto& row : json.at("rates")) {
        facts.rates.try_emplace(
            facts.rates.end(), {row.at(0), row.at(1)},
            fabric::parse_rate(row.at(2).get<std::string>()).value_or(fabric::Rate()));
      }
      fabrics_[key.substr(kKey.size())] = std::move(facts);
    } catch (const nlohmann::json::exception&) {
      continue;  // the next sweep is then the first
    }
  }
}

ChangeLog::Open& ChangeLog::open(const std::string& key, Finding finding, UnixTime now) {
  finding.action = find_code(finding.code)->remedy;
  finding.id = fmt::format("{:012x}", random_number() >> 16U);
  finding.since = now;
  Open& entry = open_.try_emplace(key, Open{std::move(finding)}).first->second;
  entry.last = now;
  entry.is_news = true;
  return entry;
}

void ChangeLog::note(Finding finding, UnixTime now) {
  const std::string key = fmt::format("{} {}", now, finding.summary);
  open(key, std::move(finding), now);
}

void ChangeLog::note_version(const char* code, std::string what, const Subject& place,
                             UnixTime now) {
  Open& entry = open(what, {.code = code, .subject = place}, now);
  entry.what = std::move(what);
  entry.places.insert(place.host + place.name);
}

bool ChangeLog::follow_manager(const FabricView::Readings& readings, FabricFacts& facts,
                               UnixTime now) {
  constexpr auto kMaster = fabric::ManagerState::kMaster;
  const std::vector<fabric::SubnetManager>& managers = readings.latest->managers;
  const auto master = std::ranges::find(managers, kMaster, &fabric::SubnetManager::state);
  if (std::ranges::count(managers, kMaster, &fabric::SubnetManager::state) != 1 ||
      master->guid == facts.manager) {
    return false;
  }
  const std::string name = name_of_port(readings.latest->topology, master->guid);
  if (std::exchange(facts.manager, master->guid) != 0) {
    note({.code = "subnet_manager_moved",
          .summary = fmt::format("The master subnet manager is now on {}; it was on {}.", name,
                                 facts.manager_name),
          .fabric = readings.fabric},
         now);
  }
  facts.manager_name = name;
  return true;
}

bool ChangeLog::follow_links(const FabricView::Readings& readings, FabricFacts& facts,
                             UnixTime now) {
  constexpr int kMostAtOnce = 200;
  const Topology& topology = readings.latest->topology;
  std::vector<std::pair<fabric::PortKey, fabric::Rate>> added;
  int changed = 0;
  for (fabric::LinkId id = 0; id < topology.links.size(); ++id) {
    const fabric::Link& link = topology.links[id];
    const fabric::PortKey key = std::min(key_of(topology, link.ends[topology.is_trunk(id) ? 0 : 1]),
                                         key_of(topology, link.ends[1]));
    const auto known = facts.rates.find(key);
    if (!link.active.known()) {
      continue;
    }
    if (known == facts.rates.end()) {
      added.emplace_back(key, link.active);
    } else if (const fabric::Rate was = std::exchange(known->second, link.active);
               was != link.active && ++changed <= kMostAtOnce) {
      const Subject subject = fabric::link_subject(topology, id);
      note({.code = "rate_changed",
            .subject = subject,
            .summary = fmt::format("{} came back at {}; it ran at {}.", describe(subject.ends[0]),
                                   to_string(link.active), to_string(was)),
            .fabric = readings.fabric},
           now);
    }
  }
  facts.rates.insert(added.begin(), added.end());
  return changed > 0 || !added.empty();
}

bool ChangeLog::follow_firmware(const FabricView::Readings& readings, FabricFacts& facts,
                                UnixTime now) {
  const Topology& topology = readings.latest->topology;
  bool changed = false;
  for (fabric::NodeId node = 0; node < topology.nodes.size(); ++node) {
    const auto version = topology.nodes[node].is_switch()
                             ? readings.physical->firmware.find(topology.nodes[node].guid)
                             : readings.physical->firmware.end();
    if (version == readings.physical->firmware.end() || version->second.empty()) {
      continue;
    }
    const std::string was = std::exchange(facts.firmware[version->first], version->second);
    changed = changed || was != version->second;
    if (!was.empty() && was != version->second) {
      note_version("firmware_changed",
                   fmt::format("The switch firmware went from {} to {}", was, version->second),
                   fabric::switch_subject(topology, node), now);
    }
  }
  return changed;
}

void ChangeLog::follow(const FabricView* before, const FabricView& view, UnixTime now,
                       StateFile::Changes& changes) {
  const bool is_new = before == nullptr || before->generation != view.generation;
  for (const FabricView::Readings& readings : view.readings) {
    const FabricView::Readings* old = before == nullptr ? nullptr : before->find(readings.fabric);
    if (!readings.latest || (old != nullptr && old->latest == readings.latest)) {
      continue;
    }
    if (const auto [entries, switches] = is_new && old != nullptr && old->latest
                                             ? count_rerouted(*old->latest, *readings.latest)
                                             : std::pair<std::size_t, std::size_t>();
        entries > 0) {
      open("routes " + readings.fabric, {.code = "routes_changed", .fabric = readings.fabric}, now)
          .finding.summary = fmt::format("{} on {} changed.", count_of(entries, "route"),
                                         count_of(switches, "switch", "switches"));
    }
    FabricFacts& facts = fabrics_[readings.fabric];
    bool changed = follow_manager(readings, facts, now);
    changed = (is_new && follow_links(readings, facts, now)) || changed;
    if (follow_firmware(readings, facts, now) || changed) {
      std::string rates;
      for (const auto& [port, rate] : facts.rates) {
        rates += fmt::format(R"({}[{},{},"{}"])", rates.empty() ? "" : ",", port.guid, port.port,
                             to_string(rate));
      }
      changes[std::string(kKey) + readings.fabric] =
          fmt::format(R"({{"manager":{},"manager_name":{},"firmware":{},"rates":[{}]}})",
                      facts.manager, json_text(nlohmann::json(facts.manager_name)),
                      json_text(nlohmann::json(facts.firmware)), rates);
    }
  }
}

void ChangeLog::follow(const HostStatus& host, bool swept, UnixTime now) {
  static const std::array<std::pair<const char*, const char*>, 4> kVersions = {
      {{trait::kFirmware, "adapter firmware"},
       {trait::kDriver, "driver"},
       {trait::kKernel, "kernel"},
       {trait::kLibrary, "verbs library"}}};
  for (const PortStatus& port : host.ports) {
    const PortInfo& info = port.info;
    PortFacts& facts = hosts_[host.name][info.key()];
    Traits versions = facts.traits;
    for (const auto& [key, name] : kVersions) {
      const std::string is = trait::of(info, key);
      if (const std::string was = is.empty() ? "" : std::exchange(versions[key], is);
          !was.empty() && was != is) {
        const char* code = key == kVersions[0].first ? "firmware_changed" : "driver_changed";
        note_version(code, fmt::format("The {} went from {} to {}", name, was, is),
                     {.kind = Subject::Kind::kHost, .host = host.name}, now);
      }
    }
    facts.traits = std::move(versions);
    if (const double was =
            info.active() && info.gbps > 0 ? std::exchange(facts.gbps, info.gbps) : 0;
        was > 0 && was != info.gbps && !(swept && info.infiniband)) {
      const LinkEnd end = end_of(host.name, info);
      note({.code = "rate_changed",
            .subject = host_subject(end),
            .summary = fmt::format("{} came back at {:g} Gb/s; it ran at {:g}.", describe(end),
                                   info.gbps, was)},
           now);
    }
  }
}

std::vector<Finding> ChangeLog::take_news(UnixTime now) {
  std::vector<Finding> news;
  for (auto& [key, entry] : open_) {
    if (!std::exchange(entry.is_news, false)) {
      continue;
    }
    Finding& finding = news.emplace_back(entry.finding);
    const std::vector<std::string> places(entry.places.begin(), entry.places.end());
    if (!places.empty()) {
      finding.summary = fmt::format("{} on {}.", entry.what, name_hosts(places));
    }
    if (places.size() > 1) {
      finding.subject = {.hosts =
                             finding.subject.host.empty() ? std::vector<std::string>() : places};
    }
  }
  std::erase_if(open_, [&](const auto& entry) { return now - entry.second.last > kOneEntry; });
  return news;
}

}  // namespace ibmedic::collector
