#include "lib/fabric/physical/table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.hpp"
#include "lib/fabric/cable_claims.hpp"
#include "lib/fabric/ibdiagnet.hpp"
#include "lib/fabric/physical/spellings.hpp"

namespace ibmedic::fabric {
namespace {

constexpr int kMostLanes = 8;
constexpr std::size_t kMostRows = 2'000'000;

}  // namespace

PortColumns::PortColumns(const CsvReader& table)
    : table_(table),
      guid_(table.column({"nodeguid", "guid", "portguid"})),
      name_(table.column(
          {"nodename", "nodedesc", "nodedescription", "devicedescription", "name", "node"})),
      port_(table.column({"portnumber", "portnum", "port", "portno"})),
      peer_guid_(table.column({"linkpartnernodeguid", "peerguid", "remoteguid"})),
      peer_name_(table.column({"attachedto", "linkpartnerdescription", "peername", "peer"})),
      peer_port_(table.column({"linkpartnerportnum", "peerport", "remoteport"})),
      time_(table.column({"timestamp"})),
      speed_(table.column({"linkspeedactive", "speed", "speedgbs"})),
      width_(table.column({"linkwidthactive", "width"})),
      fec_(table.column({"activefec", "fecmode", "fecmodeactive", "fec"})),
      minutes_(table.column({"timesincelastclearmin", "timesincelastclear"})),
      bits_(table.column({"phyreceivedbits"})),
      downs_(table.column({"linkdown", "linkdownevents", "linkdownedcounter"})),
      rates_{table.column({"rawber", "totalrawber", "rawphysicalber", "prefecber"}),
             table.column({"effectiveber", "effber", "effectivephysicalber", "postfecber"}),
             table.column({"symbolber"})},
      counts_{table.column({"rawerrors"}),
              table.column({"effectiveerrors", "effectiveerr", "phyeffectiveerrors"}),
              table.column({"symbolerrors", "symbolerr", "physymbolerrors"})},
      medium_(table.column({"cabletype", "typedesc", "mediatype", "medium"})),
      vendor_(table.column({"vendor", "cablevendor", "vendorname"})),
      part_(table.column({"pn", "cablepn", "vendorpartnumber", "partnumber"})),
      serial_(table.column({"sn", "cablesn", "vendorserialnumber", "serialnumber", "serial"})),
      temperature_{
          {table.column({"moduletemperature", "temperature", "temperaturec", "cabletemperature"})},
          table.column({"temperaturelowth", "alarmtemperaturelowthresh"}),
          table.column({"temperaturehighth", "alarmtemperaturehighthresh"})},
      voltage_{{table.column({"modulevoltage"})},
               table.column({"voltagelowth"}),
               table.column({"voltagehighth"})},
      receive_(find_lanes("rx", "power")),
      transmit_(find_lanes("tx", "power")),
      bias_(find_lanes("tx", "bias")) {
  for (int lane = 0; lane < kMostLanes; ++lane) {
    const std::string name = fmt::format("rawerrorslane{}", lane);
    raw_by_lane_.push_back(table.column({name, "phy" + name}));
  }
}

PortColumns::Gauge PortColumns::find_lanes(const std::string& way, const std::string& what) const {
  Gauge gauge{.low = table_.column({way + what + "lowth"}),
              .high = table_.column({way + what + "highth"})};
  for (int lane = 0; lane < kMostLanes; ++lane) {
    gauge.values.push_back(table_.column(
        {fmt::format("{}{}lane{}", way, what, lane), fmt::format("{}{}{}", way, lane + 1, what)}));
  }
  return gauge;
}

std::vector<std::string> PortColumns::lacking() const {
  std::vector<std::string> lacking;
  if (!guid_ && !name_) {
    lacking.emplace_back("NodeGUID (or Node Name)");
  }
  if (!port_) {
    lacking.emplace_back("PortNumber");
  }
  if (!rates_[0] && !rates_[1] && !rates_[2] && !counts_[1] && !counts_[2] && !serial_ &&
      !receive_.values[0]) {
    lacking.emplace_back("Raw BER (or Effective BER, Symbol BER or SN)");
  }
  return lacking;
}

Monitor PortColumns::read_gauge(const Gauge& gauge) const {
  const auto read = [&](Column column) {
    return static_cast<float>(std::clamp(table_.number(column).value_or(0), -1e6, 1e6));
  };
  Monitor monitor;
  for (const Column column : gauge.values) {
    if (table_.text(column).empty()) {
      break;
    }
    monitor.values.push_back(read(column));
  }
  if (!table_.text(gauge.high).empty()) {
    monitor.low_alarm = read(gauge.low);
    monitor.high_alarm = read(gauge.high);
  }
  if (const std::string_view high = table_.text(gauge.high);
      monitor.high_alarm > 0 && !monitor.has_alarms() && high.size() > 4 &&
      high.find_first_of(",.") == high.size() - 4) {
    table_.fail(gauge.high, "is below the low alarm; save it with no separator of thousands");
  }
  return monitor;
}

// Only its alarms tell a power's unit: in dBm the low one is negative.
Monitor PortColumns::read_power(const Gauge& gauge) const {
  constexpr float kMostMilliwatts = 50;
  Monitor power = read_gauge(gauge);
  if (!power.has_alarms() || power.low_alarm == 0) {
    return {};
  }
  if (power.low_alarm > 0) {
    const double unit = power.high_alarm < kMostMilliwatts ? 1000 : 1;
    const auto convert = [&](float& value) { value = dbm_of(value * unit); };
    std::ranges::for_each(power.values, convert);
    convert(power.low_alarm);
    convert(power.high_alarm);
  }
  return power;
}

std::optional<double> PortColumns::read_rate(Column column) const {
  const std::optional<double> rate = table_.number(column);
  if (rate && (*rate < 0 || *rate >= 1)) {
    table_.fail(column, "is no bit error rate");
  }
  return rate ? std::optional(measured_rate(*rate)) : std::nullopt;
}

std::shared_ptr<const BitErrorTotals> PortColumns::read_totals() const {
  BitErrorTotals totals{.seconds = 60 * table_.count(minutes_).value_or(0),
                        .bits = table_.count(bits_).value_or(0),
                        .downs = table_.count(downs_).value_or(0)};
  for (std::size_t kind = 0; kind < rates_.size(); ++kind) {
    totals.rates.values.at(kind) = read_rate(rates_.at(kind));
    totals.counts.values.at(kind) = table_.count(counts_.at(kind));
  }
  for (const Column column : raw_by_lane_) {
    if (const auto count = table_.count(column)) {
      totals.raw_by_lane.push_back(*count);
    }
  }
  return complete_totals(std::move(totals));
}

std::shared_ptr<const Module> PortColumns::read_module() const {
  Module module{.medium = parse_medium(table_.text(medium_)),
                .vendor = read_name(vendor_),
                .part = read_name(part_),
                .serial = read_name(serial_),
                .temperature = read_gauge(temperature_),
                .voltage = read_gauge(voltage_),
                .receive = read_power(receive_),
                .transmit = read_power(transmit_),
                .bias = read_gauge(bias_)};
  return module == Module() ? nullptr : std::make_shared<const Module>(std::move(module));
}

std::string PortColumns::read_name(Column column) const {
  if (table_.text(column).size() > kLongestName) {
    table_.fail(column, fmt::format("is longer than {} characters", kLongestName));
  }
  return printable(table_.text(column));
}

PortRow PortColumns::read() const {
  const auto port_in = [&](Column column) {
    return static_cast<PortNumber>(table_.whole(column, kMaxPortNumber));
  };
  PortRow row{.own = {table_.guid(guid_), read_name(name_), port_in(port_)},
              .peer = {table_.guid(peer_guid_), read_name(peer_name_), port_in(peer_port_)}};
  if (row.own.guid == 0 && row.own.name.empty()) {
    table_.fail(guid_ ? guid_ : name_, "is empty, so the row is of no node");
  }
  const LinkSpeed speed = parse_speed(table_.text(speed_), table_.text(width_));
  row.rate = speed.rate;
  PortReading reading{.totals = read_totals(),
                      .module = read_module(),
                      .fec = parse_fec(table_.text(fec_)),
                      .ethernet = speed.ethernet,
                      .from_file = true};
  // A date sorts as its rows do.
  const bool timed = table_.text(time_).find_first_not_of("0123456789.") == std::string::npos;
  row.time = time_ ? (timed ? table_.number(time_).value_or(0) : 0)
                   : (reading.totals ? reading.totals->seconds : 0);
  row.reading = std::make_shared<const PortReading>(std::move(reading));
  return row;
}

std::vector<PortRow> read_port_rows(const std::filesystem::path& path) {
  constexpr std::size_t kMostTitleLines = 100;
  LineReader lines(path, kTableLimits);
  CsvReader table(lines);
  bool of_ibdiagnet = false;
  const std::vector<std::string> lacking = table.find_header(
      [&] {
        of_ibdiagnet = starts_ibdiagnet(lines.line());
        return of_ibdiagnet ? std::vector<std::string>() : PortColumns(table).lacking();
      },
      kMostTitleLines);
  if (of_ibdiagnet) {
    return read_ibdiagnet(lines).rows;
  }
  if (!lacking.empty()) {
    lines.fail_at(0,
                  fmt::format("is no table of bit error rates or modules: it lacks the column{} {}",
                              lacking.size() == 1 ? "" : "s", fmt::join(lacking, " and ")));
  }
  const PortColumns columns(table);
  std::vector<PortRow> rows;
  while (table.next()) {
    if (rows.size() == kMostRows) {
      lines.fail(fmt::format("has more than {} rows", kMostRows));
    }
    if (!table.has_one_cell()) {
      rows.push_back(columns.read());
    }
  }
  std::erase_if(rows,
                [](const PortRow& row) { return !row.reading->totals && !row.reading->module; });
  if (rows.empty()) {
    lines.fail_at(0, "has no row with a bit error rate or a module");
  }
  return rows;
}

}  // namespace ibmedic::fabric
