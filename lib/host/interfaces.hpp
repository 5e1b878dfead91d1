#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lib/host/port.hpp"

namespace ibmedic::host {

// One IP address of this host.
struct InterfaceAddress {
  Gid address{};                 // IPv4 as ::ffff:a.b.c.d, the way a RoCE GID holds it
  int prefix_bits = 0;           // of those 128
  std::uint64_t ipoib_guid = 0;  // the port GUID, on an IPoIB interface
  unsigned interface = 0;
};

std::vector<InterfaceAddress> interface_addresses();

// That of a GID's address. Two interfaces may have one address in unlike subnets, so the GID's own
// comes first. Empty where none has it.
std::string subnet_of(const Gid& gid, unsigned interface, std::span<const InterfaceAddress> all);

// The interface of the preferred default route, IPv4's before IPv6's; empty where there is none.
std::string default_route_interface(const std::filesystem::path& tables = "/proc/net");

bool is_ipv4(const Gid& gid);
bool is_link_local(const Gid& gid);
std::optional<Gid> parse_ip(const std::string& text);
std::string format_ip(const Gid& gid);
std::string format_subnet(Gid gid, int prefix_bits);  // "10.1.0.0/16"

// The low half of an InfiniBand GID.
std::uint64_t guid_of(const Gid& gid);

}  // namespace ibmedic::host
