#include <linux/ethtool_netlink.h>
#include <linux/netlink.h>

#include <array>
#include <vector>

#include "lib/host/fec.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace ibmedic {

void fuzz(std::string_view input) {
  constexpr std::array<std::uint16_t, 14> kReply{
      28, ETHTOOL_A_FEC_STATS | NLA_F_NESTED, 12, ETHTOOL_A_FEC_STAT_CORRECTED, 9, 0, 0, 0,
      12, ETHTOOL_A_FEC_STAT_UNCORR,          1};
  const std::string reply =
      edited({reinterpret_cast<const char*>(kReply.data()), sizeof kReply}, input);
  const std::vector<std::uint8_t> bytes(reply.begin(), reply.end());
  const std::size_t found = host::parse_fec_reply(bytes).size();
  require(input.size() < 3 ? found == 2 : found <= 3);
}

}  // namespace ibmedic
