#include "lib/diagnosis/evidence/results_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <unordered_map>

#include "lib/base/text.hpp"
#include "lib/fabric/line_reader.hpp"
#include "lib/fabric/size_limit.hpp"

namespace ibmedic::localise {
namespace {

using nlohmann::json;
using paths::EndpointId;

constexpr EndpointId kSeveral = std::numeric_limits<EndpointId>::max();
constexpr EndpointId kSwitch = kSeveral - 1;
constexpr fabric::FileLimits kFileLimits{.bytes = 1 << 30, .lines = 2 * kMaxTallies};
constexpr double kMostProbes = 1e12;
constexpr const char* kExample = R"({"src": GUID, "dst": GUID, "sent": 40, "lost": 3})";

// Takes "0x2c90300001234", sixteen bare digits, and sysfs's "0002:c903:0000:1234".
std::optional<fabric::Guid> parse_guid(std::string_view text) {
  const bool prefixed = text.starts_with("0x") || text.starts_with("0X");
  std::string digits(text.substr(prefixed ? 2 : 0));
  std::erase(digits, ':');
  fabric::Guid guid = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, guid, 16);
  if (error != std::errc() || stop != end || (!prefixed && digits.size() != 16)) {
    return std::nullopt;
  }
  return guid;
}

std::string quote(const json& value) {
  // Printing a deeply nested value would exhaust the stack.
  return value.is_structured() ? fmt::format("an {}", value.type_name())
                               : fmt::format("{:.60}", value.dump());
}

class Reader {
 public:
  Reader(const std::filesystem::path& path, const fabric::Topology& topology)
      : lines_(path, kFileLimits), cabled_(topology.cabled) {
    results_.endpoints = paths::endpoints_of(topology);
    placed_ = results_.endpoints.size();
    used_.resize(placed_);
    const auto claim = [](auto& index, const auto& key, EndpointId id) {
      if (const auto [entry, is_new] = index.try_emplace(key, id); !is_new) {
        entry->second = kSeveral;
      }
    };
    for (EndpointId id = 0; id < placed_; ++id) {
      claim(by_guid_, results_.endpoints[id].end.guid, id);
      claim(by_host_, results_.endpoints[id].end.host, id);
    }
    // Tools print an adapter's node GUID beside its port's, and one is easily taken for the other.
    std::unordered_map<fabric::Guid, EndpointId> by_node;
    for (EndpointId id = 0; id < placed_; ++id) {
      claim(by_node, topology.nodes[results_.endpoints[id].place->node].guid, id);
    }
    by_guid_.merge(by_node);
    for (const fabric::Node& node : topology.nodes) {
      if (node.is_switch()) {
        by_guid_.try_emplace(node.guid, kSwitch);
      }
    }
  }

  Results read() {
    while (lines_.next()) {
      if (lines_.line().empty() || lines_.line().starts_with('#')) {
        continue;
      }
      if (results_.tallies.size() == kMaxTallies) {
        lines_.fail(fmt::format("more than {} tallies; {}", kMaxTallies,
                                results_.times.empty()
                                    ? "add up those of each pair"
                                    : "use longer intervals, or split the file"));
      }
      results_.tallies.push_back(read_tally());
    }
    const std::size_t strangers = results_.endpoints.size() - placed_;
    if (strangers > static_cast<std::size_t>(std::ranges::count(used_, true))) {
      lines_.fail_at(first_stranger_line_,
                     fmt::format("{} is not in the topology, nor are most ports of this file; are "
                                 "both files of one fabric?",
                                 port_label(results_.endpoints[placed_])));
    }
    return std::move(results_);
  }

 private:
  [[nodiscard]] json parse_line() const {
    const std::string_view line = lines_.line();
    json object = json::parse(line, nullptr, false);
    if (object.is_object()) {
      return object;
    }
    if (line.starts_with('[') || line == "{") {
      lines_.fail(
          "expected one whole object on each line; convert with `jq -c '.[]'` or `jq -c .`");
    }
    if (line.starts_with('{')) {
      lines_.fail(lines_.terminated() || line.ends_with('}')
                      ? fmt::format("not valid JSON; expected {}", kExample)
                      : "the file is cut short in the middle of this line");
    }
    lines_.fail(fmt::format("expected {}, not \"{:.30}\"", kExample, line));
  }

  PairCount read_tally() {
    const json object = parse_line();
    PairCount tally{.src = read_port(object, "src"),
                    .dst = read_port(object, "dst"),
                    .sent = read_count(object, "sent"),
                    .lost = read_count(object, "lost")};
    if (tally.src == tally.dst) {
      lines_.fail(R"("src" and "dst" are the same port)");
    }
    if (tally.lost > tally.sent) {
      lines_.fail(fmt::format(R"("lost" is {}, more than the {} sent)", tally.lost, tally.sent));
    }
    if (const auto time = object.find("min_rtt_us"); time != object.end() && !time->is_null()) {
      if (!time->is_number() || time->get<double>() < 0) {
        lines_.fail(fmt::format(R"("min_rtt_us" is {}; expected microseconds)", quote(*time)));
      }
      tally.min_rtt_us = time->get<double>();
    }
    read_time(object);
    return tally;
  }

  void read_time(const json& object) {
    constexpr double kYear2200 = 7.258e9;
    constexpr double kLongest = 31 * 24 * 3600;
    const auto value = object.find("time");
    const bool timed = value != object.end() && !value->is_null();
    std::vector<double>& times = results_.times;
    if (!results_.tallies.empty() && timed == times.empty()) {
      lines_.fail(R"(some lines have a "time" and some have none; give all of them one, or none)");
    }
    if (!timed) {
      return;
    }
    const double time = value->is_number() ? value->get<double>() : -1;
    if (time < 0 || time > kYear2200) {
      lines_.fail(fmt::format(R"("time" is {}; expected seconds since 1970, {})", quote(*value),
                              time > 0 ? "not milliseconds" : "with no quotes"));
    }
    if (!times.empty() && time < times.back()) {
      lines_.fail(
          R"("time" is earlier than on the line before; sort with `jq -sc 'sort_by(.time)[]'`)");
    }
    if (!times.empty() && time > times.front() + kLongest) {
      lines_.fail("the times span more than 31 days; split the file");
    }
    times.push_back(time);
  }

  [[nodiscard]] const json& field(const json& object, const char* key) const {
    const auto value = object.find(key);
    if (value == object.end()) {
      lines_.fail(fmt::format("\"{}\" is missing; expected {}", key, kExample));
    }
    return *value;
  }

  [[nodiscard]] std::uint64_t read_count(const json& object, const char* key) const {
    const json& value = field(object, key);
    const double count = value.is_number() ? value.get<double>() : -1;
    if (count < 0 || count > kMostProbes || count != std::floor(count)) {
      lines_.fail(
          fmt::format("\"{}\" is {}; expected a whole number from 0 to {:g}, with no quotes", key,
                      quote(value), kMostProbes));
    }
    return static_cast<std::uint64_t>(count);
  }

  EndpointId read_port(const json& object, const char* key) {
    const json& value = field(object, key);
    const std::string name(value.is_string() ? trim(value.get_ref<const std::string&>()) : "");
    const std::optional<fabric::Guid> guid =
        value.is_number_unsigned() ? value.get<fabric::Guid>() : parse_guid(name);
    const auto refuse = [&](std::string_view cause) {
      lines_.fail(fmt::format("\"{}\" is {}, {}", key, quote(value), cause));
    };
    EndpointId id = 0;
    if (!name.empty() && by_host_.contains(name)) {
      id = by_host_.at(name);
    } else if (cabled_) {
      if (guid.value_or(0) == 0) {
        refuse("which is neither a port GUID (0x and 16 hex digits) nor a host of the topology");
      }
      id = by_guid_.contains(*guid) ? by_guid_.at(*guid) : add_stranger({.guid = *guid});
    } else {
      if (guid || name.empty()) {
        refuse("but a topology.conf has no GUIDs; give the host's name");
      }
      id = add_stranger({.name = name, .host = name});
    }
    if (id == kSeveral || id == kSwitch) {
      refuse(id == kSwitch ? "which is a switch; give the GUID of a host's port"
                           : "which fits several ports; give a GUID that one port alone has");
    }
    if (id < placed_) {
      used_[id] = true;
    }
    return id;
  }

  EndpointId add_stranger(LinkEnd end) {
    const EndpointId id = results_.endpoints.size();
    if (end.name.size() > fabric::kLongestName) {
      lines_.fail(fmt::format("a name is longer than {} characters", fabric::kLongestName));
    }
    if (id - placed_ == fabric::kMaxNodes) {
      lines_.fail(fmt::format("more than {} ports are not in the topology", fabric::kMaxNodes));
    }
    first_stranger_line_ = id == placed_ ? lines_.number() : first_stranger_line_;
    if (cabled_) {
      end.name = ibmedic::format_guid(end.guid);
      by_guid_[end.guid] = id;
    } else {
      by_host_[end.host] = id;
    }
    results_.endpoints.push_back({.end = std::move(end)});
    return id;
  }

  fabric::LineReader lines_;
  bool cabled_;
  Results results_;
  std::size_t placed_ = 0;
  std::vector<bool> used_;
  std::size_t first_stranger_line_ = 0;
  std::unordered_map<fabric::Guid, EndpointId> by_guid_;
  std::unordered_map<std::string, EndpointId> by_host_;
};

}  // namespace

Results read_results(const std::filesystem::path& path, const fabric::Topology& topology) {
  return Reader(path, topology).read();
}

std::string port_label(const paths::Endpoint& endpoint) {
  return endpoint.end.guid != 0 ? ibmedic::format_guid(endpoint.end.guid) : endpoint.end.name;
}

}  // namespace ibmedic::localise
