#include "lib/rdma/addressing.hpp"

#include <algorithm>
#include <bit>
#include <tuple>

#include "lib/host/interfaces.hpp"

namespace ibmedic::rdma {

constexpr std::uint16_t kPartitionBits = 0x7fff;

std::optional<GidEntry> choose_gid(std::span<const GidEntry> table,
                                   std::optional<std::uint8_t> wanted_index) {
  const auto rank = [](const GidEntry& entry) {
    return std::tuple(!entry.roce_v2, !host::is_ipv4(entry.gid), host::is_link_local(entry.gid),
                      entry.index);
  };
  std::optional<GidEntry> best;
  for (const GidEntry& entry : table) {
    const bool allowed = entry.gid != Gid{} && (!wanted_index || entry.index == *wanted_index);
    if (allowed && (!best || rank(entry) < rank(*best))) {
      best = entry;
    }
  }
  return best;
}

std::optional<int> choose_pkey(std::span<const std::uint16_t> table,
                               std::optional<std::uint16_t> wanted) {
  const auto rank = [](std::uint16_t pkey) {
    return std::pair((pkey & kFullMember) == 0, (pkey & kPartitionBits) != kPartitionBits);
  };
  std::optional<int> best;
  for (int index = 0; index < std::ssize(table); ++index) {
    const std::uint16_t partition = table[index] & kPartitionBits;
    const bool allowed = partition != 0 && (!wanted || partition == (*wanted & kPartitionBits));
    if (allowed && (!best || rank(table[index]) < rank(table[*best]))) {
      best = index;
    }
  }
  return best;
}

std::uint8_t traffic_class_of(const PortInfo& from, const PathOptions& options) {
  constexpr std::uint8_t kEcnBits = 0x3;
  constexpr std::uint8_t kEcnCapable = 0x2;
  // A congested switch marks such a packet, as it does a job's, and drops any other.
  const bool may_mark = !from.infiniband && !from.uses_roce_v1();
  return options.traffic_class |
         (may_mark && (options.traffic_class & kEcnBits) == 0 ? kEcnCapable : 0);
}

ibv_ah_attr make_address_vector(const PortInfo& from, const PortAddress& to,
                                const PathOptions& options, std::uint32_t flow_label) {
  constexpr std::uint32_t kFlowLabelBits = 0xfffff;
  constexpr std::uint8_t kRocePriorityBits = 0x7;
  const bool other_subnet = from.infiniband && !from.address.shares_subnet(to);
  ibv_ah_attr vector{};
  vector.port_num = from.number;
  if (from.infiniband) {
    vector.dlid = other_subnet && to.flid() != 0 ? to.flid() : to.lid;
  }
  vector.sl = from.infiniband ? options.service_level : options.service_level & kRocePriorityBits;
  if (!from.infiniband || other_subnet || from.address.needs_grh || to.needs_grh) {
    vector.is_global = 1;
    std::ranges::copy(to.gid, vector.grh.dgid.raw);
    vector.grh.sgid_index = from.gid_index;
    vector.grh.hop_limit = 255;
    vector.grh.traffic_class = traffic_class_of(from, options);
    vector.grh.flow_label = flow_label & kFlowLabelBits;
  }
  return vector;
}

bool is_unicast(const PortInfo& from, const PortAddress& to) {
  constexpr std::uint16_t kFirstMulticastLid = 0xc000;
  constexpr std::uint8_t kIpv6Multicast = 0xff;
  constexpr std::uint8_t kFirstIpv4Multicast = 224;  // broadcast is above it too
  if (to.gid[0] == kIpv6Multicast) {
    return false;
  }
  if (from.infiniband) {
    return to.lid != 0 && to.lid < kFirstMulticastLid;
  }
  if (host::is_ipv4(from.address.gid)) {
    return host::is_ipv4(to.gid) && to.gid[12] != 0 && to.gid[12] < kFirstIpv4Multicast;
  }
  return !host::is_ipv4(to.gid) && to.gid != Gid{};
}

ibv_mtu path_mtu(const PortAddress& one, const PortAddress& other) {
  const std::uint32_t bytes = std::clamp(std::min(one.mtu, other.mtu), 256U, 4096U);
  return static_cast<ibv_mtu>(std::bit_width(bytes / 256));
}

}  // namespace ibmedic::rdma
