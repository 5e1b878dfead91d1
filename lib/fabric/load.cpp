#include "lib/fabric/load.hpp"

#include <sys/stat.h>

#include "lib/base/error.hpp"
#include "lib/fabric/ibdiagnet.hpp"
#include "lib/fabric/names.hpp"
#include "lib/fabric/physical/table.hpp"
#include "lib/fabric/route_files.hpp"
#include "lib/fabric/snapshot.hpp"
#include "lib/fabric/topology_formats.hpp"

namespace ibmedic::fabric {
namespace {

std::optional<Fabric> read_from_here(LineReader& lines) {
  if (starts_link_list(lines.line())) {
    return Fabric{.topology = read_link_list(lines)};
  }
  if (starts_slurm_yaml(lines.line())) {
    return Fabric{.topology = read_slurm_yaml(lines)};
  }
  if (starts_node_records(lines.line())) {
    return Fabric{.topology = read_node_records(lines)};
  }
  if (starts_port_list(lines.line())) {
    return Fabric{.topology = read_port_list(lines)};
  }
  if (starts_slurm_tree(lines.line())) {
    return Fabric{.topology = read_slurm_tree(lines)};
  }
  if (starts_ibdiagnet(lines.line())) {
    IbdiagnetFile file = read_ibdiagnet(lines);
    add_rows(file.rows, file.fabric);
    file.fabric.time = written_at(lines.path());
    return std::move(file.fabric);
  }
  return std::nullopt;
}

Fabric read_any_format(LineReader& lines) {
  while (lines.next()) {
    if (std::optional<Fabric> fabric = read_topology_here(lines)) {
      return std::move(*fabric);
    }
    if (lines.line().starts_with("Unicast lids")) {
      lines.fail("this is a forwarding table, where a topology is needed");
    }
  }
  lines.fail_at(0,
                lines.number() == 0
                    ? "is empty"
                    : "has no node or switch; expected the output of ibnetdiscover, "
                      "iblinkinfo, ibdiagnet2.db_csv, or Slurm's topology.conf or topology.yaml");
}

Fabric read_fabric(const std::filesystem::path& path) {
  // Only ibdiagnet's file may be large, and is known by its name before its content is.
  LineReader lines(path, path.string().ends_with("db_csv") ? kTableLimits : FileLimits());
  return read_any_format(lines);
}

}  // namespace

std::optional<Fabric> read_topology_here(LineReader& lines) {
  try {
    return read_from_here(lines);
  } catch (const InputError&) {
    throw;
  } catch (const Error& error) {
    lines.fail(error.what());
  }
}

double written_at(const std::filesystem::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? static_cast<double>(status.st_mtime) +
                                                (static_cast<double>(status.st_mtim.tv_nsec) / 1e9)
                                          : 0;
}

Topology read_topology(const std::filesystem::path& path) { return read_fabric(path).topology; }

std::vector<PortRow> load_port_rows(std::span<const std::string> files) {
  std::vector<PortRow> rows;
  for (const std::string& file : files) {
    std::ranges::move(read_port_rows(file), std::back_inserter(rows));
  }
  return merge_rows(std::move(rows));
}

Fabric load_fabric(const FabricFiles& files) {
  Fabric fabric;
  if (std::error_code error; std::filesystem::is_directory(files.topology, error)) {
    fabric = read_snapshot(files.topology);
  } else {
    fabric = read_fabric(files.topology);
  }
  if (!files.node_name_map.empty()) {
    apply_node_name_map(fabric.topology, read_node_name_map(files.node_name_map));
  }
  separate_namesakes(fabric.topology);
  if (!files.routes.empty()) {
    fabric.routes = read_routes(files.routes, fabric.topology);
  }
  return fabric;
}

}  // namespace ibmedic::fabric
