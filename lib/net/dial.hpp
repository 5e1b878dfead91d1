#pragma once

#include <cstdint>
#include <string>

#include "lib/async/worker.hpp"
#include "lib/net/listener.hpp"

namespace ibmedic::net {

// Tries each address of the host. A name's look-up blocks, and so runs on `resolver`. Throws Error.
Task<Tcp::socket> dial_tcp(Worker resolver, std::string host, std::uint16_t port, Instant deadline);

}  // namespace ibmedic::net
