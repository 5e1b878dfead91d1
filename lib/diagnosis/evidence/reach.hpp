#pragma once

#include <map>
#include <string>

#include "lib/host/port.hpp"

namespace ibmedic::diagnosis {

// Ports with the same key should reach each other. Where nothing shows which fabric a port is on,
// its key is its own. `in_topology` says that the sweep or the topology file has its GUID.
std::string reach_key(const std::string& host, const PortInfo& port, bool in_topology);

// Ports of different kinds can never reach each other, so they are not even tried.
std::string reach_kind(const PortInfo& port);

// Between InfiniBand subnets, only a port with a FLID can be addressed.
bool has_route(const PortAddress& one, const PortAddress& other);

// Nor can two limited members of a partition talk.
bool can_talk(const PortAddress& one, const PortAddress& other);

// The keys that have turned out to reach each other.
class Reach {
 public:
  using Joins = std::map<std::string, std::string>;

  explicit Reach(Joins joins = {}) : joins_(std::move(joins)) {}

  std::string group_of(std::string key) const;

  // False where they were one group already.
  bool join(const std::string& one, const std::string& other);

  const Joins& joins() const { return joins_; }

 private:
  Joins joins_;  // each key leads to a lower one
};

}  // namespace ibmedic::diagnosis
