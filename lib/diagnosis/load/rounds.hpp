#pragma once

#include <span>

#include "lib/diagnosis/load/site.hpp"

// No round puts more on a trunk than it can carry, as far as the routes are known.
namespace ibmedic::load {

// It takes three partners to tell a slow port from them, whatever one of them does.
inline constexpr std::size_t kFewestRounds = 3;
inline constexpr std::size_t kMostRounds = 32;

// Every usable port is in each round, with changing partners. Past the `fewest`, rounds are added
// while they load trunks that none has.
std::vector<Round> plan_rounds(const Site& site, std::size_t fewest, std::size_t most);

// Rounds that cross these cables both ways, with changing partners. `compare` adds as many flows
// that avoid them.
std::vector<Round> aim_rounds(const Site& site, std::span<const paths::Part> cables,
                              std::size_t count, bool compare);

// The trunks that the rounds are known to load in both directions.
std::size_t count_loaded_trunks(const Site& site, std::span<const Round> rounds);

}  // namespace ibmedic::load
