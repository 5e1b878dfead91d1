#include "lib/config/config.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <functional>
#include <limits>
#include <map>
#include <sstream>

#include "lib/base/error.hpp"
#include "lib/base/hostlist.hpp"
#include "lib/base/spelling.hpp"
#include "lib/base/text.hpp"
#include "lib/config/values.hpp"
#include "lib/report/catalogue.hpp"

namespace ibmedic {
namespace {

using namespace config_values;
using Setter = std::function<void(const Node&)>;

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

// Relative to the file, since daemons and prologs run in any folder.
std::string path_of(const std::string& text, const std::filesystem::path& folder) {
  return text.empty() ? "" : (folder / text).string();
}

std::vector<std::string> paths_of(const Node& node, const std::filesystem::path& folder) {
  std::vector<std::string> paths = texts_of(node);
  std::erase(paths, "");
  for (std::string& path : paths) {
    path = path_of(path, folder);
  }
  return paths;
}

std::map<std::string, Setter> settings(Config& config, const std::filesystem::path& folder) {
  const auto path = [&folder](std::string& field) -> Setter {
    return [&field, &folder](const Node& node) { field = path_of(text_of(node), folder); };
  };
  const auto fabric = [&config]() -> FabricConfig& { return config.fabrics.back(); };
  const auto fabric_path = [fabric, &folder](std::string FabricConfig::* field) -> Setter {
    return [=, &folder](const Node& node) { fabric().*field = path_of(text_of(node), folder); };
  };
  const auto number = [](auto& field, std::int64_t lowest, std::int64_t highest) -> Setter {
    return
        [&field, lowest, highest](const Node& node) { field = number_of(node, lowest, highest); };
  };
  const auto flag = [](bool& field) -> Setter {
    return [&field](const Node& node) { field = flag_of(node); };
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
      {"probes.trace", flag(config.probes.trace)},
      {"probes.sprayed", flag(config.probes.sprayed)},
      {"collector.hosts", [&](const Node& node) { config.collector.hosts = hosts_of(node); }},
      {"collector.topology", path(config.collector.topology)},
      {"collector.routes", path(config.collector.routes)},
      {"collector.node_name_map", path(config.collector.node_name_map)},
      {"collector.physical",
       [&](const Node& node) { config.collector.physical = paths_of(node, folder); }},
      {"collector.cabling",
       [&](const Node& node) { config.collector.cabling = paths_of(node, folder); }},
      {"collector.clear_after", duration(config.collector.clear_after, 0s)},
      {"collector.routed", flag(config.collector.routed)},
      {"collector.jobs", flag(config.collector.jobs)},
      {"collector.http_port", number(config.collector.http_port, 1, 65535)},
      {"collector.cluster_port", number(config.collector.cluster_port, 1, 65535)},
      {"sweep.enabled", flag(config.sweep.enabled)},
      {"sweep.device", [&](const Node& node) { config.sweep.device = text_of(node); }},
      {"sweep.port", number(config.sweep.port, 1, 254)},
      {"sweep.m_key_file", path(config.sweep.m_key_file)},
      {"sweep.counter_interval", duration(config.sweep.counter_interval, 1s)},
      {"sweep.bit_errors", flag(config.sweep.bit_errors)},
      {"sweep.bit_error_interval", duration(config.sweep.bit_error_interval, 1s)},
      {"sweep.vs_key_file", path(config.sweep.vs_key_file)},
      {"drain.observe_only", flag(config.drain.observe_only)},
      {"drain.max_hosts", number(config.drain.max_hosts, 0, kMaxHostlist)},
      {"drain.max_percent", number(config.drain.max_percent, 0, 100)},
      {"expect.hosts", [&](const Node& node) { set_expected_hosts(node, config.expectations); }},
      {"expect.ports",
       [&](const Node& node) { config.expectations.back().ports = number_of(node, 1, 255); }},
      {"expect.gbps", [&](const Node& node) { config.expectations.back().gbps = gbps_of(node); }},
      {"expect.devices",
       [&](const Node& node) { config.expectations.back().devices = texts_of(node); }},
      {"fabric.name", [=](const Node& node) { fabric().name = text_of(node); }},
      {"fabric.devices", [=](const Node& node) { fabric().devices = texts_of(node); }},
      {"fabric.gbps", [=](const Node& node) { fabric().gbps = gbps_of(node); }},
      {"fabric.routed", [=](const Node& node) { fabric().routed = flag_of(node); }},
      {"fabric.topology", fabric_path(&FabricConfig::topology)},
      {"fabric.routes", fabric_path(&FabricConfig::routes)},
      {"fabric.physical",
       [=, &folder](const Node& node) { fabric().physical = paths_of(node, folder); }},
      {"fabric.cabling",
       [=, &folder](const Node& node) { fabric().cabling = paths_of(node, folder); }},
      {"fabric.sweep", [=](const Node& node) { fabric().sweep = flag_of(node); }},
      {"fabric.sweep_from", [=](const Node& node) { fabric().sweep_from = texts_of(node); }},
      {"fabric.m_key_file", fabric_path(&FabricConfig::m_key_file)},
      {"fabric.vs_key_file", fabric_path(&FabricConfig::vs_key_file)},
      {"alerts.alertmanagers",
       [&](const Node& node) { config.alerts.alertmanagers = urls_of(node); }},
      {"alerts.credentials_file", path(config.alerts.credentials_file)},
      {"alerts.page_url", [&](const Node& node) { config.alerts.page_url = page_url_of(node); }},
      {"kubernetes.enabled", flag(config.kubernetes.enabled)},
      {"kubernetes.cordon", flag(config.kubernetes.cordon)},
      {"kubernetes.server", [&](const Node& node) { config.kubernetes.server = url_of(node); }},
      {"kubernetes.token_file", path(config.kubernetes.token_file)},
      {"kubernetes.ca_file", path(config.kubernetes.ca_file)},
      {"http.address", [&](const Node& node) { config.http.address = ip_address_of(node); }},
      {"http.token_file", path(config.http.token_file)},
      {"http.open", flag(config.http.open)},
  };
}

// Empty where it has none.
std::string flaw_of_last(const std::vector<FabricConfig>& fabrics) {
  constexpr std::size_t kMostFabrics = 64;
  constexpr std::size_t kLongestName = 64;
  const FabricConfig& fabric = fabrics.back();
  if (fabrics.size() > kMostFabrics) {
    return fmt::format("there are more than {} of these blocks", kMostFabrics);
  }
  if (fabric.name.empty() || fabric.name.size() > kLongestName ||
      printable(fabric.name) != fabric.name) {
    return fmt::format("it needs a name, of at most {} characters", kLongestName);
  }
  if (std::ranges::count(fabrics, fabric.name, &FabricConfig::name) > 1) {
    return fmt::format("another block has the name \"{}\"", fabric.name);
  }
  if (fabric.devices.empty() && fabric.sweep_from.empty() && fabric.topology.empty() &&
      fabric.physical.empty()) {
    return "it needs devices, or a source: sweep_from, topology or physical";
  }
  return fabric.topology.empty() && !fabric.routes.empty()
             ? "routes needs topology; a sweep reads the routes itself"
             : "";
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
      if ((name == "expect" || name == "fabric") && node.is_array_of_tables()) {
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
    if (name == "fabric") {
      config_.fabrics.emplace_back();
    }
    read(table, name + ".");
    if (const std::string flaw = name == "fabric" ? flaw_of_last(config_.fabrics) : "";
        !flaw.empty()) {
      throw InputError(file_, table.source().begin.line, "[[fabric]]: " + flaw);
    }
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
    // Few sites have [[fabric]], whose keys other sections have too.
    for (const bool of_fabric : {false, true}) {
      for (const auto& [name, setter] : settings_) {
        if (name.ends_with("." + key) && name.starts_with("fabric.") == of_fabric) {
          return fmt::format("this setting belongs under [{}]", name.substr(0, name.find('.')));
        }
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

void name_host(Config::Agent& agent) {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  agent.name = split(name.data(), '.').front();
  if (const std::string given(environment("IBMEDIC_NAME")); !given.empty()) {
    try {
      agent.name = host_name_of(toml::value(given));
      agent.named = true;
    } catch (const Error& error) {
      throw InputError("IBMEDIC_NAME", 0, error.what());
    }
  }
}

}  // namespace

FabricConfig plain_fabric(const Config& config) {
  const Config::Collector& own = config.collector;
  return with_defaults({.topology = own.topology,
                        .routes = own.routes,
                        .physical = own.physical,
                        .cabling = own.cabling},
                       config);
}

FabricConfig with_defaults(FabricConfig fabric, const Config& config) {
  fabric.sweep = fabric.sweep && config.sweep.enabled;
  fabric.m_key_file = fabric.m_key_file.empty() ? config.sweep.m_key_file : fabric.m_key_file;
  fabric.vs_key_file = fabric.vs_key_file.empty() ? config.sweep.vs_key_file : fabric.vs_key_file;
  return fabric;
}

Config load_config(const std::string& file) {
  Config config{.file = file};
  name_host(config.agent);
  const std::string path = file.empty() ? kDefaultConfigFile : file;
  if (path == kDefaultConfigFile && access(path.c_str(), F_OK) != 0 && errno == ENOENT) {
    return config;
  }
  const std::string text = read_small_file(path);
  refuse_deep_keys(path, text);
  try {
    const toml::table table = toml::parse(text);
    Reader(path, config).read(table, "");
    config.settings = (std::ostringstream() << table << '\n').str();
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
