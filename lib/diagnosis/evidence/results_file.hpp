#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "lib/diagnosis/localise/localise.hpp"

namespace ibmedic::localise {

inline constexpr std::size_t kMaxTallies = 5'000'000;

struct Results {
  // Every host port of the topology, then the ports that only the results name. A port whose cable
  // was down is missing from a sweep, so its probes still count: they lack only their route.
  std::vector<paths::Endpoint> endpoints;
  std::vector<PairCount> tallies;
  std::vector<double>
      times;  // when each of them ended, in seconds since 1970; empty for one window
};

// Reads JSON Lines of {"src", "dst", "sent", "lost"} and perhaps "min_rtt_us" and "time". Throws
// InputError, also where most of the ports are not in the topology, as the two files then do not
// belong together.
Results read_results(const std::filesystem::path& path, const fabric::Topology& topology);

// What `plan --json` and a results file call a port: its GUID or, where it has none, its host.
std::string port_label(const paths::Endpoint& endpoint);

}  // namespace ibmedic::localise
