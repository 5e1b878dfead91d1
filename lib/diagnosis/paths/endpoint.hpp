#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "lib/fabric/topology.hpp"
#include "lib/report/finding.hpp"

namespace ibmedic::paths {

// A port that has an agent.
struct Endpoint {
  // How a finding names it. `host` is empty where the topology alone gives no name.
  LinkEnd end;
  // Its port in the model's topology, where it has one. Rails may share a topology.conf's port.
  std::optional<fabric::PortRef> place;
  bool shares_place = false;  // so which of their switches that names is unknown
};

// An index into the endpoints that the call was given.
using EndpointId = std::uint32_t;
using Endpoints = std::span<const Endpoint>;

struct Pair {
  EndpointId src = 0;
  EndpointId dst = 0;
  std::uint8_t flow = 0;  // of a routed pair's pings; a plan has none

  [[nodiscard]] Pair reversed() const { return {dst, src, flow}; }

  auto operator<=>(const Pair&) const = default;
};

// Every host port of a topology, as though each had an agent.
std::vector<Endpoint> endpoints_of(const fabric::Topology& topology);

// The host's name or, where it has none, the port's GUID.
std::string host_label(const LinkEnd& end);

}  // namespace ibmedic::paths
