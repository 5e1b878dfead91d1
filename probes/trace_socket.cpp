#include "probes/trace_socket.hpp"

#include <netinet/icmp6.h>
#include <netinet/in.h>
#include <netinet/ip_icmp.h>
#include <sys/socket.h>
#include <unistd.h>

// These must come after glibc's own.
#include <linux/errqueue.h>
#include <linux/in6.h>

#include <array>
#include <cstring>

#include "lib/host/interfaces.hpp"
#include "lib/rdma/source_port.hpp"

namespace ibmedic::probes {
namespace {

template <typename Value>
bool set_option(int descriptor, int level, int name, const Value& value) {
  return setsockopt(descriptor, level, name, &value, sizeof value) == 0;
}

sockaddr_in ipv4_address(const Gid& gid, std::uint16_t port) {
  sockaddr_in address{AF_INET, htons(port)};
  std::memcpy(&address.sin_addr, &gid[gid.size() - sizeof address.sin_addr],
              sizeof address.sin_addr);
  return address;
}

sockaddr_in6 ipv6_address(const Gid& gid, std::uint16_t port, std::uint32_t label = 0) {
  sockaddr_in6 address{AF_INET6, htons(port), htonl(label)};
  std::memcpy(&address.sin6_addr, gid.data(), gid.size());
  return address;
}

// A router may quote the packet, which then tells a late answer from that of this hop.
template <typename Address>
bool send_between(int descriptor, const Address& from, const Address& to, std::uint8_t hop) {
  const std::array<std::uint8_t, 16> payload{hop};
  return bind(descriptor, reinterpret_cast<const sockaddr*>(&from), sizeof from) == 0 &&
         sendto(descriptor, payload.data(), payload.size(), 0,
                reinterpret_cast<const sockaddr*>(&to), sizeof to) > 0;
}

std::string sender_of(const cmsghdr& message) {
  struct {
    sock_extended_err error;
    sockaddr_in6 sender;
  } note{};
  std::memcpy(&note, CMSG_DATA(&message), std::min(sizeof note, message.cmsg_len - CMSG_LEN(0)));
  Gid address = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  if (note.error.ee_origin == SO_EE_ORIGIN_ICMP && note.error.ee_type == ICMP_TIME_EXCEEDED) {
    sockaddr_in sender{};
    std::memcpy(&sender, &note.sender, sizeof sender);
    std::memcpy(&address[address.size() - sizeof sender.sin_addr], &sender.sin_addr,
                sizeof sender.sin_addr);
  } else if (note.error.ee_origin == SO_EE_ORIGIN_ICMP6 &&
             note.error.ee_type == ICMP6_TIME_EXCEEDED) {
    std::memcpy(address.data(), &note.sender.sin6_addr, address.size());
  } else {
    return "";
  }
  return host::format_ip(address);
}

}  // namespace

TraceSocket::TraceSocket(const FlowHeader& flow, int hop)
    : descriptor_(socket(host::is_ipv4(flow.to) ? AF_INET : AF_INET6,
                         SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)),
      hop_(hop),
      sent_(descriptor_ >= 0 && (host::is_ipv4(flow.to) ? send_ipv4(flow) : send_ipv6(flow))) {}

TraceSocket::~TraceSocket() {
  if (descriptor_ >= 0) {
    close(descriptor_);
  }
}

bool TraceSocket::send_ipv4(const FlowHeader& flow) const {
  const auto set = [this](int name, auto value) {
    return set_option(descriptor_, SOL_IP, name, value);
  };
  return set(IP_RECVERR, 1) && set(IP_TTL, int{hop_}) && set(IP_TOS, int{flow.traffic_class}) &&
         set(IP_UNICAST_IF, htonl(flow.interface)) &&
         send_between(descriptor_, ipv4_address(flow.from, flow.source_port),
                      ipv4_address(flow.to, rdma::kRocePort), hop_);
}

bool TraceSocket::send_ipv6(const FlowHeader& flow) const {
  const auto set = [this](int name, auto value) {
    return set_option(descriptor_, SOL_IPV6, name, value);
  };
  const sockaddr_in6 to = ipv6_address(flow.to, rdma::kRocePort, flow.label);
  const in6_flowlabel_req lease{to.sin6_addr, to.sin6_flowinfo, IPV6_FL_A_GET, IPV6_FL_S_ANY,
                                IPV6_FL_F_CREATE};
  return set(IPV6_RECVERR, 1) && set(IPV6_UNICAST_HOPS, int{hop_}) &&
         set(IPV6_TCLASS, int{flow.traffic_class}) && set(IPV6_UNICAST_IF, htonl(flow.interface)) &&
         set(IPV6_AUTOFLOWLABEL, 0) &&
         (flow.label == 0 || (set(IPV6_FLOWLABEL_MGR, lease) && set(IPV6_FLOWINFO_SEND, 1))) &&
         send_between(descriptor_, ipv6_address(flow.from, flow.source_port), to, hop_);
}

std::string TraceSocket::answer() const {
  while (sent_) {
    std::uint8_t quoted = hop_;
    iovec payload{&quoted, 1};
    alignas(cmsghdr) std::array<char, 256> control{};
    msghdr message{.msg_iov = &payload,
                   .msg_iovlen = 1,
                   .msg_control = control.data(),
                   .msg_controllen = control.size()};
    if (recvmsg(descriptor_, &message, MSG_ERRQUEUE) < 0) {
      break;
    }
    if (const cmsghdr* note = CMSG_FIRSTHDR(&message); note != nullptr && quoted == hop_) {
      return sender_of(*note);
    }
  }
  return "";
}

}  // namespace ibmedic::probes
