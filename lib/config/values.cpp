#include "lib/config/values.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "lib/base/error.hpp"
#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"

namespace ibmedic::config_values {
namespace {

template <typename Number>
std::optional<Number> parse_number(std::string_view text, int base) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

HostPort parse_host_port(std::string_view text) {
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

}  // namespace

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

std::vector<HostPort> collectors_of(const Node& node) {
  constexpr std::size_t kMostCollectors = 16;
  std::vector<HostPort> collectors;
  std::ranges::transform(texts_of(node), std::back_inserter(collectors), parse_host_port);
  if (collectors.size() > kMostCollectors) {
    throw Error(fmt::format("must name at most {} collectors", kMostCollectors));
  }
  return collectors;
}

std::vector<Url> urls_of(const Node& node) {
  constexpr std::size_t kMostUrls = 16;
  std::vector<Url> urls;
  for (const std::string& text : texts_of(node)) {
    std::string_view rest = trim(text);
    const bool tls = rest.starts_with("https://");
    // The text is not quoted, since it may hold a password.
    if ((!tls && !rest.starts_with("http://")) || std::ranges::any_of(rest, [](unsigned char c) {
          return c <= ' ' || c > '~' || c == '@' || c == '?' || c == '#';
        })) {
      throw Error(
          R"(must be like "http://alerts:9093"; a password belongs in alerts.credentials_file)");
    }
    rest.remove_prefix(rest.find('/') + 2);
    rest = rest.substr(0, rest.find_last_not_of('/') + 1);
    const std::size_t path = std::min(rest.find('/'), rest.size());
    const HostPort server = parse_host_port(rest.substr(0, path));
    const std::uint16_t usual = tls ? 443 : 80;
    urls.push_back(
        {tls, server.host, server.port == 0 ? usual : server.port, std::string(rest.substr(path))});
  }
  if (urls.size() > kMostUrls) {
    throw Error(fmt::format("must be at most {} addresses", kMostUrls));
  }
  return urls;
}

Url url_of(const Node& node) {
  const std::vector<Url> urls = urls_of(node);
  if (urls.size() != 1 || !urls.front().tls) {
    throw Error(R"(must be one address, like "https://10.96.0.1:443")");
  }
  return urls.front();
}

std::string page_url_of(const Node& node) {
  urls_of(node);
  return std::string(trim(text_of(node)));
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

double gbps_of(const Node& node) {
  const double gbps = node.value_or(0.0);
  if (!std::isfinite(gbps) || gbps <= 0) {
    throw Error("must be a number of Gb/s, without quotes");
  }
  return gbps;
}

bool flag_of(const Node& node) {
  if (!node.is_boolean()) {
    throw Error("must be true or false, without quotes");
  }
  return node.as_boolean()->get();
}

}  // namespace ibmedic::config_values
