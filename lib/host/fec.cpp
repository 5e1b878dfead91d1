#include "lib/host/fec.hpp"

#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <vector>

namespace ibmedic::host {
namespace {

using Bytes = std::vector<std::uint8_t>;
using View = std::span<const std::uint8_t>;

template <typename Value>
View bytes_of(const Value& value) {
  return {reinterpret_cast<const std::uint8_t*>(&value), sizeof value};
}

View bytes_of(const std::string& text) {
  return {reinterpret_cast<const std::uint8_t*>(text.c_str()), text.size() + 1};
}

// 0 where the bytes are too few.
template <typename Value>
Value first_in(View bytes) {
  Value value{};
  if (bytes.size() >= sizeof value) {
    std::memcpy(&value, bytes.data(), sizeof value);
  }
  return value;
}

void append(Bytes& bytes, View more) { bytes.insert(bytes.end(), more.begin(), more.end()); }

Bytes attribute(std::uint16_t type, View content) {
  Bytes bytes;
  append(bytes, bytes_of(nlattr{static_cast<std::uint16_t>(NLA_HDRLEN + content.size()), type}));
  append(bytes, content);
  bytes.resize(NLA_ALIGN(bytes.size()));
  return bytes;
}

// Empty where there is none.
View find_attribute(View bytes, int type) {
  while (true) {
    const auto header = first_in<nlattr>(bytes);
    if (header.nla_len < NLA_HDRLEN || header.nla_len > bytes.size()) {
      return {};
    }
    if ((header.nla_type & NLA_TYPE_MASK) == type) {
      return bytes.first(header.nla_len).subspan(NLA_HDRLEN);
    }
    bytes = bytes.subspan(std::min<std::size_t>(NLA_ALIGN(header.nla_len), bytes.size()));
  }
}

// The attributes of the reply; none after an error. The kernel has answered when send() returns.
Bytes ask(std::uint16_t family, std::uint8_t command, View attributes) {
  constexpr std::size_t kHeaders = NLMSG_HDRLEN + GENL_HDRLEN;
  Bytes request;
  append(request, bytes_of(nlmsghdr{static_cast<std::uint32_t>(kHeaders + attributes.size()),
                                    family, NLM_F_REQUEST}));
  append(request, bytes_of(genlmsghdr{command, 1}));
  append(request, attributes);
  const int descriptor = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);
  if (descriptor < 0) {
    return {};
  }
  Bytes reply(32 << 10);
  const ssize_t size = send(descriptor, request.data(), request.size(), 0) < 0
                           ? 0
                           : recv(descriptor, reply.data(), reply.size(), MSG_DONTWAIT);
  close(descriptor);
  if (size < static_cast<ssize_t>(kHeaders) || first_in<nlmsghdr>(reply).nlmsg_type != family) {
    return {};
  }
  return {reply.begin() + kHeaders, reply.begin() + size};
}

}  // namespace

std::map<std::string, std::uint64_t> parse_fec_reply(View attributes) {
  constexpr std::array<std::pair<int, const char*>, 3> kNames{
      {{ETHTOOL_A_FEC_STAT_CORRECTED, "fec_corrected_blocks"},
       {ETHTOOL_A_FEC_STAT_UNCORR, "fec_uncorrectable_blocks"},
       {ETHTOOL_A_FEC_STAT_CORR_BITS, "fec_corrected_bits"}}};
  std::map<std::string, std::uint64_t> statistics;
  const View all = find_attribute(attributes, ETHTOOL_A_FEC_STATS);
  for (const auto& [type, name] : kNames) {
    // The total comes first, and then each lane's.
    if (const View values = find_attribute(all, type); values.size() >= sizeof(std::uint64_t)) {
      statistics[name] = first_in<std::uint64_t>(values);
    }
  }
  return statistics;
}

std::map<std::string, std::uint64_t> fec_statistics(const std::string& interface) {
  const Bytes about =
      ask(GENL_ID_CTRL, CTRL_CMD_GETFAMILY,
          attribute(CTRL_ATTR_FAMILY_NAME, bytes_of(std::string(ETHTOOL_GENL_NAME))));
  const auto family = first_in<std::uint16_t>(find_attribute(about, CTRL_ATTR_FAMILY_ID));
  if (family == 0) {
    return {};
  }
  Bytes header = attribute(ETHTOOL_A_HEADER_DEV_NAME, bytes_of(interface));
  append(header,
         attribute(ETHTOOL_A_HEADER_FLAGS,
                   bytes_of(std::uint32_t{ETHTOOL_FLAG_STATS | ETHTOOL_FLAG_COMPACT_BITSETS})));
  return parse_fec_reply(
      ask(family, ETHTOOL_MSG_FEC_GET, attribute(ETHTOOL_A_FEC_HEADER | NLA_F_NESTED, header)));
}

}  // namespace ibmedic::host
