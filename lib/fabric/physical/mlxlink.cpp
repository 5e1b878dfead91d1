#include "lib/fabric/physical/mlxlink.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "lib/base/json_input.hpp"
#include "lib/base/text.hpp"
#include "lib/fabric/csv.hpp"
#include "lib/fabric/physical/spellings.hpp"
#include "lib/fabric/size_limit.hpp"

namespace ibmedic::fabric {
namespace {

using Fields = std::map<std::string, std::string>;  // by plain name
using Labelled = std::vector<std::pair<std::string, Fields>>;

constexpr std::size_t kMostPorts = 100'000;
constexpr std::size_t kMostBins = 32;

constexpr std::array<std::string_view, 6> kMarks{"Physical state",         "Vendor Serial Number",
                                                 "Rx Power Current",       "Raw Physical BER",
                                                 "Effective Physical BER", "Tx Power Current"};

// Those before the first that is none, as in "1.8,2.0 [-10..6]".
std::vector<double> numbers_in(std::string_view text) {
  std::vector<double> numbers;
  for (const std::string_view part : split(text.substr(0, text.find('[')), ',')) {
    const std::string_view word = trim(part);
    double value = 0;
    if (std::from_chars(word.data(), word.data() + word.size(), value).ec != std::errc() ||
        !(std::abs(value) < 1e30) || numbers.size() == kMostBins) {
      break;
    }
    numbers.push_back(value);
  }
  return numbers;
}

std::optional<double> number_in(std::string_view text) {
  const std::vector<double> numbers = numbers_in(text);
  return numbers.empty() ? std::nullopt : std::optional(numbers[0]);
}

Monitor monitor_in(std::string_view text) {
  const std::vector<double> values = numbers_in(text);
  Monitor monitor{{values.begin(), values.end()}};
  const std::size_t open = text.find('[');
  if (const std::size_t dots = text.find("..", open); dots != std::string_view::npos) {
    monitor.low_alarm =
        static_cast<float>(number_in(text.substr(open + 1, dots - open - 1)).value_or(0));
    monitor.high_alarm = static_cast<float>(number_in(text.substr(dots + 2)).value_or(0));
  }
  return monitor;
}

std::string name_in(const std::string& text) {
  return text == "N/A" ? "" : printable(text.substr(0, kLongestName));
}

std::shared_ptr<const Module> module_in(Fields& fields) {
  Module module{.medium = parse_medium(fields["cabletype"]),
                .vendor = name_in(fields["vendorname"]),
                .part = name_in(fields["vendorpartnumber"]),
                .serial = name_in(fields["vendorserialnumber"]),
                .temperature = monitor_in(fields["temperaturec"]),
                .voltage = monitor_in(fields["voltagemv"]),
                .receive = monitor_in(fields["rxpowercurrentdbm"]),
                .transmit = monitor_in(fields["txpowercurrentdbm"]),
                .bias = monitor_in(fields["biascurrentma"])};
  if (const std::string technology = plain_name(fields["cabletechnology"]);
      module.medium == Medium::kUnknown && plain_name(fields["cabletype"]).starts_with("active")) {
    module.medium = technology.find("copper") != std::string::npos ? Medium::kCopper
                    : technology.find("nm") != std::string::npos   ? Medium::kOpticalCable
                                                                   : Medium::kUnknown;
  }
  return module == Module() ? nullptr : std::make_shared<const Module>(std::move(module));
}

// A bin is "[LOW:HIGH] COUNT" or "[NUMBER] COUNT".
std::vector<double> histogram_in(Fields& fields) {
  std::vector<double> histogram;
  for (std::size_t bin = 0; bin < kMostBins; ++bin) {
    const std::string_view text = fields[fmt::format("bin{}", bin)];
    const std::size_t close = text.find(']');
    const auto low = text.starts_with('[') ? number_in(text.substr(1)) : std::nullopt;
    if (low && *low >= 0 && *low < kMostBins && close != std::string_view::npos) {
      const auto place = static_cast<std::size_t>(*low);
      histogram.resize(std::max(histogram.size(), place + 1));
      const std::string_view count = text.substr(close + 1);
      histogram[place] += number_in(count.substr(count.starts_with(',') ? 1 : 0)).value_or(0);
    }
  }
  return histogram;
}

std::shared_ptr<const BitErrorTotals> totals_in(Fields& fields) {
  const auto rate_in = [&](const char* name) {
    const auto rate = number_in(fields[name]);
    return rate && *rate >= 0 && *rate < 1 ? std::optional(measured_rate(*rate)) : std::nullopt;
  };
  BitErrorTotals totals{
      .seconds = 60 * number_in(fields["timesincelastclearmin"]).value_or(0),
      .downs = number_in(fields["linkdowncounter"]).value_or(0),
      .counts = {{std::nullopt, number_in(fields["effectivephysicalerrors"]),
                  number_in(fields["symbolerrors"])}},
      .rates = {{rate_in("rawphysicalber"), rate_in("effectivephysicalber"), rate_in("symbolber")}},
      .raw_by_lane = numbers_in(fields["rawphysicalerrorsperlane"]),
      .histogram = histogram_in(fields)};
  return complete_totals(std::move(totals));
}

MlxlinkPort port_in(const std::string& host, Fields fields) {
  const LinkSpeed speed = parse_speed(fields["speed"], fields["width"]);
  return {.host = name_in(host),
          .rate = speed.rate,
          .reading = {.totals = totals_in(fields),
                      .module = module_in(fields),
                      .fec = parse_fec(fields["fec"]),
                      .ethernet = speed.ethernet},
          .state = name_in(fields["state"]),
          .advice = number_in(fields["statusopcode"]).value_or(0) == 0
                        ? ""
                        : name_in(fields["recommendation"])};
}

Fields fields_in_json(const nlohmann::json& json) {
  if (const auto status = json.find("status"); status != json.end() && status->at("code") != 0) {
    throw Error("mlxlink has failed: " + name_in(status->value("message", "")));
  }
  Fields fields;
  for (const auto& section : json.at("result").at("output")) {
    for (const auto& [name, value] : section.items()) {
      const auto& plain =
          value.is_object() && value.contains("values") ? value.at("values") : value;
      std::string& text = fields[plain_name(name)];
      for (const auto& part : plain.is_object() ? nlohmann::json::array() : plain) {
        text +=
            (text.empty() ? "" : ",") + (part.is_string() ? part.get<std::string>() : part.dump());
      }
    }
  }
  return fields;
}

// Each document has its outer braces alone at the start of a line, or is one line.
Labelled read_json(std::string_view text) {
  constexpr std::size_t kMostValues = 100'000;
  Labelled ports;
  for (std::size_t start = text.find('{');
       start != std::string_view::npos && ports.size() <= kMostPorts;) {
    const std::size_t next = text.find("\n{", start);
    std::string_view document = text.substr(start, next - start);
    document = document.substr(0, document.rfind('}') + 1);
    try {
      require_modest_json(document, kMostValues);
      ports.emplace_back("", fields_in_json(nlohmann::json::parse(document)));
    } catch (const nlohmann::json::exception&) {
      throw Error("mlxlink's JSON is damaged or truncated");
    }
    start = next == std::string_view::npos ? next : next + 1;
  }
  return ports;
}

// "[HOST: ]NAME : VALUE", or a bin with no colon.
Labelled read_text(std::string_view text) {
  Labelled ports;
  std::map<std::string, std::size_t, std::less<>> latest;  // by host
  for (std::string_view line : split(text, '\n')) {
    std::string_view host;
    if (const std::size_t colon = line.find(": ");
        colon != std::string_view::npos && colon < line.find(' ') &&
        (line.find(':', colon + 1) != std::string_view::npos ||
         line.find("Bin ") != std::string_view::npos)) {
      host = line.substr(0, colon);
      line.remove_prefix(colon + 1);
    }
    line = trim(line);
    const std::size_t end = line.find(line.starts_with("Bin ") ? '[' : ':');
    if (end == std::string_view::npos || ports.size() > kMostPorts) {
      continue;
    }
    const std::string name = plain_name(line.substr(0, end));
    const auto known = latest.find(host);
    const bool starts_anew = name == "state" || name == "vendorserialnumber" ||
                             name == "temperaturec" || name == "timesincelastclearmin";
    if (known == latest.end() || (starts_anew && ports[known->second].second.contains(name))) {
      latest[std::string(host)] = ports.size();
      ports.emplace_back(host, Fields());
    }
    ports[latest.find(host)->second].second.emplace(
        name, trim(line.substr(end + (line[end] == ':' ? 1 : 0))));
  }
  return ports;
}

}  // namespace

bool is_mlxlink(std::string_view start) {
  // ibstat has a physical state too, and mlxcables a serial.
  const auto has = [&](std::string_view mark) {
    return start.find(mark) != std::string_view::npos;
  };
  return has("Operational Info") || has("Module Info") || has("Physical Counters and BER Info") ||
         std::ranges::count_if(kMarks, has) >= 2;
}

std::vector<MlxlinkPort> parse_mlxlink(std::string_view text) {
  const bool is_json = text.find("\"output\"") != std::string_view::npos;
  Labelled labelled = is_json ? read_json(text) : read_text(text);
  if (labelled.size() > kMostPorts) {
    throw Error(fmt::format("has the output of mlxlink for more than {} ports", kMostPorts));
  }
  std::vector<MlxlinkPort> ports;
  for (auto& [host, fields] : labelled) {
    if (MlxlinkPort port = port_in(host, std::move(fields));
        port.reading.totals || port.reading.module || !port.state.empty()) {
      ports.push_back(std::move(port));
    }
  }
  return ports;
}

}  // namespace ibmedic::fabric
