#include "lib/host/interfaces.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <net/if_arp.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <fstream>
#include <iterator>
#include <map>
#include <memory>
#include <numeric>
#include <sstream>

namespace ibmedic::host {
namespace {

constexpr Gid kIpv4Prefix = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
constexpr int kIpv4Offset = 12;

// `lead` fills the bytes in front of an IPv4 address.
Gid bytes_of(const sockaddr& address, Gid lead) {
  if (address.sa_family == AF_INET) {
    std::memcpy(&lead[kIpv4Offset], &reinterpret_cast<const sockaddr_in&>(address).sin_addr, 4);
  } else {
    std::memcpy(lead.data(), &reinterpret_cast<const sockaddr_in6&>(address).sin6_addr, 16);
  }
  return lead;
}

// An IPoIB link address is 4 bytes of flags and QP number, then the port's GID.
std::uint64_t ipoib_guid(const sockaddr& address) {
  const auto& link = reinterpret_cast<const sockaddr_ll&>(address);
  if (link.sll_hatype != ARPHRD_INFINIBAND || link.sll_halen != 20) {
    return 0;
  }
  Gid gid{};
  std::memcpy(gid.data(),
              reinterpret_cast<const char*>(&link) + offsetof(sockaddr_ll, sll_addr) + 4,
              gid.size());
  return guid_of(gid);
}

// The kernel lists the routes to one prefix by their metric, so the first is the one in use.
std::string first_default(const std::filesystem::path& table, std::size_t mask_column,
                          std::size_t interface_column) {
  std::ifstream file(table);
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    const std::vector<std::string> row{std::istream_iterator<std::string>(words), {}};
    // A route that rejects its packets has no interface of its own.
    if (row.size() > std::max(mask_column, interface_column) &&
        row[mask_column].find_first_not_of('0') == std::string::npos &&
        row[interface_column] != "lo" && row[interface_column] != "*") {
      return row[interface_column];
    }
  }
  return "";
}

}  // namespace

std::string default_route_interface(const std::filesystem::path& tables) {
  const std::string ipv4 = first_default(tables / "route", 7, 0);
  return ipv4.empty() ? first_default(tables / "ipv6_route", 1, 9) : ipv4;
}

std::vector<InterfaceAddress> interface_addresses() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) {
    return {};
  }
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);
  Gid ones{};
  ones.fill(0xff);
  std::map<std::string, InterfaceAddress> links;  // which are listed before their addresses
  std::vector<InterfaceAddress> addresses;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const int family = entry->ifa_addr == nullptr ? AF_UNSPEC : entry->ifa_addr->sa_family;
    if (family == AF_PACKET) {
      InterfaceAddress& link = links[entry->ifa_name];
      link.interface = reinterpret_cast<const sockaddr_ll*>(entry->ifa_addr)->sll_ifindex;
      link.ipoib_guid = (entry->ifa_flags & IFF_UP) != 0 ? ipoib_guid(*entry->ifa_addr) : 0;
    } else if ((family == AF_INET || family == AF_INET6) && entry->ifa_netmask != nullptr) {
      const Gid mask = bytes_of(*entry->ifa_netmask, ones);
      const int bits = std::accumulate(mask.begin(), mask.end(), 0, [](int sum, std::uint8_t byte) {
        return sum + std::popcount(byte);
      });
      InterfaceAddress& added = addresses.emplace_back(links[entry->ifa_name]);
      added.address = bytes_of(*entry->ifa_addr, kIpv4Prefix);
      added.prefix_bits = bits;
    }
  }
  return addresses;
}

std::string subnet_of(const Gid& gid, unsigned interface, std::span<const InterfaceAddress> all) {
  const auto best = std::ranges::max_element(all, {}, [&](const InterfaceAddress& one) {
    return std::pair(one.address == gid, one.interface == interface);
  });
  return best != all.end() && best->address == gid ? format_subnet(gid, best->prefix_bits) : "";
}

bool is_ipv4(const Gid& gid) {
  return std::equal(gid.begin(), gid.begin() + kIpv4Offset, kIpv4Prefix.begin());
}

bool is_link_local(const Gid& gid) { return gid[0] == 0xfe && (gid[1] & 0xc0) == 0x80; }

std::optional<Gid> parse_ip(const std::string& text) {
  Gid gid = kIpv4Prefix;
  const bool parses = text.find('\0') == std::string::npos &&
                      (inet_pton(AF_INET, text.c_str(), &gid[kIpv4Offset]) == 1 ||
                       inet_pton(AF_INET6, text.c_str(), gid.data()) == 1);
  return parses ? std::optional(gid) : std::nullopt;
}

std::string format_ip(const Gid& gid) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  const bool ipv4 = is_ipv4(gid);
  inet_ntop(ipv4 ? AF_INET : AF_INET6, &gid[ipv4 ? kIpv4Offset : 0], text.data(), text.size());
  return text.data();
}

std::string format_subnet(Gid gid, int prefix_bits) {
  const int shown_bits = is_ipv4(gid) ? prefix_bits - kIpv4Offset * 8 : prefix_bits;
  for (int bit = prefix_bits; bit < 128; ++bit) {
    gid[bit / 8] &= ~(0x80 >> bit % 8);
  }
  return format_ip(gid) + "/" + std::to_string(shown_bits);
}

std::uint64_t guid_of(const Gid& gid) {
  return std::accumulate(gid.begin() + 8, gid.end(), std::uint64_t{0},
                         [](std::uint64_t guid, std::uint8_t byte) { return guid << 8 | byte; });
}

}  // namespace ibmedic::host
