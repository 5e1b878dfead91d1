#pragma once

#include <cstdint>
#include <string>

namespace ibmedic {

struct Url {
  bool tls = false;
  std::string host;
  std::uint16_t port = 0;
  std::string path;  // with no slash at its end

  [[nodiscard]] std::string authority() const {
    return (host.find(':') == std::string::npos ? host : '[' + host + ']') + ':' +
           std::to_string(port);
  }
};

}  // namespace ibmedic
