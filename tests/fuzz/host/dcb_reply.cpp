#include <linux/dcbnl.h>

#include "lib/host/netlink.hpp"
#include "lib/host/qos.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace ibmedic {

void fuzz(std::string_view input) {
  using host::netlink::attribute;
  using host::netlink::bytes_of;
  const dcb_app app{IEEE_8021QAZ_APP_SEL_DSCP, 3, 26};
  auto ieee = attribute(DCB_ATTR_IEEE_APP_TABLE, attribute(DCB_ATTR_IEEE_APP, bytes_of(app)));
  host::netlink::append(ieee, attribute(DCB_ATTR_IEEE_PFC, bytes_of(ieee_pfc{8, 8})));
  const auto whole = attribute(DCB_ATTR_IEEE, ieee);
  const std::string reply = edited({whole.begin(), whole.end()}, input);
  const auto dcb = host::parse_dcb_reply(host::netlink::Bytes(reply.begin(), reply.end()));
  require(dcb ? !describe(*dcb).empty() : input.size() >= 3);
}

}  // namespace ibmedic
