#include "daemon/query/addresses.hpp"

#include <arpa/inet.h>
#include <re2/re2.h>
#include <strings.h>

#include <algorithm>
#include <set>

#include "lib/base/text.hpp"
#include "lib/fabric/scanner.hpp"
#include "lib/host/interfaces.hpp"
#include "lib/report/symptom.hpp"

namespace ibmedic::query {
namespace {

// Also an IPv4 address, as RoCE maps it, and the 16 decimal numbers of perftest.
std::optional<Gid> parse_gid(const std::string& text) {
  if (const std::optional<Gid> address = host::parse_ip(text)) {
    return address;
  }
  Gid gid{};
  const std::vector<std::string_view> bytes = split(text, ':');
  for (std::size_t index = 0; bytes.size() == gid.size() && index < gid.size(); ++index) {
    fabric::Scanner scanner(bytes[index]);
    const auto byte = scanner.decimal(UINT8_MAX);
    if (!byte || !scanner.rest().empty()) {
      return std::nullopt;
    }
    gid.at(index) = static_cast<std::uint8_t>(*byte);
  }
  return bytes.size() == gid.size() ? std::optional(gid) : std::nullopt;
}

void add_ports(const Directory& directory, const Device& device, const auto& fits,
               std::vector<Part>& parts) {
  for (const Port& port : directory.ports_of(device)) {
    if (fits(port)) {
      parts.push_back({&device, port});
    }
  }
}

bool has_agent_port(const Device& device, const auto& fits) {
  return device.agent != nullptr && std::ranges::any_of(device.agent->status->ports, fits);
}

std::vector<Part> find_by_lid(const Directory& directory, unsigned lid) {
  const fabric::Topology& topology = directory.topology();
  const auto owns = [&](const fabric::Port& port) {
    return port.lid != 0 && lid >= port.lid && lid < port.lid + (1U << std::min<int>(port.lmc, 7));
  };
  std::vector<Part> present;
  std::vector<Part> gone;
  for (const Device& device : directory.devices()) {
    const bool is_cabled = std::ranges::any_of(device.nodes, [&](fabric::NodeId node) {
      return std::ranges::any_of(topology.nodes[node].ports, owns);
    });
    const bool was_cabled = std::ranges::count(device.remembered, lid, &Port::lid) > 0;
    if (device.is_switch) {
      if (is_cabled || (was_cabled && device.nodes.empty())) {
        (is_cabled ? present : gone).push_back({&device});
      }
    } else if (is_cabled || was_cabled || has_agent_port(device, [&](const PortStatus& port) {
                 return port.info.address.lid == lid;
               })) {
      for (const Port& port : directory.ports_of(device)) {
        if (port.lid == lid || (port.place && owns(topology.port(*port.place)))) {
          (port.place || port.state == Port::State::kUp ? present : gone)
              .push_back({&device, port});
        }
      }
    }
  }
  // A subnet manager gives the LID of a port that is gone to another.
  return present.empty() ? gone : present;
}

std::vector<Part> find_by_gid(const Directory& directory, const Gid& gid) {
  const auto has_it = [&](const PortStatus& port) {
    return port.info.address.gid == gid ||
           (!port.info.ip.empty() && parse_gid(port.info.ip) == gid);
  };
  std::vector<Part> parts;
  for (const Device& device : directory.devices()) {
    if (has_agent_port(device, has_it)) {
      add_ports(
          directory, device,
          [&](const Port& port) { return port.status != nullptr && has_it(*port.status); }, parts);
    } else if (device.agent != nullptr && parse_gid(device.agent->address) == gid) {
      parts.push_back({&device});
    }
  }
  // On InfiniBand, a GID ends in its port's GUID.
  fabric::Guid guid = 0;
  for (const std::uint8_t byte : std::span(gid).last(8)) {
    guid = (guid << 8U) | byte;
  }
  return parts.empty() ? find_adapter(directory, guid) : parts;
}

// A router's port or, where it is not of just one, the router.
std::vector<Part> find_hop(const Directory& directory, const std::string& address) {
  for (const Device& device : directory.devices()) {
    if (std::ranges::any_of(device.nodes, [&](fabric::NodeId node) {
          return std::ranges::count(directory.topology().nodes[node].interfaces, address,
                                    &fabric::Interface::address) > 0;
        })) {
      std::vector<Part> parts;
      add_ports(
          directory, device, [&](const Port& port) { return port.end.address == address; }, parts);
      return parts.size() == 1 ? parts : std::vector<Part>{{&device}};
    }
  }
  return {};
}

}  // namespace

std::optional<fabric::Guid> parse_guid(std::string_view text) {
  static const RE2 kGuid(
      R"((?i)0x([0-9a-f]{1,16})|(?:[shr]-)?([0-9a-f]{12,16}|(?:[0-9a-f]{4}:){3}[0-9a-f]{4}|)"
      R"((?:[0-9a-f]{2}:){7}[0-9a-f]{2}))");
  std::string prefixed;
  std::string bare;
  if (!RE2::FullMatch({text.data(), text.size()}, kGuid, &prefixed, &bare)) {
    return std::nullopt;
  }
  std::erase(bare, ':');
  return fabric::Scanner(prefixed + bare).hex();
}

std::vector<Part> find_adapter(const Directory& directory, fabric::Guid guid,
                               const std::string& port) {
  const Device* device = directory.with_guid(guid);
  int number = 0;
  if (device == nullptr ||
      (!port.empty() && !RE2::FullMatch(port, R"((?i)(?:port\s*)?(\d{1,3}))", &number))) {
    return {};
  }
  std::vector<Part> parts;
  const auto is_asked = [&](const Port& one) { return number == 0 || one.end.port == number; };
  add_ports(
      directory, *device, [&](const Port& one) { return one.end.guid == guid && is_asked(one); },
      parts);
  if (parts.empty()) {
    add_ports(
        directory, *device,
        [&](const Port& one) {
          return one.place && directory.topology().nodes[one.place->node].guid == guid &&
                 is_asked(one);
        },
        parts);
  }
  return device->is_switch || (parts.empty() && number == 0) ? std::vector<Part>{{device}} : parts;
}

std::vector<Part> find_by_address(const Directory& directory, const std::string& text) {
  static const RE2 kLid(R"((?i)lid[\s=:]*(?:0x([0-9a-f]{1,4})|(\d{1,5})))");
  std::string hex;
  if (std::string decimal; RE2::FullMatch(text, kLid, &hex, &decimal)) {
    const auto lid =
        static_cast<unsigned>(std::stoul(hex + decimal, nullptr, hex.empty() ? 10 : 16));
    return lid == 0 ? std::vector<Part>() : find_by_lid(directory, lid);
  }
  // NCCL writes a TCP port after it, and a link-local one may have its interface.
  static const RE2 kAddress(R"((?i)(?:gid[\s=:]+)?([0-9a-f.:]+)(?:%[\w.-]+)?(?:<\d+>)?)");
  const std::optional<Gid> gid =
      RE2::FullMatch(text, kAddress, &hex) && hex.find_first_of(".:") != std::string::npos
          ? parse_gid(hex)
          : std::nullopt;
  if (!gid || *gid == Gid{}) {
    return {};
  }
  std::vector<Part> parts = find_by_gid(directory, *gid);
  return parts.empty() ? find_hop(directory, host::format_ip(*gid)) : parts;
}

std::vector<Part> find_by_cable(const Directory& directory, const std::string& text) {
  const auto is_it = [&](const std::string& name) {
    return !name.empty() && name.size() == text.size() &&
           strcasecmp(name.c_str(), text.c_str()) == 0;
  };
  const auto has_it = [&](const Port& port) {
    return is_it(port.end.serial) || (port.end.labels && is_it(port.end.labels->cable_label));
  };
  std::set<const Device*> devices;
  for (const FabricView::Readings& readings : directory.result().fabric->readings) {
    for (const auto& [key, signal] : *readings.signals) {
      if (signal.reading->module && is_it(signal.reading->module->serial)) {
        devices.insert(directory.with_guid(key.guid));
      }
    }
    static const fabric::LabelsByPort kNone;
    for (const auto& [key, labels] : readings.comparison ? *readings.comparison->labels : kNone) {
      if (labels[0] && is_it(labels[0]->cable_label)) {
        devices.insert(directory.with_guid(key.guid));
      }
    }
  }
  std::vector<Part> parts;
  std::vector<Part> gone;
  for (const Device& device : directory.devices()) {
    if (devices.contains(&device)) {
      add_ports(directory, device, has_it, parts);
    }
    for (const Port& port : device.remembered) {
      if (has_it(port)) {
        gone.push_back({&device, port});
      }
    }
  }
  parts = parts.empty() ? gone : parts;
  // Both ends have it, and a host's says more.
  std::ranges::partition(parts, [](const Part& part) { return !part.device->is_switch; });
  std::set<std::string> cables;
  std::erase_if(parts,
                [&](const Part& part) { return !cables.insert(part_id(part.subject())).second; });
  for (Part& part : parts) {
    part.serial = is_it(part.port->end.serial) ? part.port->end.serial : "";
  }
  return parts;
}

}  // namespace ibmedic::query
