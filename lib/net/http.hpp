#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "lib/async/task.hpp"
#include "lib/net/keys.hpp"

namespace ibmedic::net {

struct HttpReply {
  unsigned status = 200;
  std::string body;
  std::string content_type = "application/json";
};

// Who may read. With no tokens, a program on this host may.
struct HttpAccess {
  Secrets tokens;
  bool open = false;
  std::string address;  // to listen on; empty: all

  // `authorization` is the header's value: a Bearer token, or Basic with the token as password.
  bool admits(std::string_view authorization) const;
};

// A path that ends in a slash, other than the root, takes all below it, and its handler gets the
// rest.
using HttpRoutes = std::map<std::string, std::function<HttpReply(std::string_view)>, std::less<>>;

// For answers that must be waited for. The handler gets the query's parameters, decoded.
using HttpQuery = std::map<std::string, std::string>;
using HttpQueries = std::map<std::string, std::function<Task<HttpReply>(HttpQuery)>, std::less<>>;

HttpQuery parse_query(std::string text);

// `why` is text of our own, which needs no escapes.
HttpReply refusal(unsigned status, std::string_view why);

// Answers GET and HEAD. Throws NetError where the port is taken.
void serve_http(const Executor& executor, std::uint16_t port, HttpAccess access, HttpRoutes routes,
                HttpQueries queries = {});

}  // namespace ibmedic::net
