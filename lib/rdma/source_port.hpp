#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "lib/host/port.hpp"

// What routers see of a RoCE v2 datagram.
namespace ibmedic::rdma {

inline constexpr std::uint16_t kRocePort = 4791;

// What an adapter makes a datagram's UDP source port of.
enum class SourcePortRule : std::uint8_t { kUnknown, kFlowLabel, kQpNumber };

SourcePortRule source_port_rule(std::uint32_t vendor, std::uint32_t part);

// The label must not be 0, for which the port is random.
std::uint16_t source_port_of_label(std::uint32_t label);
std::uint16_t source_port_of_qp(std::uint32_t qpn);

// Whether datagrams to that address leave by a router.
bool is_routed(const PortInfo& from, const Gid& to);

// The routers that a datagram has passed, by the 40 bytes before it.
int count_hops(std::span<const std::byte> header, bool ipv4);

}  // namespace ibmedic::rdma
