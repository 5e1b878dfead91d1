#include "lib/host/qos.hpp"

#include <fmt/format.h>
#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <vector>

#include "lib/host/files.hpp"
#include "lib/host/netlink.hpp"

namespace ibmedic::host {
namespace {

// Where nothing maps a DSCP, its first three bits are its priority.
std::uint8_t plain_priority(std::size_t dscp) { return dscp / 8; }

}  // namespace

std::optional<Dcb> parse_dcb_reply(netlink::View attributes) {
  const netlink::View ieee = netlink::find_attribute(attributes, DCB_ATTR_IEEE);
  const netlink::View pfc = netlink::find_attribute(ieee, DCB_ATTR_IEEE_PFC);
  if (pfc.size() < sizeof(ieee_pfc)) {
    return std::nullopt;
  }
  Dcb dcb{.pfc = netlink::first_in<ieee_pfc>(pfc).pfc_en};
  for (std::size_t dscp = 0; dscp < dcb.priorities.size(); ++dscp) {
    dcb.priorities.at(dscp) = plain_priority(dscp);
  }
  for (const netlink::View entry : netlink::find_attributes(
           netlink::find_attribute(ieee, DCB_ATTR_IEEE_APP_TABLE), DCB_ATTR_IEEE_APP)) {
    const auto app = netlink::first_in<dcb_app>(entry);
    if (app.selector == IEEE_8021QAZ_APP_SEL_DSCP && app.protocol < dcb.priorities.size() &&
        app.priority < dcb.pfc.size()) {
      dcb.trusts_dscp = true;
      dcb.priorities.at(app.protocol) = app.priority;
    }
  }
  return dcb;
}

std::optional<Dcb> read_dcb(const std::string& interface) {
  return parse_dcb_reply(netlink::ask(
      NETLINK_ROUTE, RTM_GETDCB, netlink::bytes_of(dcbmsg{AF_UNSPEC, DCB_CMD_IEEE_GET}),
      netlink::attribute(DCB_ATTR_IFNAME, netlink::bytes_of(interface))));
}

Qos read_qos(const std::filesystem::path& adapter, int port,
             const std::filesystem::path& interface) {
  constexpr std::string_view kForced = "Global tclass=";
  Qos qos;
  for (std::size_t priority = 0; priority < qos.without_ecn.size(); ++priority) {
    for (const char* role : {"roce_np", "roce_rp"}) {
      if (number_in<int>(interface / "ecn" / role / "enable" / std::to_string(priority)) == 0) {
        qos.without_ecn.set(priority);
      }
    }
  }
  if (const std::string text = text_in(adapter / "tc" / std::to_string(port) / "traffic_class");
      text.starts_with(kForced)) {
    qos.traffic_class = leading_number<std::uint8_t>(std::string_view(text).substr(kForced.size()));
  }
  return qos;
}

std::string describe(Priorities priorities) {
  std::vector<std::size_t> numbers;
  for (std::size_t priority = 0; priority < priorities.size(); ++priority) {
    numbers.resize(numbers.size() + (priorities[priority] ? 1 : 0), priority);
  }
  return numbers.empty() ? "none" : fmt::format("{}", fmt::join(numbers, " and "));
}

std::string describe(const Dcb& dcb) {
  std::string text =
      fmt::format("PFC on {}, {} trusted", describe(dcb.pfc), dcb.trusts_dscp ? "DSCP" : "PCP");
  for (std::size_t dscp = 0; dscp < dcb.priorities.size(); ++dscp) {
    if (dcb.priorities.at(dscp) != plain_priority(dscp)) {
      text += fmt::format(", DSCP {} to {}", dscp, dcb.priorities.at(dscp));
    }
  }
  return text;
}

}  // namespace ibmedic::host
