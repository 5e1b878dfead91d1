#include "probes/discovery.hpp"

#include <dlfcn.h>
#include <sys/utsname.h>

#include <filesystem>

#include "lib/host/traits.hpp"

namespace ibmedic::probes {

std::map<std::string, bool> find_adapters(const std::vector<std::string>& exclude) {
  const host::Sysfs sysfs;
  std::vector<std::string> names = sysfs.devices();
  const std::set<std::string> visible =
      names.empty() ? std::set<std::string>() : rdma::verbs_devices();
  std::erase_if(names, [&](const std::string& name) {
    return host::matches(exclude, name) || (!visible.empty() && !visible.contains(name));
  });
  sysfs.drop_virtual_functions(names);
  std::map<std::string, bool> adapters;
  for (const std::string& name : names) {
    adapters[name] = visible.contains(name);
  }
  return adapters;
}

std::vector<PortInfo> query_ports(const rdma::Device& device, const rdma::PathOptions& path,
                                  const std::vector<std::string>& exclude) {
  std::vector<PortInfo> ports;
  for (int number = 1; number <= device.limits().phys_port_cnt; ++number) {
    if (!host::matches(exclude, device.name(), number)) {
      ports.push_back(device.query_port(number, path));
    }
  }
  return ports;
}

std::vector<PortInfo> read_ports(const std::string& device,
                                 const std::vector<std::string>& exclude) {
  try {
    std::vector<PortInfo> ports = host::Sysfs().ports(device);
    std::erase_if(
        ports, [&](const PortInfo& port) { return host::matches(exclude, device, port.number); });
    return ports;
  } catch (const InputError&) {
    return {};
  }
}

host::AdapterFacts read_facts(const std::string& device) {
  host::AdapterFacts facts = host::Sysfs().facts(device);
  for (auto& [number, qos] : facts.qos) {
    for (const auto& wire : host::Sysfs().interfaces_of({.device = device, .number = number})) {
      qos.dcb = qos.dcb ? qos.dcb : host::read_dcb(host::interface_name(wire));
    }
  }
  if (utsname system{}; uname(&system) == 0) {
    facts.traits[trait::kKernel] = system.release;
  }
  // The library tells its release only in its file's name. The link to it follows an upgrade, as
  // the next job will.
  if (Dl_info library{}; dladdr(reinterpret_cast<void*>(&ibv_wc_status_str), &library) != 0) {
    std::error_code error;
    if (const auto file = std::filesystem::canonical(library.dli_fname, error); !error) {
      facts.traits[trait::kLibrary] = file.filename();
    }
  }
  return facts;
}

host::Surroundings read_surroundings(const host::Sysfs& sysfs, const std::string& dev,
                                     const std::vector<std::string>& exclude) {
  host::Surroundings around = sysfs.surroundings(dev, exclude);
  std::erase_if(around.bare_adapters, [&](const host::BareAdapter& adapter) {
    return host::matches(exclude, adapter.address);
  });
  return around;
}

}  // namespace ibmedic::probes
