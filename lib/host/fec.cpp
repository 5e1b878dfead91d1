#include "lib/host/fec.hpp"

#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>

#include <array>

#include "lib/host/netlink.hpp"

namespace ibmedic::host {
namespace {

using netlink::append;
using netlink::attribute;
using netlink::Bytes;
using netlink::bytes_of;
using netlink::find_attribute;
using netlink::first_in;
using netlink::View;

Bytes ask(std::uint16_t family, std::uint8_t command, View attributes) {
  return netlink::ask(NETLINK_GENERIC, family, bytes_of(genlmsghdr{command, 1}), attributes);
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
