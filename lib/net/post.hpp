#pragma once

#include <string>

#include "lib/async/worker.hpp"
#include "lib/base/url.hpp"

namespace ibmedic::net {

struct Post {
  Url url;
  std::string json;
  std::string credentials;  // "USER:PASSWORD", or empty
};

// A server's certificate must be one that this host trusts. Throws Error, also where the status is
// no success.
Task<> post(Worker resolver, Post request, Instant deadline);

}  // namespace ibmedic::net
