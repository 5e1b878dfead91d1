#pragma once

#include "lib/diagnosis/detect/loss/window.hpp"

// A trunk or a switch that the model lacks looks like the cables of the hosts behind it. Pings that
// stay within a leaf tell these apart. With no topology, hosts that are next by name are taken to
// share theirs.
namespace ibmedic::diagnosis {

enum class Standing : std::uint8_t {
  kProved,
  kOpen,
  kBeyondLeaf,  // its near pairs are spared
  kShared,      // its neighbours by name lose as it does
};

// `is_explained` tells the pairs whose losses another fault accounts for. A cable that is to have
// got worse must show more than its `known_rate`.
Standing judge_own_cable(const Scope& scope, const Window& window, const localise::Fault& cable,
                         double known_rate, const std::function<bool(paths::Pair)>& is_explained);

// A switch, a trunk or the fabric.
Standing judge_shared_part(const Scope& scope, const Window& window, const localise::Fault& fault);

// The ports on its leaf, or next to it by name.
std::vector<paths::EndpointId> near_ports(const Scope& scope, paths::EndpointId port);

}  // namespace ibmedic::diagnosis
