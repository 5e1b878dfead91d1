#include "lib/diagnosis/audit/used_ports.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lib/diagnosis/audit/port_roles.hpp"
#include "lib/host/files.hpp"
#include "lib/host/sysfs.hpp"
#include "lib/host/traits.hpp"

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

// Which device a hidden function was cannot be seen, so they must account for all that are gone.
void excuse_lent(HostStatus& status, std::size_t lent) {
  std::set<std::string> gone;
  for (const PortStatus& port : status.ports) {
    if (port.missing) {
      gone.insert(port.info.device);
    }
  }
  if (lent > 0 && gone.size() <= lent) {
    std::erase_if(status.ports, [](const PortStatus& port) { return port.missing; });
    status.needs_fabric = false;
  }
}

auto find_port(auto& ports, const std::string& key) {
  return std::ranges::find(ports, key, [](const PortStatus& port) { return port.info.key(); });
}

}  // namespace

void UsedPorts::remember(const std::vector<std::string>& used_ports) {
  used_earlier_.insert(used_ports.begin(), used_ports.end());
}

void UsedPorts::remember(Roles roles) {
  roles_.auxiliary.merge(roles.auxiliary);
  roles_.retired.merge(roles.retired);
}

void UsedPorts::forget() {
  *this = {};
  retiring_ = true;
}

// As many cables in service as ever: an adapter that is gone was replaced, renamed or bonded, and
// the cable of a port that is down was moved to one that is new.
void UsedPorts::notice_replacements(const HostStatus& status) {
  Keys in_service;
  std::set<bool> new_link_layers;
  for (const PortStatus& port : status.ports) {
    if (port.info.in_service()) {
      in_service.insert(port.info.key());
      // At boot, ports come up one by one.
      if (!status.booting && !port.info.default_route && !used_now_.contains(port.info.key())) {
        new_link_layers.insert(port.info.infiniband);
      }
    }
  }
  const std::size_t cables = cables_of(in_service);
  if (cables >= cables_of(used_earlier_)) {
    used_earlier_.clear();
  }
  if (cables >= most_cables_) {
    most_cables_ = cables;
    std::erase_if(used_now_, [&](const std::string& key) {
      const auto port = find_port(status.ports, key);
      return port == status.ports.end() ||
             (!port->info.in_service() && new_link_layers.contains(port->info.infiniband));
    });
  }
  used_now_.merge(in_service);
}

void UsedPorts::mark_used(HostStatus& status) const {
  Keys used = used_now_;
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
}

void UsedPorts::mark_roles(HostStatus& status, const Settings& settings) {
  for (PortStatus& port : status.ports) {
    port.auxiliary =
        (port.info.in_service() ? auxiliary_now_ : roles_.auxiliary).contains(port.info.key());
  }
  mark_auxiliary(status.ports, settings.fabric_ports);
  for (const PortStatus& port : status.ports) {
    const std::string key = port.info.key();
    if (!port.info.in_service()) {
      if (retiring_) {
        roles_.retired.insert(key);
      }
      continue;
    }
    roles_.retired.erase(key);
    if (port.auxiliary) {
      auxiliary_now_.insert(key);
      roles_.auxiliary.insert(key);
    } else if (!status.booting) {
      roles_.auxiliary.erase(key);
    }
  }
  retiring_ = false;
}

void UsedPorts::mark_expected(HostStatus& status, const Settings& settings) const {
  const auto serves_jobs = [](const PortStatus& port) {
    return port.in_use && !port.auxiliary && !port.expected;
  };
  const auto is_expected = [&](const PortStatus& port) {
    return std::ranges::count(expected_, port.info.key()) > 0;
  };
  // The site's word replaces guesses.
  if (status.booting ||
      (settings.expected_ports > 0 &&
       std::ranges::count_if(status.ports, serves_jobs) >= settings.expected_ports)) {
    return;
  }
  for (PortStatus& port : status.ports) {
    const auto count_alike = [&](auto test) {
      return std::ranges::count_if(status.ports, [&](const PortStatus& other) {
        return trait::alike(port.info, other.info) && test(other);
      });
    };
    // A host that has as many cables as its like has one of them in another port.
    if (!port.in_use && !port.info.active() && is_expected(port) &&
        !roles_.retired.contains(port.info.key()) &&
        count_alike(serves_jobs) < count_alike(is_expected)) {
      port.in_use = port.expected = true;
    }
  }
}

void UsedPorts::apply(HostStatus& status, const Settings& settings, Instant now) {
  // An excluded port never comes into service, so it must not be waited for.
  std::erase_if(used_earlier_, [&](const std::string& key) {
    const PortInfo port = port_of_key(key);
    return host::matches(settings.exclude, port.device, port.number);
  });
  notice_replacements(status);
  mark_used(status);
  excuse_lent(status, settings.lent);
  mark_roles(status, settings);
  mark_expected(status, settings);
  judge_addresses(status, now);
}

void UsedPorts::judge_addresses(HostStatus& status, Instant now) {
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
