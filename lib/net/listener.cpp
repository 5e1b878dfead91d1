#include "lib/net/listener.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <boost/asio/ip/v6_only.hpp>

namespace ibmedic::net {

Tcp::acceptor listen_on(const Executor& executor, const std::string& address, std::uint16_t port) {
  try {
    if (!address.empty()) {
      return {executor, {asio::ip::make_address(address), port}};
    }
    Tcp::acceptor acceptor(executor);
    boost::system::error_code no_ipv6;
    no_ipv6 = acceptor.open(Tcp::v6(), no_ipv6);
    if (no_ipv6) {
      acceptor.open(Tcp::v4());
    } else {
      acceptor.set_option(asio::ip::v6_only(false));
    }
    acceptor.set_option(Tcp::acceptor::reuse_address(true));
    acceptor.bind({no_ipv6 ? Tcp::v4() : Tcp::v6(), port});
    acceptor.listen();
    return acceptor;
  } catch (const boost::system::system_error& error) {
    throw NetError(fmt::format("cannot listen on {}{}port {}: {}", address,
                               address.empty() ? "" : " ", port, error.code().message()));
  }
}

void require_free(const Executor& executor, const std::string& address, std::uint16_t port) {
  listen_on(executor, address, port);
}

std::string remote_address(const Tcp::socket& socket) {
  boost::system::error_code error;
  asio::ip::address address = socket.remote_endpoint(error).address();
  if (error) {
    throw NetError(error.message());
  }
  if (address.is_v6() && address.to_v6().is_v4_mapped()) {
    address = asio::ip::make_address_v4(asio::ip::v4_mapped, address.to_v6());
  }
  return address.is_loopback() ? "" : address.to_string();
}

Task<> serve_client(Task<> handler, [[maybe_unused]] std::shared_ptr<void> ticket) {
  try {
    co_await std::move(handler);
  } catch (const NetError& error) {
    spdlog::debug("a client left: {}", error.what());
  }
}

}  // namespace ibmedic::net
