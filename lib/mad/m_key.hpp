#pragma once

#include <cstdint>
#include <string>

namespace ibmedic::mad {

// The number in that file, as OpenSM's configuration writes it; 0 for no file. Throws InputError.
std::uint64_t read_m_key(const std::string& file);

}  // namespace ibmedic::mad
