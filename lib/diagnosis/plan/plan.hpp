#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "lib/diagnosis/paths/endpoint.hpp"
#include "lib/diagnosis/paths/path_model.hpp"

namespace ibmedic::plan {

inline constexpr std::size_t kMaxPeers = 32;

struct BlindCable {
  enum class Reason : std::uint8_t {
    kNoAgent,   // a host's cable, with no agent behind it
    kNoPeer,    // a host's cable, whose port can reach no other
    kUnrouted,  // a trunk that no route between two agents uses
    kNoRoom,    // a routed trunk that the peers of a port did not stretch to, in some direction
  };

  fabric::LinkId link = fabric::kNoLink;
  Reason reason = Reason::kUnrouted;
};

struct Plan {
  std::vector<paths::Pair> pairs;  // sorted; at most kMaxPeers for each source
  std::vector<BlindCable> blind;   // by link
};

// Chooses who probes whom. The pairs depend on the ports' names, not on their order, and few change
// when a port comes or goes. Ports with up to kMaxPeers possible peers get them all; others get
// fewer than kMaxPeers, which leaves room for extra probes.
Plan make_plan(const paths::PathModel& model, paths::Endpoints endpoints);

// Most of those pairs in a fraction of the time: all but those that are added for thinly probed
// trunks.
std::vector<paths::Pair> basic_pairs(const paths::PathModel& model, paths::Endpoints endpoints);

}  // namespace ibmedic::plan
