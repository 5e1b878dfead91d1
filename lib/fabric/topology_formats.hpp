#pragma once

#include <filesystem>
#include <ostream>
#include <string_view>

#include "lib/fabric/fabric.hpp"
#include "lib/fabric/line_reader.hpp"

namespace ibmedic::fabric {

// Reads whichever of the formats below the file has. Throws InputError.
Topology read_topology(const std::filesystem::path& path);

// For each format: whether a line is one of its own, and a reader that starts at the current line.
// A reader throws InputError, or the Error of a SizeLimit.

// ibnetdiscover, plain or with -g.
bool starts_node_records(std::string_view line);
Topology read_node_records(LineReader& lines);

// ibnetdiscover -p.
bool starts_port_list(std::string_view line);
Topology read_port_list(LineReader& lines);

// Slurm's topology.conf.
bool starts_slurm_tree(std::string_view line);
Topology read_slurm_tree(LineReader& lines);

// Slurm's topology.yaml.
bool starts_slurm_yaml(std::string_view line);
Topology read_slurm_yaml(LineReader& lines);

// iblinkinfo, plain or with --line.
bool starts_link_list(std::string_view line);
Topology read_link_list(LineReader& lines);

// As plain ibnetdiscover does.
void write_node_records(std::ostream& out, const Fabric& fabric);

}  // namespace ibmedic::fabric
