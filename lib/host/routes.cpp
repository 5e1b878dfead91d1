#include "lib/host/routes.hpp"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/socket.h>

#include <array>

#include "lib/host/files.hpp"
#include "lib/host/interfaces.hpp"
#include "lib/host/netlink.hpp"

namespace ibmedic::host {

std::optional<Route> find_route(const Gid& from, const Gid& to, unsigned interface) {
  const std::size_t size = is_ipv4(to) ? 4 : to.size();
  const auto bits = static_cast<unsigned char>(8 * size);
  const rtmsg header{static_cast<unsigned char>(is_ipv4(to) ? AF_INET : AF_INET6), bits, bits};
  netlink::Bytes request = netlink::attribute(RTA_DST, netlink::View(to).last(size));
  netlink::append(request, netlink::attribute(RTA_SRC, netlink::View(from).last(size)));
  netlink::append(request, netlink::attribute(RTA_OIF, netlink::bytes_of(interface)));
  const netlink::Bytes reply =
      netlink::ask(NETLINK_ROUTE, RTM_GETROUTE, netlink::bytes_of(header), request);
  if (reply.empty()) {
    return std::nullopt;
  }
  return Route{netlink::first_in<unsigned>(netlink::find_attribute(reply, RTA_OIF)),
               !netlink::find_attribute(reply, RTA_GATEWAY).empty() ||
                   !netlink::find_attribute(reply, RTA_VIA).empty()};
}

bool answers_any_arp(unsigned interface) {
  const std::filesystem::path settings = "/proc/sys/net/ipv4/conf";
  std::array<char, IF_NAMESIZE> name{};
  if (if_indextoname(interface, name.data()) == nullptr) {
    return false;
  }
  // The greater of the two counts. With arp_filter, the routes choose which interface answers.
  const auto is_off = [&](const char* setting) {
    return number_in<int>(settings / "all" / setting) == 0 &&
           number_in<int>(settings / name.data() / setting) == 0;
  };
  return is_off("arp_ignore") && is_off("arp_filter");
}

}  // namespace ibmedic::host
