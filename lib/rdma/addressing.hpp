#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <optional>
#include <span>

#include "lib/host/port.hpp"

namespace ibmedic::rdma {

// The queue that probes ride.
struct PathOptions {
  std::uint8_t service_level = 0;
  std::uint8_t traffic_class = 0;
  std::optional<std::uint16_t> pkey;
  std::optional<std::uint8_t> gid_index;
};

struct GidEntry {
  int index = 0;
  Gid gid{};
  bool roce_v2 = false;
  unsigned interface = 0;
};

// RoCE v2 before v1, and IPv4 before global IPv6 before link-local; then the lowest index.
std::optional<GidEntry> choose_gid(std::span<const GidEntry> table,
                                   std::optional<std::uint8_t> wanted_index);

// The index of the wanted partition or, with none wanted, of the best one: full membership before
// limited, and the default partition before others.
std::optional<int> choose_pkey(std::span<const std::uint16_t> table,
                               std::optional<std::uint16_t> wanted);

// As probes are sent from this port.
std::uint8_t traffic_class_of(const PortInfo& from, const PathOptions& options);

ibv_ah_attr make_address_vector(const PortInfo& from, const PortAddress& to,
                                const PathOptions& options, std::uint32_t flow_label);

// Whether `to` can be the address of one port on the fabric of `from`.
bool is_unicast(const PortInfo& from, const PortAddress& to);

// The smaller of both ends'.
ibv_mtu path_mtu(const PortAddress& one, const PortAddress& other);

}  // namespace ibmedic::rdma
