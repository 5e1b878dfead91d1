#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "lib/net/channel.hpp"

namespace ibmedic::net {

using Tcp = asio::ip::tcp;

// With no address, on every one of both families. Throws NetError.
Tcp::acceptor listen_on(const Executor& executor, const std::string& address, std::uint16_t port);

// The other end's address, IPv4 as such, and empty for loopback. Throws NetError.
std::string remote_address(const Tcp::socket& socket);

// Awaits one client's handler, and holds `ticket` meanwhile. A client that goes away is not worth a
// line in the log.
Task<> serve_client(Task<> handler, std::shared_ptr<void> ticket = nullptr);

// Serves clients for ever. The handler must bound them.
template <typename Acceptor, typename Handler>
Task<> accept_clients(Acceptor acceptor, Handler handler) {
  while (true) {
    boost::system::error_code error;
    auto socket = co_await acceptor.async_accept(asio::redirect_error(asio::use_awaitable, error));
    if (error) {
      co_await sleep_for(100ms);  // out of descriptors, as a rule
    } else {
      spawn(acceptor.get_executor(), serve_client(handler(std::move(socket))));
    }
  }
}

}  // namespace ibmedic::net
