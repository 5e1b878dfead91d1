#pragma once

#include <toml++/toml.h>

#include "lib/config/config.hpp"

// Each reads one setting's value, and throws Error with what that must be.
namespace ibmedic::config_values {

using Node = toml::node;

std::string text_of(const Node& node);
std::vector<std::string> texts_of(const Node& node);
std::vector<std::string> hosts_of(const Node& node);
std::int64_t number_of(const Node& node, std::int64_t lowest, std::int64_t highest);
std::vector<HostPort> collectors_of(const Node& node);
std::vector<Url> urls_of(const Node& node);
Url url_of(const Node& node);
std::string page_url_of(const Node& node);
std::string host_name_of(const Node& node);
std::string ip_address_of(const Node& node);
std::vector<int> cpus_of(const Node& node);
Severity severity_of(const Node& node);
double gbps_of(const Node& node);
bool flag_of(const Node& node);

}  // namespace ibmedic::config_values
