#pragma once

#include <filesystem>
#include <functional>
#include <ostream>
#include <vector>

#include "lib/fabric/fabric.hpp"

namespace ibmedic::fabric {

struct SnapshotFile {
  const char* name;
  std::function<void(std::ostream&)> write;
};

// They refer to the fabric. One that was read from files has no sweep.json.
std::vector<SnapshotFile> snapshot_files(const Fabric& fabric);

// Throws Error unless `folder` is absent or empty.
void require_room_for_snapshot(const std::filesystem::path& folder);

// Writes topology.txt, routes.txt, sweep.json and, where devices answered, physical.jsonl. The
// folder gets all of them or none.
void write_snapshot(const std::filesystem::path& folder, const Fabric& fabric);

// Throws InputError.
Fabric read_snapshot(const std::filesystem::path& folder);

}  // namespace ibmedic::fabric
