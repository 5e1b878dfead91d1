#include "daemon/collector/switch_names.hpp"

#include <netdb.h>
#include <re2/re2.h>

#include <boost/asio/ip/udp.hpp>
#include <thread>

#include "lib/base/text.hpp"
#include "lib/diagnosis/traces/trace_map.hpp"
#include "lib/fabric/names.hpp"

namespace ibmedic::collector {
namespace {

constexpr Duration kRenewAfter = 1h;

// Empty where it has none.
std::string look_up(const std::string& address) {
  const boost::asio::ip::udp::endpoint place(boost::asio::ip::make_address(address), 0);
  std::array<char, NI_MAXHOST> name{};
  return getnameinfo(place.data(), place.size(), name.data(), name.size(), nullptr, 0,
                     NI_NAMEREQD) == 0
             ? name.data()
             : "";
}

void add_listed(const fabric::Topology& listed, traces::Names& names) {
  for (const fabric::PortRef port :
       listed.cabled ? std::vector<fabric::PortRef>() : listed.host_ports()) {
    names.of_host_port[{fabric::host_key(listed.nodes[port.node].host), ""}] = {
        listed.nodes[listed.peer(port).node].name};
  }
}

fabric::CablingPlan plan_of(const FabricView& view) {
  fabric::CablingPlan whole;
  for (const FabricView::Readings& part : view.readings) {
    if (part.plan) {
      whole.insert(whole.end(), part.plan->begin(), part.plan->end());
    }
  }
  return whole;
}

void add_planned(const fabric::CablingPlan& plan, traces::Names& names) {
  std::map<std::string, int> cables;
  for (const fabric::PlannedCable& cable : plan) {
    for (const fabric::PlannedEnd& end : cable.ends) {
      ++cables[fabric::host_key(end.name)];
    }
  }
  for (const fabric::PlannedCable& cable : plan) {
    for (const auto& [near, far] :
         {std::tie(cable.ends[0], cable.ends[1]), std::tie(cable.ends[1], cable.ends[0])}) {
      const std::string key = fabric::host_key(near.name);
      const std::string& device = near.device.empty() ? near.label : near.device;
      names.of_host_port[{key, cables[key] == 1 ? "" : device}] = {far.name, far.label};
      names.of_trunk.insert(
          {{lower_case(near.name), lower_case(far.name)}, {near.label, far.label}});
    }
  }
}

void add_heard(const diagnosis::Evidence& evidence, traces::Names& names) {
  for (const auto& [host, record] : evidence.hosts()) {
    for (const PortStatus& port : record.status->ports) {
      if (!port.info.neighbour.empty()) {
        names.of_host_port[{fabric::host_key(host), port.info.device}] = {port.info.neighbour,
                                                                          port.info.neighbour_port};
      }
    }
  }
}

}  // namespace

traces::SwitchPort split_dns_name(const std::string& name) {
  static const std::string kPort =
      R"(((?:swp|eth|ethernet|et|xe|ge|hu|fh|po|port|vlan|lo|loopback)-?\d+(?:[-_s]\d+)*))";
  // A switch has a number in its name, which a domain seldom has.
  static const RE2 kPortFirst("(?i)" + kPort + R"([._-]([a-z][^.]*\d[^.]*)(?:\..*)?)");
  static const RE2 kPortLast(R"((?i)([^.]+?)[_-])" + kPort + R"((?:\..*)?)");
  traces::SwitchPort port;
  if (!RE2::FullMatch(name, kPortFirst, &port.label, &port.name) &&
      !RE2::FullMatch(name, kPortLast, &port.name, &port.label)) {
    port = {name.substr(0, name.find('.'))};
  }
  return port;
}

// On a thread that nobody waits for, since a dead server takes seconds for each address.
void SwitchNames::ask_dns(const diagnosis::HopAddresses& addresses, Instant now) {
  constexpr std::size_t kMostAtOnce = 4096;
  if (asking_.valid()) {
    if (asking_.wait_for(0s) != std::future_status::ready) {
      return;
    }
    // A server that is away must not rename what it has named.
    for (auto& [address, port] : asking_.get()) {
      answers_[address] = std::move(port);
    }
  }
  if (asked_ == addresses.size() && now >= dns_due_) {
    asked_ = 1;
  }
  std::vector<std::string> wanted;
  for (; asked_ < addresses.size() && wanted.size() < kMostAtOnce; ++asked_) {
    wanted.push_back(addresses[asked_]);
    dns_due_ = now + kRenewAfter;
  }
  if (wanted.empty()) {
    return;
  }
  std::packaged_task<Answers()> task([wanted] {
    Answers answers;
    for (const std::string& address : wanted) {
      if (const std::string name = look_up(address); !name.empty()) {
        answers[address] = split_dns_name(name);
      }
    }
    return answers;
  });
  asking_ = task.get_future();
  std::thread(std::move(task)).detach();
}

const std::shared_ptr<const traces::Names>& SwitchNames::follow(const diagnosis::Evidence& evidence,
                                                                const FabricView& view,
                                                                Instant now) {
  if (evidence.paths_version() == 0 || now < due_) {
    return names_;
  }
  due_ = now + traces::rest_between_maps(evidence);
  ask_dns(evidence.hop_addresses(), now);
  traces::Names names{answers_};
  add_listed(*view.topology, names);
  add_planned(plan_of(view), names);
  add_heard(evidence, names);
  if (names != *names_) {
    names_ = std::make_shared<const traces::Names>(std::move(names));
  }
  return names_;
}

}  // namespace ibmedic::collector
