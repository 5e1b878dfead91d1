#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace ibmedic::mad {

// The port GUID of the master subnet manager of a local port, which tells apart fabrics that share
// their prefix and LIDs. Blocks for at most 2 s. No value without umad access, the
// key, or an answer.
std::optional<std::uint64_t> subnet_manager_guid(const std::string& device, int port,
                                                 std::uint16_t sm_lid,
                                                 const std::string& m_key_file);

}  // namespace ibmedic::mad
