#include "lib/fabric/snapshot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/output.hpp"
#include "daemon/common/sweep_port.hpp"
#include "lib/base/error.hpp"
#include "lib/mad/sweeper.hpp"
#include "lib/mad/umad_wire.hpp"

namespace ibmedic::cli {
namespace {

struct Census {
  std::size_t switches = 0;
  std::size_t adapters = 0;
  std::size_t links = 0;
  std::size_t tables = 0;
  std::size_t counted_ports = 0;
  std::size_t uncounted_ports = 0;
  std::size_t gaps = 0;
  std::size_t measured_ports = 0;  // whose bit errors were read
};

Census take_census(const fabric::Fabric& swept) {
  const fabric::Topology& topology = swept.topology;
  Census census{.counted_ports = swept.counters.size()};
  for (fabric::NodeId id = 0; id < topology.nodes.size(); ++id) {
    const fabric::Node& node = topology.nodes[id];
    census.switches += node.is_switch() ? 1 : 0;
    census.adapters += node.kind == fabric::NodeKind::kAdapter ? 1 : 0;
    census.tables += swept.routes.has_table(id) ? 1 : 0;
    census.gaps += std::ranges::count(node.ports, true, &fabric::Port::silent);
  }
  for (const fabric::Link& link : topology.links) {
    census.links +=
        topology.nodes[link.ends[0].node].kind == fabric::NodeKind::kAggregation ? 0 : 1;
  }
  census.measured_ports = std::ranges::count_if(
      swept.physical->ports, [](const auto& port) { return port.second->totals != nullptr; });
  census.uncounted_ports = 2 * census.links - census.counted_ports;
  return census;
}

std::string as_json(const Census& census) {
  return fmt::format(R"({{"schema": 1, "switches": {}, "adapters": {}, "links": {}, "tables": {}, )"
                     R"("ports_with_counters": {}, "ports_without_counters": {}, "gaps": {}, )"
                     R"("ports_with_bit_errors": {}}})"
                     "\n",
                     census.switches, census.adapters, census.links, census.tables,
                     census.counted_ports, census.uncounted_ports, census.gaps,
                     census.measured_ports);
}

std::string as_text(const Census& census, const std::string& folder) {
  std::string text = wrap(fmt::format(
      "Saved {}, {} and {} in {}.", count_of(census.switches, "switch", "switches"),
      count_of(census.adapters, "adapter"), count_of(census.links, "link"), printable(folder)));
  if (census.gaps > 0) {
    text += wrap(fmt::format("Nothing answered behind {}.", count_of(census.gaps, "port")));
  }
  if (census.tables < census.switches) {
    text += wrap(fmt::format("The routes of {} could not be read.",
                             count_of(census.switches - census.tables, "switch", "switches")));
  }
  if (census.uncounted_ports > 0) {
    text += wrap(
        fmt::format("The counters of {} could not be read; that takes a working route to each.",
                    count_of(census.uncounted_ports, "port")));
  }
  if (census.measured_ports > 0) {
    text += wrap(fmt::format("It has the bit errors and modules of {}.",
                             count_of(census.measured_ports, "port")));
  }
  return text + fmt::format("To judge it: ibmedic analyze {}\n", printable(folder));
}

std::pair<FabricConfig, mad::PortChoice> choose_fabric(const Config& config,
                                                       const std::string& name) {
  if (const auto block = std::ranges::find(config.fabrics, name, &FabricConfig::name);
      block != config.fabrics.end()) {
    return {with_defaults(*block, config), sweep_port(config, *block)};
  }
  if (name.empty()) {
    return {plain_fabric(config), sweep_port(config)};
  }
  for (const auto& [port, guid] : mad::active_ports({})) {
    if (name_of(port) == name) {
      return {plain_fabric(config), {port.device, port.number}};
    }
  }
  throw Error(fmt::format("no [[fabric]] and no active InfiniBand port of this host is called {}",
                          printable(name)));
}

}  // namespace

int run_snapshot(const Context& context, const SnapshotOptions& options) {
  const std::string& folder = options.folder;
  fabric::require_room_for_snapshot(folder);
  const auto [settings, port] = choose_fabric(context.config, options.fabric);
  const auto wire = mad::open_umad(port, settings.m_key_file);
  mad::Sweeper sweeper(*wire, {},
                       {.enabled = context.config.sweep.bit_errors,
                        .keys = mad::read_vendor_keys(settings.vs_key_file)});
  Progress progress;
  fabric::Fabric swept = sweeper.sweep(mad::Sweeper::Depth::kTables,
                                       [&](std::string_view step) { progress.show(step); });
  swept.time =
      std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
  const Census census = take_census(swept);
  if (swept.topology.links.empty()) {
    throw Error(
        census.gaps > 0
            ? "nothing answers behind the local port; if the fabric has an M_Key, set "
              "sweep.m_key_file"
            : "the local port is down, so there is no fabric to sweep; sweep.device chooses "
              "another");
  }
  progress.show("Writing the files");
  fabric::write_snapshot(folder, swept);
  progress.clear();
  print(context.json ? as_json(census) : as_text(census, folder));
  return kExitOk;
}

}  // namespace ibmedic::cli
