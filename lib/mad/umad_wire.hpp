#pragma once

#include <memory>
#include <string>

#include "lib/mad/local_port.hpp"
#include "lib/mad/wire.hpp"

namespace ibmedic::mad {

// These throw Error, with the cause and its remedy, where the port may not be used.
std::unique_ptr<Wire> open_umad(const LocalPort& local, std::uint64_t m_key);

// With no file, there is no key.
std::unique_ptr<Wire> open_umad(const PortChoice& wanted, const std::string& m_key_file);

}  // namespace ibmedic::mad
