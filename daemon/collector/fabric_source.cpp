#include "daemon/collector/fabric_source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_set>

#include "daemon/common/service.hpp"
#include "daemon/common/sweep_port.hpp"

namespace ibmedic {
namespace {

constexpr Duration kSearchEvery = 10s;
constexpr Duration kRetryAfter = 10min;

bool has_port(const fabric::Topology& topology, fabric::Guid guid) {
  return std::ranges::any_of(topology.nodes, [&](const fabric::Node& node) {
    return std::ranges::count(node.ports, guid, &fabric::Port::guid) > 0;
  });
}

bool share_a_switch(const fabric::Topology& one, const fabric::Topology& other) {
  std::unordered_set<fabric::Guid> switches;
  for (const fabric::Node& node : one.nodes) {
    if (node.is_switch() && node.guid != 0) {
      switches.insert(node.guid);
    }
  }
  return std::ranges::any_of(
      other.nodes, [&](const fabric::Node& node) { return switches.contains(node.guid); });
}

}  // namespace

FabricSource::FabricSource(const Config& config, SavedFabrics saved)
    : config_(config), saved_(std::move(saved)) {
  const FabricConfig plain = plain_fabric(config);
  if (config.fabrics.empty() || !plain.topology.empty() || !plain.physical.empty() ||
      !plain.cabling.empty() || !config.sweep.device.empty()) {
    mad::PortChoice port = sweep_port(config);
    port.fits = [this](const std::string& device, int number) {
      const std::lock_guard lock(mutex_);
      return !is_configured(device, number) &&
             !found_ports_.contains(mad::name_of({device, number}));
    };
    readers_.push_back(start(plain, std::move(port)));
  }
  for (const FabricConfig& fabric : config.fabrics) {
    readers_.push_back(start(with_defaults(fabric, config), sweep_port(config, fabric)));
  }
  // A topology.conf does not say which of this host's ports it covers.
  searching_ = config.sweep.enabled && plain.topology.empty() && config.sweep.device.empty() &&
               config.sweep.port == 0 && std::ranges::all_of(readers_, [](const Reader& one) {
                 return one->state().view->topology->cabled;
               });
  if (searching_) {
    searcher_ = std::jthread([this](const std::stop_token& stop) { search(stop); });
  }
}

FabricSource::Reader FabricSource::start(FabricConfig fabric, mad::PortChoice port) {
  return std::make_shared<FabricReader>(config_, std::move(fabric), std::move(port), saved_,
                                        [this] {
                                          const std::lock_guard lock(mutex_);
                                          swept_.notify_all();
                                        });
}

std::vector<FabricSource::Reader> FabricSource::readers() const {
  const std::lock_guard lock(mutex_);
  return readers_;
}

bool FabricSource::is_configured(const std::string& device, int port) const {
  return std::ranges::any_of(config_.fabrics, [&](const FabricConfig& fabric) {
    return host::matches(local_ports_of(fabric), device, port);
  });
}

void FabricSource::wait_for_sweep(const FabricReader& reader, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  swept_.wait(lock, stop, [&] { return !reader.state().awaited; });
}

void FabricSource::search(const std::stop_token& stop) {
  yield_to_loop();
  for (const Reader& reader : readers()) {
    wait_for_sweep(*reader, stop);
  }
  while (!stop.stop_requested()) {
    if (!try_another_port(stop)) {
      std::unique_lock lock(mutex_);
      searching_ = false;
      swept_.wait_for(lock, stop, kSearchEvery, [] { return false; });
    }
  }
}

// One at a time, since the sweep of one may show that the next is on the same subnet.
bool FabricSource::try_another_port(const std::stop_token& stop) {
  const std::vector<Reader> known = readers();
  const auto any_reader = [&](const auto& holds) {
    return std::ranges::any_of(known, [&](const Reader& reader) { return holds(reader->state()); });
  };
  for (const auto& [local, guid] : mad::active_ports(sweep_port(config_))) {
    const std::string name = name_of(local);
    if (settled_.contains(guid) || is_configured(local.device, local.number) ||
        any_reader([&](const FabricReader::State& state) {
          return state.local_port == name || has_port(*state.view->topology, guid);
        })) {
      settled_.insert(guid);
      const std::lock_guard lock(mutex_);
      failures_.erase(name);
      continue;
    }
    if (Clock::now() < retry_at_[guid]) {
      continue;
    }
    retry_at_[guid] = Clock::now() + kRetryAfter;
    const Reader reader =
        start(with_defaults({.name = name}, config_), {local.device, local.number});
    wait_for_sweep(*reader, stop);
    const auto view = reader->state().view;
    const bool is_known = any_reader([&](const FabricReader::State& state) {
      return share_a_switch(*state.view->topology, *view->topology);
    });
    const std::lock_guard lock(mutex_);
    if (view->topology->links.empty()) {
      failures_.insert(name);
    } else if (!is_known) {
      reader->tell(&Told::ports, told_.ports);
      reader->tell(&Told::hosts, told_.hosts);
      reader->tell(&Told::full_readings, told_.full_readings);
      found_ports_.insert(name);
      readers_.push_back(reader);
    }
    return true;
  }
  return false;
}

std::shared_ptr<const FabricView> FabricSource::view() {
  std::vector<NamedView> parts;
  std::unique_lock lock(mutex_);
  for (const Reader& reader : readers_) {
    const FabricReader::State state = reader->state();
    const std::string& name = reader->fabric().name;
    parts.push_back({!name.empty() || readers_.size() == 1 ? name
                     : state.local_port.empty()            ? "default"
                                                           : state.local_port,
                     state.view});
  }
  Search search = {searching_, failures_};
  lock.unlock();
  if (!view_ || parts != parts_ || search != search_) {
    auto whole = std::make_shared<FabricView>(joiner_.join(parts));
    whole->stale = whole->stale || search.is_first;
    if (!search.failures.empty()) {
      whole->notes.push_back(
          fmt::format("The fabric on this host's {} was not checked: it could not be swept.",
                      fmt::join(search.failures, ", ")));
    }
    view_ = std::move(whole);
    parts_ = std::move(parts);
    search_ = std::move(search);
  }
  return view_;
}

void FabricSource::set_agent_ports(std::vector<fabric::AgentPort> ports) {
  if (!agent_ports_ || *agent_ports_ != ports) {
    agent_ports_ = std::make_shared<const std::vector<fabric::AgentPort>>(std::move(ports));
    tell(&Told::ports, agent_ports_);
  }
}

std::vector<Subject> FabricSource::forget(std::string_view end, int port) {
  std::vector<Subject> links;
  for (const Reader& reader : readers()) {
    std::ranges::move(reader->forget(end, port), std::back_inserter(links));
  }
  return links;
}

}  // namespace ibmedic
