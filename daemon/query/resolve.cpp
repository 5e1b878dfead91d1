#include "daemon/query/resolve.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "daemon/query/addresses.hpp"
#include "lib/base/hostlist.hpp"
#include "lib/base/spelling.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/paths/part.hpp"
#include "lib/fabric/cable_claims.hpp"
#include "lib/fabric/cabling/port_finder.hpp"
#include "lib/fabric/size_limit.hpp"
#include "lib/report/symptom.hpp"

namespace ibmedic::query {
namespace {

constexpr std::size_t kLongestSpelling = 3 * fabric::kLongestName;

// "12", "port 12" and "p12" are a number. Anything else is as on the panel.
unsigned switch_port_of(const Directory& directory, const Device& device,
                        const std::vector<Port>& ports, const std::string& text) {
  if (unsigned number = 0; RE2::FullMatch(text, R"((?i)(?:port|p)?\s*(\d{1,3}))", &number)) {
    return number;
  }
  for (const Port& port : ports) {
    if (port.end.labels && lower_case(port.end.labels->label) == lower_case(text)) {
      return port.end.port;
    }
  }
  return device.nodes.empty()
             ? 0
             : fabric::port_of_label(directory.topology().nodes[device.nodes.front()], text);
}

// `rest` is what follows the device's name.
void add_ports(const Directory& directory, const Device& device, const std::string& rest,
               Resolution& found) {
  if (rest.empty()) {
    found.parts.push_back({&device});
    return;
  }
  const std::vector<Port> ports = directory.ports_of(device);
  for (const Port& port : ports) {
    const LinkEnd& end = port.end;
    if (end.port == 0 && (rest == "at " + end.address ||
                          (end.labels && lower_case(end.labels->label) ==
                                             lower_case(rest.substr(0, rest.find(" at ")))))) {
      found.parts.push_back({&device, port});
      return;
    }
  }
  std::string adapter;
  unsigned number = device.is_switch ? switch_port_of(directory, device, ports, rest) : 0;
  if (!device.is_switch && !RE2::FullMatch(rest, R"((?i)(?:port\s*)?(\d{1,3}))", &number) &&
      !RE2::FullMatch(rest, R"((?i)([^\s:/]+)[\s:/]+(?:port|p)?\s*(\d{1,3}))", &adapter, &number)) {
    adapter = rest;
  }
  const std::size_t before = found.parts.size();
  for (const Port& port : ports) {
    if ((adapter.empty() ? number != 0 : lower_case(port.end.device) == lower_case(adapter)) &&
        (number == 0 || std::cmp_equal(port.end.port, number))) {
      found.parts.push_back({&device, port});
    }
  }
  found.is_list = found.is_list || found.parts.size() > before + 1;
  if (found.parts.size() == before && adapter.empty() && number > 0 &&
      number <= fabric::kMaxPortNumber) {
    found.parts.push_back({&device, Port{{device.name, device.guid, static_cast<int>(number),
                                          device.is_switch ? "" : device.name}}});
  }
}

// The longest name first, since that of a switch may have any of these marks in it.
Resolution find_by_name(const Directory& directory, const std::string& text) {
  for (std::size_t end = text.size(); end != 0 && end != std::string::npos;
       end = text.find_last_of(" :/", end - 1)) {
    const std::string_view name = trim(std::string_view(text).substr(0, end));
    const std::string rest(trim(std::string_view(text).substr(std::min(end + 1, text.size()))));
    // A host's domain ends at any of them.
    std::vector<const Device*> devices = directory.named(name);
    std::erase_if(devices, [&](const Device* device) {
      return !device->is_switch && name.find_first_of(":/") != std::string::npos;
    });
    const std::optional<fabric::Guid> guid = devices.empty() ? parse_guid(name) : std::nullopt;
    if (const Device* owner = guid ? directory.with_guid(*guid) : nullptr;
        owner != nullptr && owner->is_switch) {
      devices = {owner};
    } else if (guid && owner != nullptr) {
      return {find_adapter(directory, *guid, rest)};
    }
    Resolution found;
    for (const Device* device : devices) {
      add_ports(directory, *device, rest, found);
    }
    found.is_list = found.is_list && devices.size() == 1;
    if (!found.parts.empty()) {
      return found;
    }
  }
  return {};
}

Resolution find_one(const Directory& directory, const std::string& text) {
  if (text.size() > kLongestSpelling) {
    return {};
  }
  Resolution found = find_by_name(directory, text);
  for (const auto find : {find_by_address, find_by_cable}) {
    found = found.parts.empty() ? Resolution{find(directory, text)} : found;
  }
  // As a report writes it.
  if (std::string end;
      found.parts.empty() &&
      RE2::FullMatch(text, R"((?i)(?:link of|link|switch|host) (.*?)(?: - .*)?)", &end)) {
    found = find_by_name(directory, end);
  }
  return found;
}

std::string describe_candidate(const Part& part) {
  return part.port                ? describe(part.port->end)
         : part.device->guid == 0 ? part.device->name
                                  : part.device->name + " " + format_guid(part.device->guid);
}

}  // namespace

Resolution find_parts(const Directory& directory, std::string_view text) {
  if (text.size() > 64 << 10) {
    throw NoSuchPart("a part's name, or a hostlist, has at most 64 KiB");
  }
  const std::string spelling(trim(text));
  Resolution found = find_one(directory, spelling);
  const std::string list = spelling.substr(0, spelling.find(' '));
  if (!found.parts.empty() || list.find_first_of("[,") == std::string::npos) {
    return found;
  }
  std::vector<std::string> names;
  try {
    names = expand_hostlist(list);
  } catch (const Error& error) {
    throw NoSuchPart(error.what());
  }
  found.is_list = true;
  for (const std::string& name : names) {
    const std::string one = name + spelling.substr(list.size());
    Resolution own = one.size() > kLongestSpelling ? Resolution() : find_by_name(directory, one);
    require_clear(own, one);
    found.unknown.resize(found.unknown.size() + (own.parts.empty() ? 1 : 0), one);
    std::ranges::move(own.parts, std::back_inserter(found.parts));
  }
  return found;
}

void require_clear(const Resolution& resolution, std::string_view text) {
  constexpr std::size_t kMostListed = 20;
  const std::vector<Part>& parts = resolution.parts;
  if (parts.size() > 1 && !resolution.is_list) {
    std::vector<std::string> names;
    std::ranges::transform(std::span(parts).first(std::min(parts.size(), kMostListed)),
                           std::back_inserter(names), describe_candidate);
    throw NoSuchPart(
        fmt::format("{} fits {} parts: {}", printable(text), parts.size(), fmt::join(names, "; ")));
  }
}

Resolution resolve(const Directory& directory, std::string_view text) {
  Resolution resolution = find_parts(directory, text);
  require_clear(resolution, text);
  if (!resolution.parts.empty()) {
    return resolution;
  }
  const std::string word(split(trim(text), ' ').front().substr(0, fabric::kLongestName));
  std::string hint;
  if (const auto devices = directory.named(word); devices.size() == 1 && !devices[0]->is_switch) {
    std::set<std::string> adapters;
    for (const Port& port : directory.ports_of(*devices[0])) {
      adapters.insert(port.end.device);
    }
    hint = fmt::format(
        "; {} has {}", devices[0]->name,
        adapters.empty() ? "no known port" : fmt::format("{}", fmt::join(adapters, ", ")));
  } else if (RE2::FullMatch(word, R"(\d+)")) {
    hint = "; a LID is given as lid=" + word;
  } else if (devices.empty()) {
    std::vector<std::string_view> names;
    std::ranges::transform(directory.devices(), std::back_inserter(names), &Device::name);
    hint = did_you_mean(word, names);
  }
  throw NoSuchPart(
      fmt::format("no host, switch or cable is known as {:.200}{}", printable(text), hint));
}

std::string spelling_of(const std::string& name, int port) {
  return port == 0 ? name : fmt::format("{} {}", name, port);
}

NamedParts name_parts(const RoundResult& result, const std::vector<std::string>& names, int port) {
  const Directory directory(result);
  NamedParts named;
  for (const std::string& name : names) {
    if (name == Silence::kAll) {
      named.ends.push_back({.name = name});
      continue;
    }
    const Resolution found = find_parts(directory, spelling_of(name, port));
    require_clear(found, spelling_of(name, port));
    for (const Part& part : found.parts) {
      const Device& device = *part.device;
      // Switches of different fabrics may have one name.
      const bool is_shared = device.guid != 0 && directory.named(device.name).size() > 1;
      named.ends.push_back({is_shared ? format_guid(device.guid) : device.name, device.guid,
                            part.port ? part.port->end.port : 0,
                            device.is_switch ? "" : device.name,
                            part.port ? part.port->end.device : ""});
    }
    for (const std::string& other :
         found.is_list || !found.parts.empty() ? found.unknown : std::vector{name}) {
      named.ends.push_back({.name = other, .port = found.is_list ? 0 : port});
      named.unknown.push_back(other);
    }
  }
  return named;
}

bool concerns(const Finding& finding, const Part& part) {
  const Subject own = part.subject();
  const std::string host = own.own_host();
  const auto is_it = [&](const Subject& other) {
    if (!part.port) {
      return part.device->is_switch
                 ? paths::same_subject(other, own) || paths::is_cable_of(other, own)
                 : other.own_host() == host || std::ranges::count(other.hosts, host) > 0;
    }
    if (other.kind == Subject::Kind::kHost) {
      return other.host == host && (other.device.empty() || on_host(other) == on_host(own));
    }
    if (other.ends.size() == 2 && !part.port->end.address.empty()) {
      return paths::same_subject(other, own);  // an address may be that of several ports
    }
    return (other.kind == Subject::Kind::kFabric && std::ranges::count(other.hosts, host) > 0) ||
           (finding.code == "switch_down" && paths::is_cable_of(own, other)) ||
           std::ranges::any_of(other.ends, [&](const LinkEnd& end) {
             return (end.port != 0 || !end.device.empty()) && paths::same_end(end, part.port->end);
           });
  };
  // Which rail a switch has cut off is known by the cable.
  const bool is_victim =
      std::ranges::count(finding.cut_off_hosts, host) > 0 &&
      (!part.port || !part.port->far || finding.subject.kind != Subject::Kind::kSwitch);
  return is_victim || is_it(finding.subject) || std::ranges::any_of(finding.alternatives, is_it) ||
         (!finding.cable.empty() && is_it({.kind = Subject::Kind::kLink, .ends = finding.cable}));
}

}  // namespace ibmedic::query
