#include "lib/fabric/physical/json.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "lib/base/json_input.hpp"
#include "lib/base/json_output.hpp"
#include "lib/base/text.hpp"
#include "lib/fabric/line_reader.hpp"
#include "lib/fabric/scanner.hpp"

namespace ibmedic::fabric {
namespace {

using Json = nlohmann::ordered_json;

// In the order of Medium.
constexpr std::array<std::string_view, 4> kMedia{"", "copper", "optical_cable", "optical_module"};

constexpr std::array<std::pair<const char*, Monitor Module::*>, 5> kMonitors{
    {{"temperature_c", &Module::temperature},
     {"voltage_mv", &Module::voltage},
     {"receive_dbm", &Module::receive},
     {"transmit_dbm", &Module::transmit},
     {"bias_ma", &Module::bias}}};

// A float would be written with the digits of the nearest double.
double rounded(float value) { return std::round(value * 1000.0) / 1000; }

float read_gauge(const Json& json) {
  return static_cast<float>(std::clamp(json.get<double>(), -1e6, 1e6));
}

Module read_module(const Json& json) {
  const auto* medium = std::ranges::find(kMedia, json.value("medium", ""));
  Module module{.medium = static_cast<Medium>((medium - kMedia.begin()) % kMedia.size()),
                .vendor = printable(json.value("vendor", "")),
                .part = printable(json.value("part", "")),
                .serial = printable(json.value("serial", ""))};
  for (const auto& [name, member] : kMonitors) {
    if (const auto gauge = json.find(name); gauge != json.end()) {
      Monitor& monitor = module.*member;
      std::ranges::transform(gauge->at("values"), std::back_inserter(monitor.values), read_gauge);
      monitor.low_alarm = read_gauge(gauge->value("low_alarm", Json(0)));
      monitor.high_alarm = read_gauge(gauge->value("high_alarm", Json(0)));
    }
  }
  return module;
}

Json port_json(PortKey key, const PortReading& reading) {
  Json json = {{"guid", format_guid(key.guid)}, {"port", key.port}};
  if (reading.fec) {
    json["fec"] = *reading.fec;
  }
  if (reading.down) {
    json["down"] = {{"local", reading.down->local}, {"remote", reading.down->remote}};
  }
  if (const auto& totals = reading.totals) {
    json["totals"] = {{"seconds", totals->seconds},         {"bits", totals->bits},
                      {"counts", to_json(totals->counts)},  {"rates", to_json(totals->rates)},
                      {"raw_by_lane", totals->raw_by_lane}, {"histogram", totals->histogram}};
  }
  if (reading.module) {
    json["module"] = to_json(*reading.module);
  }
  return json;
}

PortReading read_port(const Json& json) {
  PortReading reading;
  if (json.contains("fec")) {
    reading.fec = whole_number<std::uint8_t>(json.at("fec"));
  }
  if (const auto down = json.find("down"); down != json.end()) {
    reading.down = {whole_number<std::uint8_t>(*down, "local"),
                    whole_number<std::uint8_t>(*down, "remote")};
  }
  if (const auto totals = json.find("totals"); totals != json.end()) {
    reading.totals = std::make_shared<const BitErrorTotals>(
        BitErrorTotals{.seconds = totals->at("seconds"),
                       .bits = totals->at("bits"),
                       .counts = read_by_bit_error(totals->at("counts")),
                       .rates = read_by_bit_error(totals->at("rates")),
                       .raw_by_lane = totals->at("raw_by_lane"),
                       .histogram = totals->at("histogram")});
  }
  if (json.contains("module")) {
    reading.module = std::make_shared<const Module>(read_module(json.at("module")));
  }
  return reading;
}

}  // namespace

Json to_json(const ByBitError& figures) {
  Json json = Json::object();
  for (const BitError kind : kAllBitErrors) {
    if (const std::optional<double> figure = figures[kind]) {
      json[name_of(kind)] = *figure;
    }
  }
  return json;
}

ByBitError read_by_bit_error(const Json& json) {
  ByBitError figures;
  for (const BitError kind : kAllBitErrors) {
    if (const auto figure = json.find(name_of(kind)); figure != json.end()) {
      figures[kind] = figure->get<double>();
    }
  }
  return figures;
}

Json to_json(const Module& module) {
  Json json = Json::object();
  put_known(json, "medium", kMedia.at(static_cast<std::size_t>(module.medium)));
  put_known(json, "vendor", module.vendor);
  put_known(json, "part", module.part);
  put_known(json, "serial", module.serial);
  for (const auto& [name, member] : kMonitors) {
    const Monitor& monitor = module.*member;
    for (const float value : monitor.values) {
      json[name]["values"].push_back(rounded(value));
    }
    if (!monitor.values.empty() && monitor.has_alarms()) {
      json[name]["low_alarm"] = rounded(monitor.low_alarm);
      json[name]["high_alarm"] = rounded(monitor.high_alarm);
    }
  }
  return json;
}

void write_physical_layer(std::ostream& out, const PhysicalLayer& layer) {
  for (const auto& [guid, version] : layer.firmware) {
    out << json_text(Json{{"guid", format_guid(guid)}, {"firmware", version}}) << '\n';
  }
  for (const auto& [key, reading] : layer.ports) {
    out << json_text(port_json(key, *reading)) << '\n';
  }
}

PhysicalLayer read_physical_layer(const std::filesystem::path& path) {
  constexpr std::size_t kMostValues = 1000;
  LineReader lines(path, {.bytes = 1 << 30});
  PhysicalLayer layer;
  while (lines.next()) {
    try {
      if (lines.line().empty()) {
        continue;
      }
      require_modest_json(lines.line(), kMostValues);
      const Json json = Json::parse(lines.line());
      const Guid guid = Scanner(json.at("guid").get_ref<const std::string&>()).hex().value_or(0);
      if (json.contains("firmware")) {
        layer.firmware[guid] = printable(json.at("firmware").get<std::string>());
      } else {
        layer.ports[{guid, whole_number<PortNumber>(json.at("port"))}] =
            std::make_shared<const PortReading>(read_port(json));
      }
    } catch (const std::exception&) {
      lines.fail("is damaged, or the file is truncated");
    }
  }
  return layer;
}

}  // namespace ibmedic::fabric
