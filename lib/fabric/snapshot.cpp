#include "lib/fabric/snapshot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <functional>

#include "lib/base/error.hpp"
#include "lib/fabric/physical/json.hpp"
#include "lib/fabric/route_files.hpp"
#include "lib/fabric/sweep_json.hpp"
#include "lib/fabric/topology_formats.hpp"

namespace ibmedic::fabric {
namespace {

namespace fs = std::filesystem;

constexpr const char* kTopologyFile = "topology.txt";
constexpr const char* kRoutesFile = "routes.txt";
constexpr const char* kPhysicalFile = "physical.jsonl";
constexpr const char* kSweepFile = "sweep.json";
constexpr std::size_t kMaxSweepFile = std::size_t{256} << 20;

[[noreturn]] void refuse_occupied(const fs::path& folder) {
  throw Error(fmt::format("{} exists and is not an empty folder; a snapshot never overwrites",
                          folder.string()));
}

// A hidden folder inside the snapshot's, so on its file system, that goes away with its contents.
// Its fixed name also keeps two runs from writing one snapshot.
class Staging {
 public:
  explicit Staging(const fs::path& folder) : folder_(folder), path_(folder / ".unfinished") {
    std::error_code error;
    made_folder_ = fs::create_directories(folder, error);
    if (!error && !fs::create_directory(path_, error) && !error) {
      refuse_occupied(folder);
    }
    if (error) {
      throw Error(fmt::format("cannot create {}: {}", folder.string(), error.message()));
    }
  }
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
    if (made_folder_) {
      fs::remove(folder_, ignored);  // succeeds only where nothing was published
    }
  }

  void write(const char* name, const std::function<void(std::ostream&)>& content) const {
    std::ofstream out(path_ / name, std::ios::binary);
    content(out);
    out.close();
    if (!out) {
      throw Error(fmt::format("cannot write {}: {}", (folder_ / name).string(),
                              std::generic_category().message(errno)));
    }
  }

  // sweep.json comes last, as readers take a folder without it for no snapshot.
  void publish() const {
    if (std::distance(fs::directory_iterator(folder_), fs::directory_iterator()) != 1) {
      refuse_occupied(folder_);
    }
    for (const char* name : {kTopologyFile, kRoutesFile, kPhysicalFile, kSweepFile}) {
      if (fs::exists(path_ / name)) {
        fs::rename(path_ / name, folder_ / name);
      }
    }
  }

 private:
  fs::path folder_;
  fs::path path_;
  bool made_folder_ = false;
};

}  // namespace

void require_room_for_snapshot(const fs::path& folder) {
  std::error_code error;
  if (fs::exists(folder, error) &&
      !(fs::is_directory(folder, error) && fs::is_empty(folder, error))) {
    refuse_occupied(folder);
  }
}

std::vector<SnapshotFile> snapshot_files(const Fabric& fabric) {
  std::vector<SnapshotFile> files = {
      {kTopologyFile, [&](std::ostream& out) { write_node_records(out, fabric); }},
      {kRoutesFile, [&](std::ostream& out) { write_routes(out, fabric.topology, fabric.routes); }}};
  if (!fabric.physical->firmware.empty()) {
    files.push_back(
        {kPhysicalFile, [&](std::ostream& out) { write_physical_layer(out, *fabric.physical); }});
  }
  if (fabric.swept) {
    files.push_back({kSweepFile, [&](std::ostream& out) { out << render_sweep_json(fabric); }});
  }
  return files;
}

void write_snapshot(const fs::path& folder, const Fabric& fabric) {
  require_room_for_snapshot(folder);
  const Staging staging(folder);
  for (const SnapshotFile& file : snapshot_files(fabric)) {
    staging.write(file.name, file.write);
  }
  staging.publish();
}

Fabric read_snapshot(const fs::path& folder) {
  const fs::path sweep = folder / kSweepFile;
  if (std::error_code error; !fs::exists(sweep, error)) {
    throw InputError(
        folder.string(), 0,
        fmt::format("is no folder that `ibmedic snapshot` wrote: it has no {}", kSweepFile));
  }
  Fabric fabric;
  fabric.topology = read_topology(folder / kTopologyFile);
  const std::string text = read_small_file(sweep.string(), kMaxSweepFile);
  try {
    apply_sweep_json(text, fabric);
  } catch (const Error& error) {
    throw InputError(sweep.string(), 0, printable(error.what()));
  }
  if (std::error_code error; fs::exists(folder / kPhysicalFile, error)) {
    fabric.physical = std::make_shared<PhysicalLayer>(read_physical_layer(folder / kPhysicalFile));
  }
  // Two adapters cabled to each other have no switch, and so no tables.
  if (std::ranges::any_of(fabric.topology.nodes, &Node::is_switch)) {
    fabric.routes = read_routes(folder / kRoutesFile, fabric.topology);
  }
  return fabric;
}

}  // namespace ibmedic::fabric
