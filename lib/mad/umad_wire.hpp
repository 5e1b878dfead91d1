#pragma once

#include <memory>
#include <string>

#include "lib/mad/wire.hpp"

namespace ibmedic::mad {

struct LocalPort {
  std::string device;      // empty: any
  int port = 0;            // 0: any
  std::string m_key_file;  // empty: no key
};

// Opens the InfiniBand port that fits, an active one for choice. Throws Error, with the cause and
// its remedy, where there is none or it may not be used.
std::unique_ptr<Wire> open_umad(const LocalPort& wanted);

}  // namespace ibmedic::mad
