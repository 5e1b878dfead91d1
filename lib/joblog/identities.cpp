#include "lib/joblog/identities.hpp"

#include <arpa/inet.h>

#include <algorithm>

#include "lib/fabric/names.hpp"

namespace ibmedic::joblog {
namespace {

std::string address_key(const Address& address) { return "ip " + format_gid(address); }
std::string guid_key(std::uint64_t guid) { return "guid " + std::to_string(guid); }
std::string lid_key(int lid) { return "lid " + std::to_string(lid); }
std::string name_key(const std::string& host) { return "name " + fabric::host_key(host); }

}  // namespace

std::optional<Address> parse_address(const std::string& text) {
  std::string bare = text.substr(0, text.find('%'));
  if (bare.find(':') == std::string::npos) {
    bare.insert(0, "::ffff:");
  }
  Address address{};
  const bool dotted_or_long = text.find_first_of(".:") != std::string::npos;
  if (!dotted_or_long || inet_pton(AF_INET6, bare.c_str(), address.data()) != 1) {
    return std::nullopt;
  }
  return address;
}

std::string format_gid(const Address& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(AF_INET6, address.data(), text.data(), text.size());
}

std::string short_host(const std::string& host) {
  return parse_address(host) ? host : host.substr(0, host.find('.'));
}

void Identities::add(const Identity& identity) {
  if (identity.host.empty()) {
    return;
  }
  const Owner host{.host = identity.host};
  const Owner port{.host = identity.host, .device = identity.device, .port = identity.port};
  owners_.try_emplace(name_key(identity.host), host);
  if (!identity.rank.empty()) {
    claim(identity.rank, host);
  }
  if (const auto ip = parse_address(identity.ip)) {
    claim(address_key(*ip), host);
  }
  if (const auto gid = parse_address(identity.gid)) {
    claim(address_key(*gid), port);
  }
  if (identity.lid != 0) {
    claim(lid_key(identity.lid), port);
  }
  if (identity.guid != 0) {
    claim(guid_key(identity.guid), port);
  }
}

void Identities::add(const fabric::Topology& topology) {
  for (const fabric::PortRef ref : topology.host_ports()) {
    const fabric::Node& node = topology.nodes[ref.node];
    const fabric::Port& port = topology.port(ref);
    for (int path = 0; path < 1 << port.lmc; ++path) {
      add({.host = node.host,
           .device = node.device,
           .port = ref.port,
           .lid = port.lid == 0 ? 0 : port.lid + path,
           .guid = port.guid});
    }
  }
}

void Identities::add(const Identities& other) {
  for (const auto& [key, owner] : other.owners_) {
    if (key.starts_with("name ")) {
      owners_.try_emplace(key, owner);
    } else {
      claim(key, owner);
    }
  }
}

std::vector<std::string> Identities::hosts() const {
  std::vector<std::string> names;
  for (const auto& [key, owner] : owners_) {
    if (key.starts_with("name ")) {
      names.push_back(owner.host);
    }
  }
  std::ranges::sort(names);
  return names;
}

void Identities::claim(const std::string& key, const Owner& owner) {
  Owner& known = owners_.try_emplace(key, owner).first->second;
  if (known.host != owner.host) {
    known = {};
  } else if (known.device.empty()) {
    known = owner;
  }
}

const Identities::Owner* Identities::find(const std::string& key) const {
  const auto found = owners_.find(key);
  return found == owners_.end() || found->second.host.empty() ? nullptr : &found->second;
}

const Identities::Owner* Identities::find_address(const std::string& text) const {
  const auto address = parse_address(text);
  if (!address) {
    // Sites name a host's other interfaces "n07-ib" or "n07-eth0".
    const std::string name = short_host(text);
    const std::size_t dash = name.rfind('-');
    const bool suffixed = dash != std::string::npos && name[dash + 1] > '9';
    const Owner* owner = find(name_key(name));
    return owner == nullptr && suffixed ? find(name_key(name.substr(0, dash))) : owner;
  }
  std::uint64_t guid = 0;
  for (std::size_t byte = 8; byte < address->size(); ++byte) {
    guid = guid << 8 | (*address)[byte];
  }
  // An InfiniBand GID ends in the port's GUID. So does IPoIB's link-local address, with one more
  // bit set.
  constexpr std::uint64_t kUniversalBit = std::uint64_t{2} << 56;
  for (const auto& key : {address_key(*address), guid_key(guid), guid_key(guid ^ kUniversalBit)}) {
    if (const Owner* owner = find(key)) {
      return owner;
    }
  }
  return nullptr;
}

void Identities::resolve(Endpoint& endpoint) const {
  if (!endpoint.host.empty()) {
    if (const Owner* owner = find_address(endpoint.host); owner && parse_address(endpoint.host)) {
      endpoint.host = owner->host;
    }
    return;
  }
  for (const Owner* port : {find_address(endpoint.gid), find(lid_key(endpoint.lid))}) {
    if (port != nullptr) {
      endpoint.host = port->host;
      if (endpoint.device.empty()) {
        endpoint.device = port->device;
        endpoint.port = port->port;
      }
      return;
    }
  }
  // A socket's address says nothing of the adapter that carried the transfer.
  for (const Owner* host : {find_address(endpoint.address), find(endpoint.rank)}) {
    if (host != nullptr) {
      endpoint.host = host->host;
      return;
    }
  }
}

}  // namespace ibmedic::joblog
