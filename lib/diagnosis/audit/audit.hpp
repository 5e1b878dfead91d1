#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lib/diagnosis/observations.hpp"
#include "lib/host/sysfs.hpp"

// What one look at a host shows, for `check` and the agent alike. The states of ports are
// judge_host's to judge, and what takes time to show is PortHistory's.
namespace ibmedic::audit {

// So many ports in service, at this rate or faster. Where `ports` is 0, the rate is for them all.
struct Expectation {
  int ports = 0;
  double gbps = 0;
  std::vector<std::string> devices;  // patterns of the ports that count; empty: all

  bool covers(const PortInfo& port) const {
    return devices.empty() || host::matches(devices, port.device, port.number);
  }
};

// A routed peer on the port's own rail that answers no ping, and the way that the host has to it.
struct StrayRoute {
  std::string port;  // its key
  std::string peer;  // its address
  unsigned interface = 0;
};

struct HostFacts {
  std::map<std::string, host::AdapterFacts> adapters;  // by device
  host::Surroundings surroundings;
  std::vector<Expectation> expectations;  // those that hold for this host
  std::uint8_t traffic_class = 0;         // the jobs', by the configuration; 0: it does not say
  std::uint8_t service_level = 0;
  std::vector<StrayRoute> stray_routes;
};

std::vector<Finding> audit_host(const HostStatus& host, const HostFacts& facts);

// For a command that looks once, and so cannot know which ports were in use: those that are down
// beside like ones that work.
std::vector<Finding> audit_idle_cards(const HostStatus& host, const HostFacts& facts);

// Whether another RoCE port of the host has its GID. A switch sends pings to either.
bool shares_address(const HostStatus& host, const PortInfo& port);

// The most ports that any of them asks for.
int ports_expected(std::span<const Expectation> expectations);

// The limits of the process that a job would inherit. None means no limit.
std::vector<Finding> audit_limits(const std::string& host, std::optional<std::uint64_t> memlock,
                                  std::optional<std::uint64_t> free_shared_memory);

// Its parts.
void audit_rates(const HostStatus& host, std::span<const Expectation> expectations,
                 std::vector<Finding>& findings);
void audit_slots(const HostStatus& host, const HostFacts& facts, std::vector<Finding>& findings);

void audit_roce(const HostStatus& host, const HostFacts& facts, std::vector<Finding>& findings);
void audit_gpu_memory(const HostStatus& host, const HostFacts& facts,
                      std::vector<Finding>& findings);

// Whether the ports are up, for `check --wait`.
enum class Readiness : std::uint8_t {
  kNotReady,
  kTraining,  // enough are up, and another is on its way
  kMayGrow,   // enough are up, and another polls, as an unused one does for ever
  kReady,
};
Readiness readiness_of(std::span<const PortInfo> ports, std::span<const Expectation> expectations,
                       bool needs_port = true);

// Up, and not merely spare.
inline bool is_working(const PortStatus& port) { return port.in_use && port.info.active(); }

inline Subject whole_host(const std::string& host) {
  return {.kind = Subject::Kind::kHost, .host = host};
}

inline Subject own_link(const LinkEnd& end) {
  return {.kind = Subject::Kind::kLink, .ends = {end}};
}

// `than` ends the sentence: "its 7 like ports run at 400 Gb/s".
Finding slow_link(const std::string& host, const PortInfo& port, const std::string& than);

}  // namespace ibmedic::audit
