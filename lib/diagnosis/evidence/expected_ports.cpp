#include "lib/diagnosis/evidence/expected_ports.hpp"

#include "lib/base/hostlist.hpp"
#include "lib/host/traits.hpp"

namespace ibmedic::diagnosis {
namespace {

// Hosts with like names, and the same ports of one board and link layer. One with fewer cards may
// have been bought so, and is of another make.
struct Make {
  std::vector<const HostStatus*> hosts;
  std::map<std::string, std::set<const HostStatus*>> users;  // by port
};

std::map<std::string, Make> sort_by_make(const Evidence::Hosts& hosts) {
  std::map<std::string, Make> makes;
  for (const auto& [name, record] : hosts) {
    std::map<std::string, std::map<std::string, bool>> boards;
    for (const PortStatus& port : record.status->ports) {
      boards[trait::of(port.info, trait::kBoard) + (port.info.infiniband ? " ib" : " roce")]
            [port.info.key()] = port.in_use && !port.expected && !port.auxiliary;
    }
    for (const auto& [board, ports] : boards) {
      std::string description = name_family(name) + ' ' + board;
      for (const auto& [key, used] : ports) {
        description += ' ' + key;
      }
      Make& make = makes[description];
      make.hosts.push_back(record.status.get());
      for (const auto& [key, used] : ports) {
        if (used) {
          make.users[key].insert(record.status.get());
        }
      }
    }
  }
  return makes;
}

}  // namespace

ExpectedPorts find_expected_ports(const Evidence::Hosts& hosts) {
  ExpectedPorts expected;
  for (const auto& [description, make] : sort_by_make(hosts)) {
    std::vector<std::string> usual;
    std::set<const HostStatus*> lacking;
    for (const auto& [key, users] : make.users) {
      // A bare majority is as likely two deliveries, cabled differently.
      if (users.size() >= 2 && 3 * users.size() >= 2 * make.hosts.size()) {
        usual.push_back(key);
        std::ranges::copy_if(make.hosts, std::inserter(lacking, lacking.end()),
                             [&](const HostStatus* host) { return !users.contains(host); });
      }
    }
    for (const HostStatus* host : lacking) {
      std::ranges::copy(usual, std::back_inserter(expected[host->name]));
    }
  }
  return expected;
}

const std::shared_ptr<const ExpectedPorts>& PortCensus::follow(const Evidence& evidence,
                                                               Instant now) {
  constexpr Duration kLookEvery = 4s;
  if (now - looked_ < kLookEvery) {
    return expected_;
  }
  looked_ = now;
  // While agents are being started, the first few are no sample of the rest.
  const bool steady = std::exchange(hosts_, evidence.hosts().size()) == evidence.hosts().size();
  if (steady && std::exchange(version_, evidence.version()) != evidence.version()) {
    expected_ = std::make_shared<const ExpectedPorts>(find_expected_ports(evidence.hosts()));
  }
  return expected_;
}

}  // namespace ibmedic::diagnosis
