#include "lib/net/dial.hpp"

#include <boost/asio/use_awaitable.hpp>
#include <vector>

#include "lib/net/deadline.hpp"

namespace ibmedic::net {
namespace {

Task<Tcp::socket> connect(std::vector<Tcp::endpoint> endpoints, Instant deadline) {
  std::string failure = "no address";
  for (std::size_t left = endpoints.size(); const Tcp::endpoint& endpoint : endpoints) {
    Tcp::socket socket(co_await asio::this_coro::executor);
    const Instant now = Clock::now();
    try {
      co_await within(socket, now + (deadline - now) / std::int64_t(left--),
                      socket.async_connect(endpoint, asio::use_awaitable));
      co_return socket;
    } catch (const NetError& error) {
      failure = error.what();
    }
  }
  throw NetError(failure);
}

std::vector<Tcp::endpoint> resolve(const Executor& executor, const std::string& host,
                                   std::uint16_t port) {
  boost::system::error_code error;
  const auto found = Tcp::resolver(executor).resolve(host, std::to_string(port),
                                                     Tcp::resolver::numeric_service, error);
  if (error) {
    throw NetError("the name does not resolve");
  }
  return {found.begin(), found.end()};
}

}  // namespace

Task<Tcp::socket> dial_tcp(Worker resolver, std::string host, std::uint16_t port,
                           Instant deadline) {
  const auto executor = co_await asio::this_coro::executor;
  boost::system::error_code is_name;
  std::vector<Tcp::endpoint> endpoints = {{asio::ip::make_address(host, is_name), port}};
  if (is_name) {
    endpoints = co_await resolver.run(
        "the name look-up", [=] { return resolve(executor, host, port); },
        (deadline - Clock::now()) * 9 / 10);
  }
  co_return co_await connect(endpoints, deadline);
}

}  // namespace ibmedic::net
