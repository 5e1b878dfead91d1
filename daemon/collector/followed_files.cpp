#include "daemon/collector/followed_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "lib/base/text.hpp"
#include "lib/base/time.hpp"

namespace ibmedic {
namespace {

constexpr double kShortestWait = 3600;
constexpr double kMissedWrites = 3;

std::vector<std::filesystem::path> paths_of(const fabric::FabricFiles& files,
                                            const FabricConfig& fabric) {
  std::vector<std::filesystem::path> paths(fabric.physical.begin(), fabric.physical.end());
  paths.insert(paths.end(), fabric.cabling.begin(), fabric.cabling.end());
  paths.insert(paths.end(), {files.topology, files.routes, files.node_name_map});
  return paths;
}

}  // namespace

FollowedFiles::FollowedFiles(const FabricConfig& fabric, const std::string& node_name_map)
    : files_{.topology = fabric.topology, .routes = fabric.routes, .node_name_map = node_name_map},
      physical_(fabric.physical),
      cabling_(fabric.cabling),
      changes_(paths_of(files_, fabric)) {}

FollowedFiles::Content FollowedFiles::read() {
  Content content{.rows = fabric::load_port_rows(physical_)};
  if (!cabling_.empty()) {
    content.plan = std::make_shared<fabric::CablingPlan>(
        fabric::read_cabling_plan(cabling_, files_.node_name_map));
  }
  fabric::Fabric& read = content.fabric;
  if (!files_.topology.empty()) {
    read = fabric::load_fabric(files_);
  } else if (!files_.node_name_map.empty()) {
    content.names = fabric::read_node_name_map(files_.node_name_map);
  }
  // A snapshot's managers and readings are of the past.
  if (read.swept) {
    read = {.topology = std::move(read.topology), .routes = std::move(read.routes)};
  }
  if (!has_readings(read)) {
    writes_.erase(files_.topology);
  } else if (!note_write(files_.topology)) {
    read.counters.clear();
  }
  for (const std::string& file : physical_) {
    note_write(file);
  }
  for (const auto& [file, writes] : writes_) {
    read.time = std::max(read.time, writes.last);
  }
  return content;
}

bool FollowedFiles::note_write(const std::string& file) {
  Writes& writes = writes_[file];
  const double written = fabric::written_at(file);
  if (written == writes.last) {
    return false;
  }
  writes = {written, writes.last == 0 ? 0 : written - writes.last};
  return true;
}

std::vector<std::string> FollowedFiles::overdue(double now) const {
  std::vector<std::string> notes;
  for (const auto& [file, writes] : writes_) {
    if (now - writes.last > std::max(kShortestWait, kMissedWrites * writes.gap)) {
      notes.push_back(fmt::format("What {} says is stale: it was last written at {}.",
                                  printable(file),
                                  format_time(static_cast<UnixTime>(writes.last))));
    }
  }
  return notes;
}

}  // namespace ibmedic
