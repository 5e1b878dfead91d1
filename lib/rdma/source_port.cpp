#include "lib/rdma/source_port.hpp"

#include "lib/host/files.hpp"
#include "lib/host/interfaces.hpp"

namespace ibmedic::rdma {
namespace {

constexpr std::uint32_t kLowestPort = 0xc000;
constexpr unsigned kPortBits = 14;

}  // namespace

SourcePortRule source_port_rule(std::uint32_t vendor, std::uint32_t part) {
  constexpr std::uint32_t kMellanox = 0x02c9;
  constexpr std::uint32_t kFirstOfMlx5 = 0x1011;
  constexpr std::uint32_t kSoftRoce = 0xffffff;
  return vendor == kSoftRoce                           ? SourcePortRule::kQpNumber
         : vendor == kMellanox && part >= kFirstOfMlx5 ? SourcePortRule::kFlowLabel
                                                       : SourcePortRule::kUnknown;
}

std::uint16_t source_port_of_label(std::uint32_t label) {
  return kLowestPort | ((label & ~kLowestPort & UINT16_MAX) ^ (label >> kPortBits));
}

std::uint16_t source_port_of_qp(std::uint32_t qpn) {
  constexpr std::uint32_t kGoldenRatio = 0x61c88647;
  return kLowestPort + ((qpn * kGoldenRatio) >> (32 - kPortBits));
}

bool is_routed(const PortInfo& from, const Gid& to) {
  constexpr int kBitsBeforeIpv4 = 96;
  if (from.infiniband || from.subnet.empty() || from.uses_roce_v1()) {
    return false;
  }
  const int bits =
      host::leading_number<int>(std::string_view(from.subnet).substr(from.subnet.find('/') + 1))
          .value_or(0);
  return host::is_ipv4(to) == host::is_ipv4(from.address.gid) &&
         host::format_subnet(to, bits + (host::is_ipv4(to) ? kBitsBeforeIpv4 : 0)) != from.subnet;
}

int count_hops(std::span<const std::byte> header, bool ipv4) {
  // An IPv4 header fills the second half. The sender's kernel may put its own limit for ours.
  const int left = std::to_integer<int>(header[ipv4 ? 28 : 7]);
  return (left <= 64 ? 64 : left <= 128 ? 128 : 255) - left;
}

}  // namespace ibmedic::rdma
