#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

namespace ibmedic::mad {

// The number in that file, as OpenSM's configuration writes it; 0 for no file. Throws InputError.
std::uint64_t read_m_key(const std::string& file);

// The VS_Keys, without which a device that has one stays silent to the vendor's queries.
using VendorKeys = std::unordered_map<std::uint64_t, std::uint64_t>;  // by port GUID

// The subnet manager's guid2vskey; none for no file. Throws InputError.
VendorKeys read_vendor_keys(const std::string& file);

}  // namespace ibmedic::mad
