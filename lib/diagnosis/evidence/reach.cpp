#include "lib/diagnosis/evidence/reach.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ibmedic::diagnosis {

std::string reach_kind(const PortInfo& port) {
  return port.infiniband ? fmt::format("ib {:04x}", port.address.pkey & ~kFullMember) : "roce";
}

std::string reach_key(const std::string& host, const PortInfo& port, bool in_topology) {
  const std::string kind = reach_kind(port);
  if (!port.infiniband && !port.subnet.empty()) {
    return kind + " " + port.subnet;
  }
  if (port.infiniband && in_topology) {
    return kind + " topology";
  }
  if (port.sm_guid != 0) {
    return fmt::format("{} manager {:016x}", kind, port.sm_guid);
  }
  return fmt::format("{} port {} {} {}", kind, host, port.key(), port.address.lid);
}

bool has_route(const PortAddress& one, const PortAddress& other) {
  return one.lid == 0 || other.lid == 0 || one.shares_subnet(other) ||
         (one.flid() != 0 && other.flid() != 0);
}

bool can_talk(const PortAddress& one, const PortAddress& other) {
  return ((one.pkey | other.pkey) & kFullMember) != 0 && has_route(one, other);
}

std::string Reach::group_of(std::string key) const {
  for (auto next = joins_.find(key); next != joins_.end() && next->second < key;
       next = joins_.find(key)) {
    key = next->second;
  }
  return key;
}

bool Reach::join(const std::string& one, const std::string& other) {
  const std::string first = group_of(one);
  const std::string second = group_of(other);
  if (first == second) {
    return false;
  }
  // The keys themselves are pointed there too, which keeps the chains short.
  const std::string& lowest = std::min(first, second);
  for (const std::string& key : {one, other, first, second}) {
    if (key != lowest) {
      joins_[key] = lowest;
    }
  }
  return true;
}

}  // namespace ibmedic::diagnosis
