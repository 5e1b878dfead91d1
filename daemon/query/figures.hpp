#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "daemon/query/directory.hpp"

// What has been read and measured of ports, as the documents give it.
namespace ibmedic::query {

struct CableRates {
  const fabric::Signal* worse = nullptr;  // of its ends
  const std::string* fabric = nullptr;
  std::function<Subject()> subject;
};

// The worst first.
std::vector<CableRates> find_cable_rates(const FabricView& view);

// Its firmware, module and bit errors.
void add_signal(const FabricView::Readings& readings, const LinkEnd& end,
                nlohmann::ordered_json& json);
// Its bandwidth and latency, and what it counts of congestion on RoCE.
void add_speed(const HostView& host, const PortStatus& port, nlohmann::ordered_json& json);

// A cable with its state, and all of those for each end. The port's own end comes first.
nlohmann::ordered_json describe_cable(const Directory& directory, const Port& port, bool in_full);

}  // namespace ibmedic::query
