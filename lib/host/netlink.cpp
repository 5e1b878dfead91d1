#include "lib/host/netlink.hpp"

#include <linux/netlink.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

namespace ibmedic::host::netlink {

Bytes attribute(std::uint16_t type, View content) {
  Bytes bytes;
  append(bytes, bytes_of(nlattr{static_cast<std::uint16_t>(NLA_HDRLEN + content.size()), type}));
  append(bytes, content);
  bytes.resize(NLA_ALIGN(bytes.size()));
  return bytes;
}

std::vector<View> find_attributes(View bytes, int type) {
  std::vector<View> found;
  while (true) {
    const auto header = first_in<nlattr>(bytes);
    if (header.nla_len < NLA_HDRLEN || header.nla_len > bytes.size()) {
      return found;
    }
    if ((header.nla_type & NLA_TYPE_MASK) == type) {
      found.push_back(bytes.first(header.nla_len).subspan(NLA_HDRLEN));
    }
    bytes = bytes.subspan(std::min<std::size_t>(NLA_ALIGN(header.nla_len), bytes.size()));
  }
}

View find_attribute(View bytes, int type) {
  const std::vector<View> found = find_attributes(bytes, type);
  return found.empty() ? View() : found.front();
}

// The kernel has answered when send() returns.
Bytes ask(int protocol, std::uint16_t type, View header, View attributes) {
  const auto headers = static_cast<ssize_t>(NLMSG_HDRLEN + header.size());
  Bytes request;
  append(request, bytes_of(nlmsghdr{static_cast<std::uint32_t>(headers + attributes.size()), type,
                                    NLM_F_REQUEST}));
  append(request, header);
  append(request, attributes);
  const int descriptor = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol);
  if (descriptor < 0) {
    return {};
  }
  Bytes reply(32 << 10);
  const ssize_t size = send(descriptor, request.data(), request.size(), 0) < 0
                           ? 0
                           : recv(descriptor, reply.data(), reply.size(), MSG_DONTWAIT);
  close(descriptor);
  if (size < headers || first_in<nlmsghdr>(reply).nlmsg_type == NLMSG_ERROR) {
    return {};
  }
  return {reply.begin() + headers, reply.begin() + size};
}

}  // namespace ibmedic::host::netlink
