#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "lib/async/task.hpp"
#include "lib/net/keys.hpp"

namespace ibmedic::net {

class NetError : public Error {
 public:
  using Error::Error;
};

// A message was left unread for its size. The channel can still send, to say so.
class TooLarge : public NetError {
 public:
  using NetError::NetError;
};

// A connection that carries whole messages. Its calls throw NetError, also at their deadline, and
// it is closed then.
class Channel {
 public:
  virtual ~Channel() = default;
  virtual Task<> send(std::string message, Instant deadline) = 0;
  virtual Task<std::string> receive(Instant deadline) = 0;
};

using ChannelPtr = std::shared_ptr<Channel>;

struct Connection {
  ChannelPtr channel;
  std::string address;  // the other end's IP address; empty for loopback
};

// TLS 1.3 with the cluster's pre-shared key, in both roles. Copies share their state.
class Cluster {
 public:
  using Handler = std::function<Task<>(Connection)>;

  explicit Cluster(Secrets keys);

  const Secrets& keys() const;
  Task<Connection> dial(std::string host, std::uint16_t port, Instant deadline) const;

  // Listens on all addresses. Port 0 is any free one, and it returns the port. Throws NetError
  // where that is taken. Only clients that have shown the key count against `max_connections`.
  std::uint16_t serve(const Executor& executor, std::uint16_t port, std::size_t max_connections,
                      Handler handler) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// A Unix socket that any user may open. The handler learns who called.
void serve_local(const Executor& executor, const std::string& path,
                 std::function<Task<>(ChannelPtr, uid_t)> handler);
Task<ChannelPtr> dial_local(std::string path, Instant deadline);

// These throw NetError where a server could not listen there. No address is all of them.
void require_free(const Executor& executor, const std::string& address, std::uint16_t port);
void require_free(const Executor& executor, const std::string& path);

// Whether a host's kernel answers a TCP connection, be it with a refusal.
Task<bool> knock(std::string address, std::uint16_t port, Instant deadline);

}  // namespace ibmedic::net
