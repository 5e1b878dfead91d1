#include "daemon/cli/sysfs_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "daemon/common/expectations.hpp"
#include "lib/base/error.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/audit/port_roles.hpp"
#include "lib/diagnosis/host_findings.hpp"
#include "probes/discovery.hpp"

namespace ibmedic::cli {

void add_facts(const host::Sysfs& sysfs, const host::AdapterFacts& facts, PortStatus& port) {
  host::add_traits(port.info, facts);
  if (port.in_use && port.info.infiniband) {
    port.info.saturated_counters = host::saturated_counters(sysfs.link_counters(port.info));
  }
}

Report check_sysfs(const Config& config, const std::string& folder) {
  if (std::error_code error; !std::filesystem::is_directory(folder, error)) {
    throw InputError(folder, 0, error ? error.message() : "is not a folder");
  }
  const host::Sysfs sysfs(folder);
  HostStatus host{.name = config.agent.name, .needs_fabric = true};
  audit::HostFacts facts = configured_facts(config);
  facts.surroundings = probes::read_surroundings(sysfs, "", config.agent.exclude);
  std::vector<std::string> devices = sysfs.devices();
  std::erase_if(devices, [&](const std::string& device) {
    return host::matches(config.agent.exclude, device) || sysfs.manages_switches(device);
  });
  sysfs.drop_virtual_functions(devices);
  for (const std::string& device : devices) {
    facts.adapters[device] = sysfs.facts(device);
    for (const PortInfo& port : sysfs.ports(device)) {
      if (!host::matches(config.agent.exclude, device, port.number)) {
        add_facts(sysfs, facts.adapters[device],
                  host.ports.emplace_back(PortStatus{.info = port, .in_use = port.active()}));
      }
    }
  }
  audit::mark_auxiliary(host.ports, config.agent.fabric_ports);
  host.findings = audit::audit_host(host, facts);
  std::ranges::move(audit::audit_idle_cards(host, facts), std::back_inserter(host.findings));
  Report report{.has_evidence = true, .findings = judge_host(host)};
  if (!host.ports.empty()) {
    report.scope =
        fmt::format("{} of {} active", std::ranges::count_if(host.ports, &PortStatus::in_use),
                    count_of(host.ports.size(), "port"));
    report.notes.emplace_back("Only the files were read: nothing was probed.");
  }
  return report;
}

}  // namespace ibmedic::cli
