#pragma once

#include <filesystem>

#include "lib/fabric/fabric.hpp"
#include "lib/fabric/line_reader.hpp"
#include "lib/fabric/physical/rows.hpp"

namespace ibmedic::fabric {

struct FabricFiles {
  // Output of ibnetdiscover (plain, -p or -g), ibdiagnet2.db_csv, Slurm's topology.conf, or a
  // snapshot's folder.
  std::filesystem::path topology;
  // Optional: output of dump_fts or ibroute, opensm-lfts.dump, or a folder of such files.
  std::filesystem::path routes;
  std::filesystem::path node_name_map;  // optional
};

// Throws, with file, line and cause, where a file is wrong or cut short.
Fabric load_fabric(const FabricFiles& files);

// The same for tables of bit error rates or modules. The rows are merged.
std::vector<PortRow> load_port_rows(std::span<const std::string> files);

// No value unless the current line starts a topology. Throws InputError.
std::optional<Fabric> read_topology_here(LineReader& lines);

// In seconds since 1970; 0 where that is unknown.
double written_at(const std::filesystem::path& path);

}  // namespace ibmedic::fabric
