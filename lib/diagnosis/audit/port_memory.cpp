#include "lib/diagnosis/audit/port_memory.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lib/host/files.hpp"
#include "lib/host/sysfs.hpp"

namespace ibmedic::audit {
namespace {

// An address follows its link by a moment, or by a DHCP exchange.
constexpr Duration kAddressPatience = 30s;

PortInfo port_of_key(const std::string& key) {
  const std::size_t colon = key.rfind(':');
  return {.device = key.substr(0, colon),
          .number = host::leading_number<int>(key.substr(colon + 1)).value_or(0)};
}

// A bond is one device in place of two.
std::size_t cables_of(const std::set<std::string>& keys) {
  return keys.size() + std::ranges::count_if(keys, [](const std::string& key) {
           return key.find("_bond") != std::string::npos;
         });
}

auto find_port(auto& ports, const std::string& key) {
  return std::ranges::find(ports, key, [](const PortStatus& port) { return port.info.key(); });
}

}  // namespace

void PortMemory::remember(const std::vector<std::string>& used_ports) {
  used_earlier_.insert(used_ports.begin(), used_ports.end());
}

void PortMemory::forget() { *this = {}; }

// As many cables in service as ever: an adapter that is gone was replaced, renamed or bonded.
void PortMemory::notice_replacements(const HostStatus& status) {
  std::set<std::string> in_service;
  for (const PortStatus& port : status.ports) {
    if (port.info.in_service()) {
      in_service.insert(port.info.key());
    }
  }
  const std::size_t cables = cables_of(in_service);
  if (cables >= cables_of(used_earlier_)) {
    used_earlier_.clear();
  }
  if (cables >= most_cables_) {
    most_cables_ = cables;
    std::erase_if(used_now_, [&](const std::string& key) {
      return find_port(status.ports, key) == status.ports.end();
    });
  }
  used_now_.merge(in_service);
}

void PortMemory::apply(HostStatus& status, const std::vector<std::string>& exclude, Instant now) {
  // An excluded port never comes into service, so it must not be waited for.
  std::erase_if(used_earlier_, [&](const std::string& key) {
    const PortInfo port = port_of_key(key);
    return host::is_excluded(exclude, port.device, port.number);
  });
  notice_replacements(status);
  std::set<std::string> used = used_now_;
  used.insert(used_earlier_.begin(), used_earlier_.end());
  for (const std::string& key : used) {
    status.used_ports.push_back(key);
    if (status.booting && !used_now_.contains(key)) {
      continue;
    }
    const auto port = find_port(status.ports, key);
    (port != status.ports.end()
         ? *port
         : status.ports.emplace_back(PortStatus{.info = port_of_key(key), .missing = true}))
        .in_use = true;
  }
  judge_addresses(status, now);
}

void PortMemory::judge_addresses(HostStatus& status, Instant now) {
  std::map<std::string, Instant> addressless;
  for (const PortStatus& port : status.ports) {
    const PortInfo& info = port.info;
    // Only verbs tell the address, so a port that they could not be asked about has no MTU either.
    if (!port.in_use || !info.can_probe() || info.in_service() || info.address.mtu == 0) {
      continue;
    }
    const Instant since = addressless_since_.emplace(info.key(), now).first->second;
    addressless[info.key()] = since;
    if (now - since >= kAddressPatience) {
      const LinkEnd end = end_of(status.name, info);
      status.findings.push_back(
          {.code = "address_lost",
           .severity = Severity::kWarning,
           .subject = host_subject(end),
           .summary = fmt::format("{} is up, but has lost its IP address.", describe(end)),
           .action = "Restore its interface's address. If the port is no longer used, run "
                     "`ibmedic forget` with the host's name."});
    }
  }
  addressless_since_ = std::move(addressless);
}

}  // namespace ibmedic::audit
