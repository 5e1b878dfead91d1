#include "lib/mad/subnet_manager.hpp"

#include "lib/base/error.hpp"
#include "lib/mad/attributes.hpp"
#include "lib/mad/client.hpp"
#include "lib/mad/umad_wire.hpp"

namespace ibmedic::mad {

std::optional<std::uint64_t> subnet_manager_guid(const std::string& device, int port,
                                                 std::uint16_t sm_lid,
                                                 const std::string& m_key_file) {
  if (sm_lid == 0 || sm_lid > fabric::kMaxUnicastLid) {
    return std::nullopt;
  }
  try {
    const auto wire = open_umad({.device = device, .port = port}, m_key_file);
    // NodeInfo rather than SMInfo: the port answers that itself, however busy the manager is.
    const Reply reply = Client(*wire).ask({.route = Route::kByLid, .lid = sm_lid});
    return reply.answered() ? std::optional(decode_node_info(reply).port_guid) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace ibmedic::mad
