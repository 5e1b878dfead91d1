#pragma once

#include "daemon/collector/round_result.hpp"

// What a silence's work takes out of service, and what has not come back from it.
namespace ibmedic::collector {

// The switches whose named hosts are all among these.
std::vector<std::string> leaves_of(const fabric::Topology& topology,
                                   const std::set<std::string>& hosts);

// A sentence for each set of rails that would be cut off, were these parts to go down.
std::vector<std::string> describe_cut_off(const fabric::Topology& topology,
                                          const std::vector<LinkEnd>& parts);

std::vector<Finding> find_hosts_not_back(const protocol::ControlState& controls);

}  // namespace ibmedic::collector
