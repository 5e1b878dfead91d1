#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "lib/joblog/event.hpp"

namespace ibmedic::fabric {
struct Topology;
}

namespace ibmedic::joblog {

// The names under which one port of a host may appear in a log. Empty and 0 are unknown.
struct Identity {
  std::string host;
  std::string device;
  int port = 0;
  int lid = 0;
  std::string gid;
  std::string ip;
  std::uint64_t guid = 0;  // of the port
  std::string rank;        // as in Endpoint
};

// Turns addresses and ranks into hosts. A name that two hosts claim names neither.
class Identities {
 public:
  void add(const Identity& identity);
  void add(const fabric::Topology& topology);
  void add(const Identities& other);

  // Fills in the host, and the device and port where the address gives them.
  void resolve(Endpoint& endpoint) const;

  std::vector<std::string> hosts() const;  // sorted
  std::size_t size() const { return owners_.size(); }

 private:
  struct Owner {
    std::string host;
    std::string device;
    int port = 0;
  };

  void claim(const std::string& key, const Owner& owner);
  const Owner* find(const std::string& key) const;
  const Owner* find_address(const std::string& text) const;

  std::unordered_map<std::string, Owner> owners_;
};

// A GID or an IP address, with IPv4 mapped into IPv6 as RoCE does.
using Address = std::array<std::uint8_t, 16>;
std::optional<Address> parse_address(const std::string& text);
std::string format_gid(const Address& address);

// "n01" of "n01.example.org". An IP address stays whole.
std::string short_host(const std::string& host);

}  // namespace ibmedic::joblog
