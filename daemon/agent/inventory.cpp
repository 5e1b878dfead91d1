#include "daemon/agent/inventory.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "daemon/common/expectations.hpp"
#include "daemon/protocol/messages.hpp"
#include "lib/host/limits.hpp"
#include "lib/rdma/cm.hpp"
#include "probes/discovery.hpp"
#include "version.hpp"

namespace ibmedic::agent {

Inventory::Inventory(const Config& config, Adapter::Hooks hooks)
    : config_(config), hooks_(std::move(hooks)), facts_(configured_facts(config)) {}

Task<> Inventory::run() {
  // No event tells of a new adapter, nor of Soft-RoCE's removal.
  for (;; co_await sleep_until(tick_in(2s))) {
    try {
      co_await scan();
    } catch (const Error& error) {
      spdlog::warn("{}", error.what());
    }
    scanned_ = true;
    update();
  }
}

Task<> Inventory::scan() {
  auto found = co_await worker_.run("listing the adapters", [exclude = config_.agent.exclude] {
    rdma::release_removed_cm_devices();
    return probes::find_adapters(exclude);
  });
  const auto is_gone = [&](const auto& entry) {
    const auto& [name, adapter] = entry;
    const bool open = std::ranges::any_of(
        adapter->ports(), [](const auto& port) { return port.second.opened != Instant(); });
    return !found.contains(name) || (open && !found.at(name));
  };
  // First, since a container may have taken it.
  if (std::ranges::any_of(adapters_, is_gone)) {
    co_await read_surroundings();
  }
  std::erase_if(adapters_, [&](const auto& entry) {
    const auto& [name, adapter] = entry;
    const bool gone = is_gone(entry);
    if (gone) {
      spdlog::warn("{} is gone", name);
      adapter->stop();
      found.erase(name);  // its folder in sysfs stays until this agent has closed it
      surroundings_due_ = {};
    }
    return gone;
  });
  for (const auto& [name, visible] : found) {
    if (!manages_switches_.contains(name)) {
      manages_switches_[name] = co_await worker_.run(
          "reading sysfs", [name] { return host::Sysfs().manages_switches(name); });
    }
    if (!adapters_.contains(name) && !manages_switches_[name]) {
      Adapter::Hooks hooks = hooks_;
      hooks.changed = [this] { update(); };
      adapters_[name] = std::make_shared<Adapter>(name, config_, hooks);
      adapters_[name]->start(co_await asio::this_coro::executor);
      surroundings_due_ = {};
    }
  }
  if (Clock::now() >= surroundings_due_) {
    co_await read_surroundings();
  }
}

Task<> Inventory::read_surroundings() {
  surroundings_due_ = Clock::now() + 1min;
  facts_.surroundings =
      co_await worker_.run("reading the PCI bus", [exclude = config_.agent.exclude] {
        return probes::read_surroundings(host::Sysfs(), probes::kDeviceNodeFolder, exclude);
      });
  neighbours_ = co_await worker_.run("asking lldpd", [] { return read_neighbours(); });
}

void Inventory::update() {
  const auto surveyed = [](const auto& entry) { return entry.second->surveyed(); };
  if (!status_ && !(scanned_ && std::ranges::all_of(adapters_, surveyed))) {
    return;
  }
  const int expected_ports = audit::ports_expected(facts_.expectations);
  HostStatus status{.name = config_.agent.name,
                    .version = kVersion,
                    .cluster_port = config_.agent.cluster_port,
                    .booting = host::is_booting(),
                    .needs_fabric = expected_ports > 0 || config_.agent.needs_fabric,
                    .system_name = system_name_ == config_.agent.name ? "" : system_name_};
  facts_.adapters.clear();
  for (const auto& [name, adapter] : adapters_) {
    add_adapter(name, *adapter, status);
  }
  for (PortStatus& port : status.ports) {
    if (audit::shares_address(status, port.info)) {
      port.epoch = port.qpn = 0;  // so nobody is told to probe it
    }
  }
  used_ports_.apply(status,
                    {config_.agent.exclude, config_.agent.fabric_ports, expected_ports,
                     facts_.surroundings.lent_functions.size()},
                    Clock::now());
  std::ranges::move(audit::audit_host(status, facts_), std::back_inserter(status.findings));
  if (!status_ || protocol::encode(status) != protocol::encode(*status_)) {
    status_ = std::make_shared<const HostStatus>(std::move(status));
    hooks_.changed();
  }
}

void Inventory::add_adapter(const std::string& name, const Adapter& adapter, HostStatus& status) {
  facts_.adapters[name] = adapter.facts();
  std::ranges::copy(adapter.findings(), std::back_inserter(status.findings));
  for (const auto& [number, port] : adapter.ports()) {
    PortStatus& added =
        status.ports.emplace_back(PortStatus{.info = port.info,
                                             .epoch = port.live() ? port.pings->port()->epoch : 0,
                                             .qpn = port.live() ? port.pings->qpn() : 0});
    host::add_traits(added.info, adapter.facts());
    add_neighbour(neighbours_, added.info);
    added.info.saturated_counters = port.saturated_counters;
    std::ranges::copy(port.findings, std::back_inserter(status.findings));
    std::ranges::move(port.history.findings(end_of(status.name, port.info),
                                            config_.collector.clear_after, Clock::now()),
                      std::back_inserter(status.findings));
  }
}

std::vector<Pings> Inventory::live_ports() const {
  std::vector<Pings> live;
  for (const auto& [name, adapter] : adapters_) {
    for (const auto& [number, port] : adapter->ports()) {
      if (port.live() && !(status_ && audit::shares_address(*status_, port.info))) {
        live.push_back(port.pings);
      }
    }
  }
  return live;
}

Pings Inventory::find(Epoch port) const {
  for (Pings& pings : live_ports()) {
    if (pings->port()->epoch == port) {
      return pings;
    }
  }
  return nullptr;
}

void Inventory::forget_errors(const std::string& device, int port) {
  if (const auto adapter = adapters_.find(device); adapter != adapters_.end()) {
    adapter->second->forget_errors(port);
  }
}

void Inventory::note_loss(Epoch port) {
  for (const auto& [name, adapter] : adapters_) {
    adapter->note_loss(port);
  }
}

void Inventory::look_again() {
  for (const auto& [name, adapter] : adapters_) {
    adapter->look_again();
  }
}

void Inventory::remember(const std::vector<std::string>& used_ports,
                         audit::UsedPorts::Roles roles) {
  used_ports_.remember(used_ports);
  used_ports_.remember(std::move(roles));
  update();
}

void Inventory::expect(const std::vector<std::string>& ports) {
  if (used_ports_.expect(ports)) {
    update();
  }
}

void Inventory::follow_name() {
  facts_.expectations = own_expectations(config_);
  look_again();  // the adapters' findings have the old one
  update();
}

void Inventory::forget_unused() {
  used_ports_.forget();
  update();
}

}  // namespace ibmedic::agent
