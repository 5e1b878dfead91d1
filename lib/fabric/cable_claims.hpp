#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "lib/fabric/line_reader.hpp"
#include "lib/fabric/size_limit.hpp"
#include "lib/fabric/topology.hpp"

namespace ibmedic::fabric {

inline constexpr PortNumber kMaxPortNumber = 254;
inline constexpr std::uint8_t kMaxLmc = 7;

// What one line of ibnetdiscover's output says: this port is cabled to that one.
struct CableClaim {
  PortRef from;
  std::string peer;  // as in ClaimedCables::ids
  PortNumber peer_port = 0;
  Rate rate;
  std::size_t line = 0;
};

// A file's nodes, before they are cabled.
struct ClaimedCables {
  Topology topology;
  std::vector<std::string> ids;  // by node: what the file calls it
  std::vector<CableClaim> claims;
  SizeLimit size;
};

// ibnetdiscover lists each cable from both ends, so one that lacks its twin shows that the file is
// cut short or edited. Throws InputError then.
Topology connect_claims(ClaimedCables claimed, const LineReader& file);

}  // namespace ibmedic::fabric
