#include "probes/datagram.hpp"

#include <boost/endian/arithmetic.hpp>
#include <cstring>

#include "lib/base/random.hpp"
#include "lib/rdma/memory.hpp"

namespace ibmedic::probes {
namespace {

namespace endian = boost::endian;

constexpr std::uint32_t kMagic = 0x69626d31;
constexpr std::uint16_t kReply = 1;
constexpr std::uint16_t kDamaged = 2;
constexpr std::uint16_t kLeaving = 4;
constexpr std::uint16_t kNeedsGrh = 8;
constexpr std::uint16_t kLoses = 16;
constexpr unsigned kFlowShift = 8;
constexpr unsigned kHopsShift = 12;

struct Header {
  endian::big_uint32_t magic;
  endian::big_uint16_t flags;
  endian::big_uint16_t lid;
  endian::big_uint64_t from;
  endian::big_uint64_t to;
  endian::big_uint32_t sequence;
  endian::big_uint32_t delay_ns_or_qpn;
  Gid gid;
  endian::big_uint32_t checksum;

  std::uint32_t sum() const {
    return stable_hash({reinterpret_cast<const char*>(this), sizeof *this - sizeof checksum});
  }
  bool valid() const { return magic == kMagic && checksum == sum(); }
};

using Headers = std::array<Header, 2>;
static_assert(sizeof(Headers) == 104 && sizeof(Headers) <= kSmallProbeBytes);

}  // namespace

void encode(const Datagram& datagram, std::span<std::byte> bytes) {
  const std::uint16_t flags = (datagram.reply ? kReply : 0) | (datagram.damaged ? kDamaged : 0) |
                              (datagram.leaving ? kLeaving : 0) |
                              (datagram.needs_grh ? kNeedsGrh : 0) | (datagram.loses ? kLoses : 0) |
                              (datagram.flow << kFlowShift) | (datagram.hops << kHopsShift);
  Header header{kMagic,
                flags,
                datagram.lid,
                datagram.from,
                datagram.to,
                datagram.sequence,
                datagram.reply ? datagram.delay_ns : datagram.qpn,
                datagram.gid,
                0};
  header.checksum = header.sum();
  const Headers headers = {header, header};
  std::memcpy(bytes.data(), &headers, sizeof headers);
  rdma::fill_pattern(bytes.subspan(sizeof headers), datagram.from + datagram.sequence);
}

std::optional<Datagram> decode(std::span<const std::byte> bytes) {
  Headers headers{};
  if (bytes.size() < kSmallProbeBytes) {
    return std::nullopt;
  }
  std::memcpy(&headers, bytes.data(), sizeof headers);
  const Header& header = headers[headers[0].valid() ? 0 : 1];
  if (!header.valid()) {
    return std::nullopt;
  }
  const bool intact =
      headers[0].valid() && headers[1].valid() &&
      !rdma::first_mismatch(bytes.subspan(sizeof headers), header.from + header.sequence);
  const bool reply = (header.flags & kReply) != 0;
  const std::uint32_t figure = header.delay_ns_or_qpn;
  return Datagram{.reply = reply,
                  .damaged = (header.flags & kDamaged) != 0 || !intact,
                  .leaving = (header.flags & kLeaving) != 0,
                  .from = header.from,
                  .to = header.to,
                  .sequence = header.sequence,
                  .delay_ns = reply ? figure : 0,
                  .qpn = reply ? 0 : figure,
                  .lid = header.lid,
                  .gid = header.gid,
                  .needs_grh = (header.flags & kNeedsGrh) != 0,
                  .flow = static_cast<Flow>((header.flags >> kFlowShift) % kMostFlows),
                  .hops = static_cast<std::uint8_t>((header.flags >> kHopsShift) % (kMostHops + 1)),
                  .loses = (header.flags & kLoses) != 0};
}

}  // namespace ibmedic::probes
