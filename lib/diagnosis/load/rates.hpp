#pragma once

#include <set>
#include <span>

#include "lib/diagnosis/load/site.hpp"

namespace ibmedic::load {

// One direction of a part. Direction 0 of a port or a leaf is out of it.
struct Way {
  std::uint32_t group = 0;  // since rails share the switches of a topology.conf
  paths::Part part;
  unsigned direction = 0;
  auto operator<=>(const Way&) const = default;
};

std::vector<Way> ways_of(const Site& site, paths::Pair flow);

struct Blame {
  Finding finding;
  std::vector<paths::Part> parts;  // that may be at fault; none for a whole fleet
};

struct Rates {
  std::vector<Blame> blames;
  std::vector<paths::Part> doubtful;  // cables that flows with other partners would tell more of
  std::set<Way> sound;                // that some flow has crossed well
  std::size_t slow_for_no_part = 0;   // flows
  bool is_held_to_links = false;      // some link is fast enough for its rate to be a measure
};

// Holds each flow to those of like ports. A part is blamed only where all flows across it are slow,
// lose pings or fail, so that its partners are not.
Rates judge_rates(const Site& site, std::span<const Flow> flows);

}  // namespace ibmedic::load
