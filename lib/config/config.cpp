#include "lib/config/config.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <toml++/toml.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <functional>
#include <limits>
#include <map>

#include "lib/base/error.hpp"
#include "lib/base/hostlist.hpp"
#include "lib/base/spelling.hpp"
#include "lib/base/text.hpp"
#include "lib/report/catalogue.hpp"

namespace ibmedic {
namespace {

using Node = toml::node;
using Setter = std::function<void(const Node&)>;

std::string text_of(const Node& node) {
  if (!node.is_string()) {
    throw Error("must be text in quotes");
  }
  return node.as_string()->get();
}

// One text stands for a list of one.
std::vector<std::string> texts_of(const Node& node) {
  if (!node.is_array()) {
    return {text_of(node)};
  }
  std::vector<std::string> texts;
  for (const Node& element : *node.as_array()) {
    texts.push_back(text_of(element));
  }
  return texts;
}

std::vector<std::string> hosts_of(const Node& node) {
  return expand_hostlist(fmt::format("{}", fmt::join(texts_of(node), ",")));
}

std::int64_t number_of(const Node& node, std::int64_t lowest, std::int64_t highest) {
  const auto* number = node.as_integer();
  if (number == nullptr || number->get() < lowest || number->get() > highest) {
    throw Error(fmt::format("must be a whole number from {} to {}", lowest, highest));
  }
  return number->get();
}

template <typename Number>
std::optional<Number> parse_number(std::string_view text, int base) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

HostPort parse_collector(std::string_view text) {
  text = trim(text);
  const auto refuse = [&] {
    return Error(fmt::format("\"{}\" is not HOST or HOST:PORT", printable(text)));
  };
  HostPort address{.host = std::string(text)};
  const std::size_t colon = text.rfind(':');
  if (colon != std::string_view::npos &&
      (text.find(':') == colon || (colon > 0 && text[colon - 1] == ']'))) {
    address.host = text.substr(0, colon);
    address.port = parse_number<std::uint16_t>(text.substr(colon + 1), 10).value_or(0);
    if (address.port == 0) {
      throw refuse();
    }
  }
  if (address.host.starts_with('[') && address.host.ends_with(']')) {
    address.host = address.host.substr(1, address.host.size() - 2);
  }
  if (address.host.empty() || address.host.find_first_of(" ,/[]") != std::string::npos) {
    throw refuse();
  }
  return address;
}

std::vector<HostPort> collectors_of(const Node& node) {
  constexpr std::size_t kMostCollectors = 16;
  std::vector<HostPort> collectors;
  std::ranges::transform(texts_of(node), std::back_inserter(collectors), parse_collector);
  if (collectors.size() > kMostCollectors) {
    throw Error(fmt::format("must name at most {} collectors", kMostCollectors));
  }
  return collectors;
}

// A few bytes in each of many blocks would else ask for gigabytes.
void set_expected_hosts(const Node& node, std::vector<Expectation>& expectations) {
  constexpr std::size_t kMostInAll = 4 * kMaxHostlist;
  expectations.back().hosts = hosts_of(node);
  std::size_t named = 0;
  for (const Expectation& expectation : expectations) {
    named += expectation.hosts.size();
  }
  if (named > kMostInAll) {
    throw Error(fmt::format("the [[expect]] blocks name more than {} hosts in all", kMostInAll));
  }
}

std::string host_name_of(const Node& node) {
  std::string name = text_of(node);
  if (name.empty() || name.size() > 255 || printable(name) != name ||
      name.find_first_of(" ,[]") != std::string::npos) {
    throw Error("must be one host's name");
  }
  return name;
}

std::string ip_address_of(const Node& node) {
  std::string text = text_of(node);
  if (in6_addr room{}; !text.empty() && inet_pton(AF_INET, text.c_str(), &room) != 1 &&
                       inet_pton(AF_INET6, text.c_str(), &room) != 1) {
    throw Error(R"(must be an IP address, as in "127.0.0.1")");
  }
  return text;
}

// "0-1,64-65", as taskset and systemd write it.
std::vector<int> cpus_of(const Node& node) {
  constexpr int kMostCpus = 8192;
  std::string text = node.is_integer() ? std::to_string(node.as_integer()->get()) : text_of(node);
  std::ranges::replace(text, ' ', ',');
  std::vector<int> cpus;
  for (const std::string_view range : split(text, ',')) {
    const std::vector<std::string_view> ends = split(range, '-');
    const int first = parse_number<int>(ends.front(), 10).value_or(kMostCpus);
    const int last = parse_number<int>(ends.back(), 10).value_or(kMostCpus);
    if (!range.empty() && (ends.size() > 2 || first > last || last >= kMostCpus ||
                           std::ssize(cpus) + last - first >= kMostCpus)) {
      throw Error(R"(must be a list of CPU numbers, as in "0-1,64-65")");
    }
    for (int cpu = first; cpu <= last && !range.empty(); ++cpu) {
      cpus.push_back(cpu);
    }
  }
  return cpus;
}

Severity severity_of(const Node& node) {
  for (const Severity severity : {Severity::kInfo, Severity::kWarning, Severity::kCritical}) {
    if (text_of(node) == to_string(severity)) {
      return severity;
    }
  }
  throw Error(R"(must be "info", "warning" or "critical")");
}

std::map<std::string, Setter> settings(Config& config, const std::filesystem::path& folder) {
  const auto path = [&folder](std::string& field) -> Setter {
    // Relative to the file, since daemons and prologs run in any folder.
    return [&field, &folder](const Node& node) {
      field = text_of(node).empty() ? "" : (folder / text_of(node)).string();
    };
  };
  const auto number = [](auto& field, std::int64_t lowest, std::int64_t highest) -> Setter {
    return
        [&field, lowest, highest](const Node& node) { field = number_of(node, lowest, highest); };
  };
  const auto flag = [](bool& field) -> Setter {
    return [&field](const Node& node) {
      if (!node.is_boolean()) {
        throw Error("must be true or false, without quotes");
      }
      field = node.as_boolean()->get();
    };
  };
  const auto duration = [](Duration& field, Duration shortest) -> Setter {
    return [&field, shortest](const Node& node) {
      if (!node.is_string()) {
        throw Error(R"(must be a duration in quotes, as in "30s" or "5m")");
      }
      field = parse_duration(text_of(node));
      if (field < shortest) {
        throw Error("must be at least " + format_duration(shortest));
      }
    };
  };
  return {
      {"collectors", [&](const Node& node) { config.collectors = collectors_of(node); }},
      {"key_file", path(config.key_file)},
      {"state_dir", path(config.state_dir)},
      {"agent.name",
       [&](const Node& node) {
         config.agent.name = host_name_of(node);
         config.agent.named = true;
       }},
      {"agent.socket", path(config.agent.socket)},
      {"agent.http_port", number(config.agent.http_port, 1, 65535)},
      {"agent.cluster_port", number(config.agent.cluster_port, 1, 65535)},
      {"agent.exclude", [&](const Node& node) { config.agent.exclude = texts_of(node); }},
      {"agent.fabric_ports", [&](const Node& node) { config.agent.fabric_ports = texts_of(node); }},
      {"agent.cpus", [&](const Node& node) { config.agent.cpus = cpus_of(node); }},
      {"probes.service_level", number(config.probes.service_level, 0, 15)},
      {"probes.traffic_class", number(config.probes.traffic_class, 0, 255)},
      {"probes.pkey", number(config.probes.pkey, 1, 0xffff)},
      {"probes.gid_index", number(config.probes.gid_index, 0, 255)},
      {"collector.hosts", [&](const Node& node) { config.collector.hosts = hosts_of(node); }},
      {"collector.topology", path(config.collector.topology)},
      {"collector.routes", path(config.collector.routes)},
      {"collector.node_name_map", path(config.collector.node_name_map)},
      {"collector.clear_after", duration(config.collector.clear_after, 0s)},
      {"collector.routed", flag(config.collector.routed)},
      {"collector.http_port", number(config.collector.http_port, 1, 65535)},
      {"collector.cluster_port", number(config.collector.cluster_port, 1, 65535)},
      {"sweep.enabled", flag(config.sweep.enabled)},
      {"sweep.device", [&](const Node& node) { config.sweep.device = text_of(node); }},
      {"sweep.port", number(config.sweep.port, 1, 254)},
      {"sweep.m_key_file", path(config.sweep.m_key_file)},
      {"sweep.counter_interval", duration(config.sweep.counter_interval, 1s)},
      {"drain.observe_only", flag(config.drain.observe_only)},
      {"drain.max_hosts", number(config.drain.max_hosts, 0, kMaxHostlist)},
      {"drain.max_percent", number(config.drain.max_percent, 0, 100)},
      {"expect.hosts", [&](const Node& node) { set_expected_hosts(node, config.expectations); }},
      {"expect.ports",
       [&](const Node& node) { config.expectations.back().ports = number_of(node, 1, 255); }},
      {"expect.gbps",
       [&](const Node& node) {
         config.expectations.back().gbps = node.value_or(0.0);
         if (const double gbps = config.expectations.back().gbps;
             !std::isfinite(gbps) || gbps <= 0) {
           throw Error("must be a number of Gb/s, without quotes");
         }
       }},
      {"http.address", [&](const Node& node) { config.http.address = ip_address_of(node); }},
      {"http.token_file", path(config.http.token_file)},
      {"http.open", flag(config.http.open)},
  };
}

class Reader {
 public:
  Reader(const std::string& file, Config& config)
      : file_(file),
        config_(config),
        folder_(std::filesystem::absolute(file).parent_path()),
        settings_(settings(config, folder_)) {}

  void read(const toml::table& table, const std::string& section) {
    for (const auto& [key, node] : table) {
      const std::string name = section + std::string(key.str());
      if (name == "expect" && node.is_array_of_tables()) {
        for (const Node& element : *node.as_array()) {
          read_section(*element.as_table(), name);
        }
        continue;
      }
      if (section.empty() && node.is_table() && is_section(name)) {
        read_section(*node.as_table(), name);
        continue;
      }
      try {
        set(section, std::string(key.str()), node);
      } catch (const Error& error) {
        throw InputError(file_, key.source().begin.line,
                         fmt::format("{}: {}", printable(name), error.what()));
      }
    }
  }

 private:
  void read_section(const toml::table& table, const std::string& name) {
    if (name == "expect") {
      config_.expectations.emplace_back();
    }
    read(table, name + ".");
  }

  bool is_section(const std::string& name) const {
    const auto next = settings_.lower_bound(name + ".");
    return name == "severity" || (next != settings_.end() && next->first.starts_with(name + "."));
  }

  void set(const std::string& section, const std::string& key, const Node& node) {
    if (section == "severity.") {
      if (find_code(key) == nullptr) {
        throw Error("no finding has this code" + did_you_mean(key, all_codes()));
      }
      config_.severity[key] = severity_of(node);
    } else if (const auto setting = settings_.find(section + key);
               setting != settings_.end() && key.find('.') == std::string::npos) {
      setting->second(node);
    } else {
      throw Error(node.is_table() ? "there is no such section" : why_unknown(key));
    }
  }

  std::string why_unknown(const std::string& key) const {
    if (settings_.contains(key)) {
      return "this setting belongs above the first [section]";
    }
    for (const auto& [name, setter] : settings_) {
      if (name.ends_with("." + key)) {
        return fmt::format("this setting belongs under [{}]", name.substr(0, name.find('.')));
      }
    }
    return "there is no such setting";
  }

  std::string file_;
  Config& config_;
  std::filesystem::path folder_;
  std::map<std::string, Setter> settings_;
};

// toml++ recurses for each dot of a key, with no limit. A key is in a heading, or before a "=".
void refuse_deep_keys(const std::string& path, std::string_view text) {
  constexpr std::ptrdiff_t kMostDots = 2000;
  std::ptrdiff_t dots = 0;
  for (const std::string_view line : split(text, '\n')) {
    const bool heading = trim(line).starts_with('[');
    dots += std::ranges::count(heading ? line : line.substr(0, line.rfind('=') + 1), '.');
  }
  if (dots > kMostDots) {
    throw InputError(path, 0, fmt::format("its keys have more than {} dots", kMostDots));
  }
}

std::string short_host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return std::string(split(name.data(), '.').front());
}

}  // namespace

Config load_config(const std::string& file) {
  Config config{.file = file};
  config.agent.name = short_host_name();
  const std::string path = file.empty() ? kDefaultConfigFile : file;
  if (path == kDefaultConfigFile && access(path.c_str(), F_OK) != 0 && errno == ENOENT) {
    return config;
  }
  const std::string text = read_small_file(path);
  refuse_deep_keys(path, text);
  try {
    Reader(path, config).read(toml::parse(text), "");
  } catch (const toml::parse_error& error) {
    throw InputError(path, error.source().begin.line, printable(error.description()));
  }
  if (config.collector.topology.empty() && !config.collector.routes.empty()) {
    throw InputError(path, 0,
                     "collector.routes needs collector.topology; a sweep reads the routes itself");
  }
  for (HostPort& collector : config.collectors) {
    collector.port = collector.port == 0 ? config.collector.cluster_port : collector.port;
  }
  return config;
}

}  // namespace ibmedic
