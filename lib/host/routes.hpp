#pragma once

#include <optional>

#include "lib/host/port.hpp"

namespace ibmedic::host {

struct Route {
  unsigned interface = 0;
  bool has_gateway = false;
};

// As `ip route get TO from FROM oif INTERFACE`, where 0 is any interface. It blocks.
std::optional<Route> find_route(const Gid& from, const Gid& to, unsigned interface);

// Whether an interface answers ARP for the addresses of the host's other interfaces too.
bool answers_any_arp(unsigned interface);

}  // namespace ibmedic::host
