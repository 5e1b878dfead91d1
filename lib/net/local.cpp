#include <fmt/format.h>
#include <sys/socket.h>

#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>
#include <filesystem>

#include "lib/net/deadline.hpp"
#include "lib/net/framed.hpp"
#include "lib/net/listener.hpp"

namespace ibmedic::net {
namespace {

namespace fs = std::filesystem;
using Local = asio::local::stream_protocol;

// A last resort. The handler knows the caller, and so can share the room fairly.
constexpr long kMostClients = 1024;

// Any user may send one, so it is below the limit for those who have the key.
constexpr std::size_t kLargestLocalRequest = 2 << 20;

class LocalChannel final : public Framed {
 public:
  LocalChannel(Local::socket socket, std::size_t largest)
      : Framed(largest), socket_(std::move(socket)) {}

 private:
  Task<> write(std::string_view bytes, Instant deadline) override {
    return within(socket_, deadline,
                  asio::async_write(socket_, asio::buffer(bytes), asio::use_awaitable));
  }

  Task<> read(std::span<char> bytes, Instant deadline) override {
    return within(
        socket_, deadline,
        asio::async_read(socket_, asio::buffer(bytes.data(), bytes.size()), asio::use_awaitable));
  }

  Local::socket socket_;
};

uid_t caller_of(Local::socket& socket) {
  ucred caller{.uid = static_cast<uid_t>(-1)};
  socklen_t size = sizeof caller;
  getsockopt(socket.native_handle(), SOL_SOCKET, SO_PEERCRED, &caller, &size);
  return caller.uid;
}

Local::acceptor listen_at(const Executor& executor, const fs::path& path) {
  if (fs::create_directories(path.parent_path())) {
    fs::permissions(path.parent_path(), static_cast<fs::perms>(0755));
  }
  if (fs::is_socket(path)) {
    boost::system::error_code stale;
    stale = Local::socket(executor).connect(path.string(), stale);
    if (!stale) {
      throw NetError("another agent is listening there");
    }
    fs::remove(path);
  }
  Local::acceptor acceptor(executor, path.string());
  fs::permissions(path, static_cast<fs::perms>(0666));
  return acceptor;
}

}  // namespace

void serve_local(const Executor& executor, const std::string& path,
                 std::function<Task<>(ChannelPtr, uid_t)> handler) {
  auto admit = [handler = std::move(handler),
                tickets = std::make_shared<char>()](Local::socket socket) -> Task<> {
    if (const uid_t caller = caller_of(socket); tickets.use_count() <= kMostClients) {
      const auto channel = std::make_shared<LocalChannel>(std::move(socket), kLargestLocalRequest);
      co_await serve_client(handler(channel, caller), tickets);
    }
  };
  try {
    spawn(executor, accept_clients(listen_at(executor, path), std::move(admit)));
  } catch (const std::exception& error) {
    throw NetError(fmt::format("cannot listen on {}: {}", path, error.what()));
  }
}

void require_free(const Executor& executor, const std::string& path) {
  try {
    listen_at(executor, path);
    fs::remove(path);
  } catch (const std::exception& error) {
    throw NetError(fmt::format("cannot listen on {}: {}", path, error.what()));
  }
}

Task<ChannelPtr> dial_local(std::string path, Instant deadline) {
  if (path.size() >= sizeof(sockaddr_un::sun_path)) {
    throw NetError("the path is too long for a socket");
  }
  Local::socket socket(co_await asio::this_coro::executor);
  co_await within(socket, deadline, socket.async_connect(path, asio::use_awaitable));
  co_return std::make_shared<LocalChannel>(std::move(socket), kLargestAnswer);
}

}  // namespace ibmedic::net
