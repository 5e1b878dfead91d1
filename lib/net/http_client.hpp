#pragma once

#include <string>

#include "lib/async/worker.hpp"
#include "lib/base/url.hpp"

namespace ibmedic::net {

struct HttpRequest {
  Url url;
  std::string body;
  std::string authorization;
  std::string method = "POST";
  std::string content_type = "application/json";
  std::string ca_file;  // empty: the authorities that this host trusts
};

struct HttpAnswer {
  unsigned status = 0;
  std::string body;

  [[nodiscard]] bool ok() const { return status / 100 == 2; }
};

// Of "USER:PASSWORD"; empty for none.
std::string basic_authorization(const std::string& credentials);

// Throws Error, or what the libraries throw, where no answer comes.
Task<HttpAnswer> send_request(Worker resolver, HttpRequest request, Instant deadline);

}  // namespace ibmedic::net
