#include "daemon/query/figures.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "daemon/query/resolve.hpp"
#include "lib/base/json_output.hpp"
#include "lib/fabric/physical/json.hpp"
#include "lib/fabric/physical/limits.hpp"
#include "lib/fabric/subjects.hpp"
#include "lib/host/interfaces.hpp"
#include "lib/host/traits.hpp"
#include "lib/report/json.hpp"

namespace ibmedic::query {
namespace {

using Json = nlohmann::ordered_json;

double rounded(double value) { return std::round(value * 1000) / 1000; }

void put_speed(PortSpeeds::Speed speed, const std::string& prefix, Json& json) {
  put_known(json, (prefix + "gbps").c_str(), rounded(speed.gbps));
  put_known(json, (prefix + "rtt_us").c_str(), rounded(speed.rtt_us));
}

void add_counters(const FabricView& view, fabric::PortRef place, Json& json) {
  const fabric::Topology& topology = *view.topology;
  const fabric::LinkId link = topology.port(place).link;
  const FabricView::Readings& readings = view.readings_of(link);
  if (const auto read = readings.counters->find(key_of(topology, place));
      read != readings.counters->end()) {
    Json& totals = json["counters"] = Json::object();
    for (const fabric::Counter counter : fabric::kAllCounters) {
      put_known(totals, std::string(counter_name(counter)).c_str(), read->second[counter]);
    }
  }
  if (link >= view.errors.links.size()) {
    return;
  }
  const std::size_t side = topology.links[link].ends[0] == place ? 0 : 1;
  const fabric::DirectionErrors& out = view.errors.links[link].at(side);
  const fabric::DirectionErrors& in = view.errors.links[link].at(1 - side);
  if (in.known) {
    Json& recent = json["recent"] = {{"seconds", rounded(readings.growth_seconds)},
                                     {"damaged", in.damaged},
                                     {"retrained", in.retrained},
                                     {"discarded", out.discarded}};
    for (const auto& [key, share] : {std::pair("sending", out.sending), {"waiting", out.waiting}}) {
      if (share >= 0) {
        recent[key] = rounded(share);
      }
    }
  }
}

Json describe_end(const Directory& directory, const Port& port, bool in_full) {
  const FabricView& view = *directory.result().fabric;
  Json json = port.end;
  put_known(json, "lid", port.lid);
  if (port.status != nullptr) {
    const PortInfo& info = port.status->info;
    put_known(json, "gid", info.address.gid == Gid{} ? "" : host::format_ip(info.address.gid));
    put_known(json, "ip", info.ip);
    put_known(json, "firmware", trait::of(info, trait::kFirmware));
    put_known(json, "driver", trait::of(info, trait::kDriver));
    if (const auto host = directory.result().hosts.find(port.end.host);
        host != directory.result().hosts.end()) {
      add_speed(host->second, *port.status, json);
    }
  }
  if (port.place && view.topology->cabled) {
    add_counters(view, *port.place, json);
  }
  if (in_full && port.state != Port::State::kRemoved) {
    for (const FabricView::Readings& readings : view.readings) {
      add_signal(readings, port.end, json);
    }
  }
  return json;
}

}  // namespace

std::vector<CableRates> find_cable_rates(const FabricView& view) {
  std::vector<CableRates> cables;
  const auto add = [&](const FabricView::Readings& readings, std::array<fabric::PortKey, 2> ends,
                       std::function<Subject()> subject) {
    const fabric::Signal* worse = nullptr;
    for (const fabric::PortKey end : ends) {
      const auto found = readings.signals->find(end);
      if (found != readings.signals->end() && found->second.rates != fabric::ByBitError() &&
          (worse == nullptr || found->second.times_limit > worse->times_limit)) {
        worse = &found->second;
      }
    }
    if (worse != nullptr) {
      cables.push_back({worse, &readings.fabric, std::move(subject)});
    }
  };
  const fabric::Topology& topology = *view.topology;
  for (fabric::LinkId id = 0; id < topology.links.size(); ++id) {
    const auto [one, other] = topology.links[id].ends;
    add(view.readings_of(id), {key_of(topology, one), key_of(topology, other)},
        [&topology, id] { return fabric::link_subject(topology, id); });
  }
  for (const FabricView::Readings& readings : view.readings) {
    for (const fabric::ListedCable& cable : readings.physical->listed) {
      add(readings, {fabric::key_of(cable.ends[0]), fabric::key_of(cable.ends[1])},
          [&cable] { return fabric::subject_of(cable.ends); });
    }
  }
  std::ranges::sort(cables, std::greater(),
                    [](const CableRates& one) { return one.worse->times_limit; });
  return cables;
}

void add_signal(const FabricView::Readings& readings, const LinkEnd& end, Json& json) {
  if (const auto firmware = readings.physical->firmware.find(end.guid);
      firmware != readings.physical->firmware.end()) {
    json["firmware"] = firmware->second;
  }
  const auto found = readings.signals->find(fabric::key_of(end));
  if (found == readings.signals->end()) {
    return;
  }
  const fabric::Signal& signal = found->second;
  if (const auto& module = signal.reading->module) {
    put_known(json, "serial", module->serial);
    json["module"] = to_json(*module);
  }
  if (const auto fec = signal.reading->fec) {
    json["fec"] = fabric::fec_name(*fec);
  }
  if (signal.rates != fabric::ByBitError()) {
    json["bit_error_rates"] = to_json(signal.rates);
    json["times_limit"] = signal.times_limit;
    put_known(json, "seconds", signal.seconds);
  }
}

void add_speed(const HostView& host, const PortStatus& port, Json& json) {
  if (const PortSpeeds* speeds = host.speeds_of(port)) {
    Json& speed = json["speed"] = Json::object();
    put_speed(speeds->latest(), "", speed);
    put_speed(speeds->usual(), "usual_", speed);
    Json& days = speed["days"] = Json::array();
    for (const PortSpeeds::Day& day : speeds->days()) {
      put_speed(day.mean, "", days.emplace_back(Json{{"time", day.start}}));
    }
  }
  const auto own = std::ranges::find(host.congestion, port.epoch, &PortCongestion::port);
  if (own != host.congestion.end()) {
    json["congestion"] = {{"ecn_marks", rounded(own->marks)},
                          {"cnps_sent", rounded(own->cnps_sent)},
                          {"cnps_received", rounded(own->cnps_received)},
                          {"pausing", rounded(own->pausing)},
                          {"paused", rounded(own->paused)}};
  }
}

Json describe_cable(const Directory& directory, const Port& port, bool in_full) {
  constexpr std::array kStates = {"unknown",  "listed", "traced", "up",
                                  "inactive", "down",   "unused", "removed"};
  const fabric::Topology& topology = directory.topology();
  Json json = {{"ends", Json::array({describe_end(directory, port, in_full)})},
               {"state", kStates.at(static_cast<std::size_t>(port.state))}};
  if (port.far) {
    Port far{.end = *port.far, .state = port.state};
    if (in_full && port.state != Port::State::kRemoved && topology.cabled &&
        port.far->address.empty()) {
      far = directory.find_port(*port.far).value_or(far);
    } else if (port.place) {
      far.place = topology.peer(*port.place);
      far.lid = topology.lid_of(*far.place);
    }
    json["ends"].push_back(describe_end(directory, far, in_full));
  }
  put_known(json, "since", port.since);
  if (port.place) {
    put_known(json, "fabric", topology.fabric_of(port.place->node));
    if (const fabric::Rate rate = topology.links[topology.port(*port.place).link].active;
        rate.known()) {
      json["rate"] = fabric::to_string(rate);
      json["gbps"] = fabric::gigabits(rate);
    }
  }
  if (port.status != nullptr && port.state == Port::State::kUp && !json.contains("gbps")) {
    put_known(json, "gbps", port.status->info.gbps);
  }
  Json& codes = json["findings"] = Json::array();
  const Part part{nullptr, port};
  for (const Finding& finding : directory.result().report.findings) {
    const bool is_of_host =
        finding.subject.kind == Subject::Kind::kHost && finding.subject.device.empty();
    if (!is_of_host && port.state != Port::State::kRemoved && concerns(finding, part)) {
      codes.push_back(finding.code);
    }
  }
  return json;
}

}  // namespace ibmedic::query
