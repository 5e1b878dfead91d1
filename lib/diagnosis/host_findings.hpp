#pragma once

#include <span>
#include <vector>

#include "lib/diagnosis/observations.hpp"

namespace ibmedic {

// What a host's own account of its ports shows, with the findings of its local probes.
std::vector<Finding> judge_host(const HostStatus& host);

// A critical finding on that port, whatever its state.
Finding port_down(const std::string& host, const PortStatus& port);

// Whether it is one of the host's ports that serve management or storage, or its cable.
bool is_auxiliary(const HostStatus& host, const Subject& subject);

// Makes a finding on one of the host's auxiliary ports a warning at most.
void weigh_by_port(const HostStatus& host, Finding& finding);

// For a finding on a host that may be a victim: it is kept from jobs, and not convicted.
void blame_fabric_too(Finding& finding);

// Whether the finding is on this host or its own link, or names it as cut off.
bool concerns(const Finding& finding, const std::string& host);

// Whether one of `findings` has the code and the subject of `finding`.
bool has_alike(std::span<const Finding> findings, const Finding& finding);

}  // namespace ibmedic
