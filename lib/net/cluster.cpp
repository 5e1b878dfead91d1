#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "lib/async/worker.hpp"
#include "lib/net/client_limit.hpp"
#include "lib/net/deadline.hpp"
#include "lib/net/dial.hpp"
#include "lib/net/tls.hpp"

namespace ibmedic::net {
namespace {

constexpr auto kHandshakeLimit = 10s;

std::string wrong_key(const TlsError& error) {
  return fmt::format("the TLS handshake failed ({}); is the cluster key the same on both?",
                     error.what());
}

// The clients of one port.
class Door {
 public:
  Door(std::shared_ptr<const TlsContext> tls, std::size_t most, Cluster::Handler handler)
      : tls_(std::move(tls)),
        most_(most),
        handler_(std::move(handler)),
        unproven_(std::max<std::size_t>(most / 20, 128)) {}

  Task<> admit(Tcp::socket socket) {
    const std::string address = remote_address(socket);
    const auto channel =
        std::make_shared<TlsChannel>(*tls_, std::move(socket), TlsChannel::Role::kServer);
    try {
      const ClientLimit::Place place(unproven_, address, channel->socket());
      co_await channel->shake_hands(Clock::now() + kHandshakeLimit);
    } catch (const TlsError& error) {
      complain(address, wrong_key(error));
      co_return;
    }
    if (std::cmp_greater(tickets_.use_count(), most_)) {
      complain(address, fmt::format("the limit is {} connections", most_));
      co_return;
    }
    co_await serve_client(handler_({channel, address}), tickets_);
  }

 private:
  void complain(const std::string& address, const std::string& why) {
    if (Clock::now() >= next_complaint_) {
      next_complaint_ = Clock::now() + 1min;
      spdlog::warn("refused {}: {}", address.empty() ? "a local client" : address, why);
    }
  }

  std::shared_ptr<const TlsContext> tls_;
  std::size_t most_;
  Cluster::Handler handler_;
  ClientLimit unproven_;
  std::shared_ptr<void> tickets_ = std::make_shared<char>();
  Instant next_complaint_;
};

}  // namespace

struct Cluster::State {
  explicit State(Secrets keys) : tls(std::move(keys)) {}

  TlsContext tls;
  Worker resolver{8};
};

Cluster::Cluster(Secrets keys) : state_(std::make_shared<State>(std::move(keys))) {}

const Secrets& Cluster::keys() const { return state_->tls.keys(); }

Task<Connection> Cluster::dial(std::string host, std::uint16_t port, Instant deadline) const {
  try {
    const auto channel = std::make_shared<TlsChannel>(
        state_->tls, co_await dial_tcp(state_->resolver, host, port, deadline),
        TlsChannel::Role::kClient);
    co_await channel->shake_hands(deadline);
    co_return Connection{channel, remote_address(channel->socket())};
  } catch (const TlsError& error) {
    throw NetError(fmt::format("{} port {}: {}", host, port, wrong_key(error)));
  } catch (const Error& error) {
    throw NetError(fmt::format("{} port {}: {}", host, port, error.what()));
  }
}

std::uint16_t Cluster::serve(const Executor& executor, std::uint16_t port,
                             std::size_t max_connections, Handler handler) const {
  Tcp::acceptor acceptor = listen_on(executor, "", port);
  port = acceptor.local_endpoint().port();
  const auto door = std::make_shared<Door>(std::shared_ptr<const TlsContext>(state_, &state_->tls),
                                           max_connections, std::move(handler));
  spawn(executor, accept_clients(std::move(acceptor), std::bind_front(&Door::admit, door)));
  return port;
}

Task<bool> knock(std::string address, std::uint16_t port, Instant deadline) {
  Tcp::socket socket(co_await asio::this_coro::executor);
  boost::system::error_code error;
  const Tcp::endpoint endpoint(asio::ip::make_address(address, error), port);
  if (!error) {
    co_await within(
        socket, deadline,
        socket.async_connect(endpoint, asio::redirect_error(asio::use_awaitable, error)));
  }
  co_return !error || error == asio::error::connection_refused;
}

}  // namespace ibmedic::net
