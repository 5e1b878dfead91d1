#include "daemon/protocol/packed.hpp"

#include <algorithm>
#include <boost/endian/arithmetic.hpp>

namespace ibmedic::protocol {
namespace {

namespace endian = boost::endian;

struct PackedTally {
  endian::little_uint64_t peer;
  endian::little_uint32_t sent, lost, sent_large, lost_large, corrupt;
  endian::little_float32_t min_rtt_us;
};

struct PackedProgress {
  endian::little_uint64_t port;
  endian::little_uint32_t answered;
  std::uint8_t load, timestamps;
};

struct PackedPeer {
  endian::little_uint64_t epoch;
  endian::little_uint32_t qpn, mtu;
  endian::little_uint16_t port, lid, pkey, agent_port;
  Gid gid;
  endian::little_float32_t gbps;
  std::uint8_t needs_grh, trial, near, standing, retest, faster;
};

template <typename Packed>
void append(std::vector<std::uint8_t>& bytes, const Packed& packed) {
  const auto* const first = reinterpret_cast<const std::uint8_t*>(&packed);
  bytes.insert(bytes.end(), first, first + sizeof packed);
}

// What the bytes lack is 0.
template <typename Packed>
Packed read(std::span<const std::uint8_t> bytes) {
  Packed packed{};
  std::ranges::copy(bytes.first(std::min(bytes.size(), sizeof packed)),
                    reinterpret_cast<std::uint8_t*>(&packed));
  return packed;
}

}  // namespace

std::vector<std::uint8_t> pack_tallies(std::span<const Tally> tallies) {
  std::vector<std::uint8_t> bytes;
  bytes.reserve(tallies.size() * sizeof(PackedTally));
  for (const Tally& one : tallies) {
    append(bytes, PackedTally{one.peer, one.sent, one.lost, one.sent_large, one.lost_large,
                              one.corrupt, one.min_rtt_us});
  }
  return bytes;
}

std::vector<Tally> unpack_tallies(std::span<const std::uint8_t> bytes) {
  // Far above any real batch, and low enough for sums not to overflow.
  constexpr std::uint32_t kMostSent = 100'000;
  constexpr std::size_t kMostPeers = 1024;
  constexpr float kLongestRoundTripUs = 1e9;
  std::vector<Tally> tallies(std::min(bytes.size() / sizeof(PackedTally), kMostPeers));
  for (Tally& tally : tallies) {
    const auto packed = read<PackedTally>(bytes);
    bytes = bytes.subspan(sizeof packed);
    tally.peer = packed.peer;
    tally.sent = std::min(packed.sent.value(), kMostSent);
    tally.lost = std::min(packed.lost.value(), tally.sent);
    tally.sent_large = std::min(packed.sent_large.value(), tally.sent);
    tally.lost_large = std::min({packed.lost_large.value(), tally.sent_large, tally.lost});
    tally.corrupt = std::min(packed.corrupt.value(), tally.sent - tally.lost);
    const float time = packed.min_rtt_us;
    tally.min_rtt_us = time > 0 ? std::min(time, kLongestRoundTripUs) : 0;
  }
  return tallies;
}

std::vector<std::uint8_t> pack_progress(std::span<const PortProgress> ports) {
  std::vector<std::uint8_t> bytes;
  for (const PortProgress& one : ports) {
    append(bytes, PackedProgress{one.port, one.answered, static_cast<std::uint8_t>(one.load),
                                 one.timestamps});
  }
  return bytes;
}

std::vector<PortProgress> unpack_progress(std::span<const std::uint8_t> bytes) {
  constexpr std::size_t kMostPorts = 1024;
  std::vector<PortProgress> ports(std::min(bytes.size() / sizeof(PackedProgress), kMostPorts));
  for (PortProgress& port : ports) {
    const auto packed = read<PackedProgress>(bytes);
    bytes = bytes.subspan(sizeof packed);
    const bool known = packed.load <= static_cast<std::uint8_t>(Load::kBusy);
    port = {packed.port, packed.answered, known ? Load{packed.load} : Load::kUnknown,
            packed.timestamps != 0};
  }
  return ports;
}

std::vector<std::uint8_t> pack_peer(const Peer& peer) {
  const PortAddress& address = peer.address;
  std::vector<std::uint8_t> bytes;
  append(bytes, PackedPeer{peer.epoch, peer.qpn, address.mtu, static_cast<std::uint16_t>(peer.port),
                           address.lid, address.pkey, peer.agent_port, address.gid,
                           static_cast<float>(peer.gbps), address.needs_grh, peer.trial, peer.near,
                           peer.standing, peer.retest, peer.faster});
  return bytes;
}

Peer unpack_peer(std::span<const std::uint8_t> bytes) {
  const auto packed = read<PackedPeer>(bytes);
  return {.port = packed.port,
          .epoch = packed.epoch,
          .qpn = packed.qpn,
          .address = {packed.lid, packed.gid, packed.pkey, packed.mtu, packed.needs_grh != 0},
          .gbps = packed.gbps,
          .agent_port = packed.agent_port,
          .trial = packed.trial != 0,
          .near = packed.near != 0,
          .standing = packed.standing != 0,
          .retest = packed.retest != 0,
          .faster = packed.faster != 0};
}

}  // namespace ibmedic::protocol
